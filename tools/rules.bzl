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

def engine_layer(name, deps, apart = [], **attributes):
    """One folder of acero_lite as a library. Its `deps` are what enforce the layering.

    Its sources, but for those `apart`, compile as one: Arrow's headers take longer than most files
    do, so that is three times as quick. Their private names must therefore differ.
    """
    together = native.glob(["**/*.cc"], exclude = ["main.cc"] + apart)
    native.genrule(
        name = name + "_together",
        outs = [name + "_together.cc"],
        cmd = "printf '#include \"%s/%%s\"\\n' %s >$@" % (native.package_name(), " ".join(together)),
    )
    tandem_library(
        name = name,
        srcs = [name + "_together.cc"] + apart,
        textual_hdrs = together,
        hdrs = native.glob(["**/*.h"]),
        # At -O2, GCC vectorises only loops whose length it knows.
        copts = ["-fvect-cost-model=dynamic", "-Wno-subobject-linkage"],
        visibility = ["//:engine_internals"],
        deps = deps,
        **attributes
    )

def python_test(name, data = [], env = {}, **attributes):
    """Runs NAME.py under pytest, with the oracles installed and $TANDEM naming the command."""
    native.sh_test(
        name = name,
        srcs = ["//tests/support:pytest.sh"],
        args = ["$(rootpath @peers//:python)", "$(rootpath %s.py)" % name],
        data = data + [name + ".py", "//:tandem", "//bench:library", "//tests/support:python", "@peers//:python"],
        env = env | {"TANDEM": "$(rootpath //:tandem)"},
        **attributes
    )
