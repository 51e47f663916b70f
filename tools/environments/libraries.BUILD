load(":package.bzl", "conda_package")

conda_package(
    name = "abseil",
    headers = ["absl/**"],
    libraries = ["absl_" + part for part in [
        "base",
        "city",
        "cord",
        "hash",
        "int128",
        "kernel_timeout_internal",
        "raw_hash_set",
        "raw_logging_internal",
        "spinlock_wait",
        "status",
        "statusor",
        "str_format_internal",
        "strings",
        "synchronization",
        "throw_delegate",
        "time",
        "time_zone",
        "tracing_internal",
    ]] + ["pthread"],
)

conda_package(
    name = "tbb",
    headers = ["oneapi/**"],
    libraries = ["tbb"],
)

conda_package(
    name = "asio",
    headers = ["boost/%s" % part for part in [
        "*.hpp",
        "align/**",
        "asio/**",
        "assert/**",
        "compat/**",
        "config/**",
        "core/**",
        "exception/**",
        "mp11/**",
        "system/**",
        "variant2/**",
    ]],
)

conda_package(
    name = "arrow",
    headers = ["arrow/**"],
    libraries = [
        "arrow_compute",
        "arrow",
    ],
)

conda_package(
    name = "parquet",
    headers = ["parquet/**"],
    libraries = ["parquet"],
    deps = [":arrow"],
)

conda_package(
    name = "re2",
    headers = ["re2/**"],
    libraries = ["re2"],
)

conda_package(
    name = "simdjson",
    headers = ["simdjson.h"],
    libraries = ["simdjson"],
)

conda_package(
    name = "snappy",
    headers = ["snappy*.h"],
    libraries = ["snappy"],
)

conda_package(
    name = "zstd",
    headers = ["zstd*.h"],
    libraries = ["zstd"],
)

conda_package(
    name = "highway",
    headers = ["hwy/**"],
    libraries = [
        "hwy_contrib",
        "hwy",
    ],
)

conda_package(
    name = "cli11",
    headers = ["CLI/**"],
)

conda_package(
    name = "json",
    headers = ["nlohmann/**"],
)

conda_package(
    name = "gtest",
    testonly = True,
    headers = [
        "gmock/**",
        "gtest/**",
    ],
    libraries = [
        "gmock_main",
        "gmock",
        "gtest",
    ],
)

conda_package(
    name = "benchmark",
    headers = ["benchmark/**"],
    libraries = ["benchmark"],
)
