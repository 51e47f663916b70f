# A package outside Tandem. Copy examples/overlap.cc and examples/totals.cc beside it.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_binary(
    name = "overlap",
    srcs = ["overlap.cc"],
    deps = [
        "@tandem//backends:default",
        "@tandem//scheduler",
    ],
)

cc_binary(
    name = "totals",
    srcs = ["totals.cc"],
    deps = [
        "@tandem//acero_lite",
        "@tandem//backends:default",
    ],
)

# Stand-ins for the workspace's own copies.
[cc_library(
    name = "own_" + name,
    visibility = ["//visibility:public"],
    deps = ["@libraries//:" + name],
) for name in [
    "abseil",
    "asio",
    "tbb",
]]
