"""Tandem's C++ targets: shared warnings, and includes spelled `tandem/...`."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COPTS = [
    "-std=c++20",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",  # Option structs are meant to be filled in part.
    "-Wno-maybe-uninitialized",  # GCC misreads the union inside absl::StatusOr.
]

def tandem_library(name, copts = [], **attributes):
    cc_library(
        name = name,
        copts = _COPTS + copts,
        include_prefix = "tandem/" + native.package_name(),
        linkstatic = True,
        **attributes
    )

def tandem_binary(name, copts = [], **attributes):
    cc_binary(name = name, copts = _COPTS + copts, **attributes)

def tandem_test(name, deps, srcs = None, **attributes):
    cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        # Optimising test bodies costs more build time than it saves run time.
        copts = _COPTS + ["-O1"],
        deps = deps + ["@libraries//:gtest"],
        **attributes
    )
