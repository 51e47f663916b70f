# __SKIP_WORKSPACE_SUFFIX__
# The line above stops Bazel from downloading rules for Java and Python. The stanzas up to
# `tandem_dependencies` set up the C++ toolchain in their place.
workspace(name = "tandem")

local_repository(
    name = "platforms",
    path = __embedded_dir__ + "/platforms",
)

local_repository(
    name = "internal_platforms_do_not_use",
    path = __embedded_dir__ + "/platforms",
)

local_config_platform(name = "local_config_platform")

load("@internal_platforms_do_not_use//host:extension.bzl", "host_platform_repo")

host_platform_repo(name = "host_platform")

load("@bazel_tools//tools/cpp:cc_configure.bzl", "cc_configure")

cc_configure()

load("@bazel_tools//tools/osx:xcode_configure.bzl", "xcode_configure")

xcode_configure("@bazel_tools//tools/osx:xcode_locator.m")

load("//tools:dependencies.bzl", "tandem_dependencies")

tandem_dependencies()
