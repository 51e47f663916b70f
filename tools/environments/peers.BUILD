load(":package.bzl", "conda_package")

exports_files(["python"])

conda_package(
    name = "acero",
    headers = [
        "arrow/acero/**",
        "arrow/dataset/**",
    ],
    libraries = [
        "arrow_dataset",
        "arrow_acero",
    ],
    deps = ["@libraries//:parquet"],
)

conda_package(
    name = "folly",
    defines = ["GLOG_USE_GLOG_EXPORT"],
    headers = [
        "boost/**",
        "double-conversion/**",
        "ev*.h",
        "event2/**",
        "fmt/**",
        "folly/**",
        "gflags/**",
        "glog/**",
        "jemalloc/**",
    ],
    libraries = [
        "folly",
        "fmt",
        "glog",
    ],
)

conda_package(
    name = "taskflow",
    headers = ["taskflow/**"],
)
