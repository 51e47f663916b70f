load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "nanobind",
    srcs = ["nanobind/src/nb_combined.cpp"],
    hdrs = glob([
        "include/python3.12/**/*.h",
        "nanobind/ext/**/*.h",
        "nanobind/include/**/*.h",
    ]),
    copts = [
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
        "-w",
    ],
    includes = [
        "include/python3.12",
        "nanobind/ext/robin_map/include",
        "nanobind/include",
    ],
    linkstatic = True,
    textual_hdrs = glob(
        ["nanobind/src/*"],
        exclude = ["nanobind/src/nb_combined.cpp"],
    ),
    visibility = ["//visibility:public"],
)
