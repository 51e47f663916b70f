"""Wraps a package of one conda environment as a C++ library."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def conda_package(name, headers = [], libraries = [], **attributes):
    # Linked by path and rpath: copied into `srcs`, a library cannot find its own dependencies.
    cc_library(
        name = name,
        hdrs = native.glob(["include/" + pattern for pattern in headers]),
        includes = ["include"],
        linkopts = [
            "-L{prefix}/lib",
            "-Wl,-rpath,{prefix}/lib",
            "-Wl,--push-state,--as-needed",
        ] + ["-l" + library for library in libraries] + ["-Wl,--pop-state"],
        visibility = ["//visibility:public"],
        **attributes
    )
