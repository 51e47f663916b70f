"""The pinned conda environments as Bazel repositories, each installed when first needed."""

def _conda_environment_impl(ctx):
    ctx.watch(Label("//tools:environments/%s.yml" % ctx.attr.environment))
    created = ctx.execute(
        ["bash", "-c", '"$0" "$1" >prefix', ctx.path(Label("//tools:environment")), ctx.attr.environment],
        quiet = False,
        timeout = 3600,
    )
    if created.return_code != 0:
        fail("could not create the '%s' environment" % ctx.attr.environment)
    prefix = ctx.read("prefix").strip()
    ctx.symlink(prefix + "/include", "include")
    for name, path in ctx.attr.links.items():
        ctx.symlink(prefix + "/" + path, name)
    ctx.file("python", '#!/bin/sh\nPATH="%s/bin:$PATH" exec python -s -B "$@"\n' % prefix, executable = True)
    ctx.template("package.bzl", Label("//tools:package.bzl.tpl"), {"{prefix}": prefix})
    ctx.symlink(Label("//tools:environments/%s.BUILD" % ctx.attr.environment), "BUILD.bazel")

_conda_environment = repository_rule(
    implementation = _conda_environment_impl,
    attrs = {
        "environment": attr.string(mandatory = True),
        "links": attr.string_dict(doc = "Paths in the environment, by the names to give them."),
    },
    environ = ["HOME", "TANDEM_CACHE", "XDG_CACHE_HOME"],
)

def _rules_cc_impl(ctx):
    for entry in ctx.path(Label("//tools:BUILD.bazel")).dirname.get_child("rules_cc").readdir():
        ctx.symlink(entry, entry.basename)

_rules_cc = repository_rule(implementation = _rules_cc_impl)

def tandem_dependencies():
    """Declares @libraries, @peers and @python, and a minimal @rules_cc unless there is one."""
    if not native.existing_rule("rules_cc"):
        _rules_cc(name = "rules_cc")
    _conda_environment(name = "libraries", environment = "libraries")
    _conda_environment(name = "peers", environment = "peers")
    _conda_environment(
        name = "python",
        environment = "python",
        links = {"nanobind": "lib/python3.12/site-packages/nanobind"},
    )
