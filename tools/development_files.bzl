"""Gathers what a program needs to build against Tandem without Bazel."""

def _development_files_impl(ctx):
    merged = cc_common.merge_cc_infos(cc_infos = [library[CcInfo] for library in ctx.attr.libraries])
    files = [header for header in merged.compilation_context.headers.to_list() if header.is_source]
    for linker_input in merged.linking_context.linker_inputs.to_list():
        files += [library.pic_static_library for library in linker_input.libraries]
    ours = [file for file in files if file.owner.workspace_name == ctx.label.workspace_name]
    return [DefaultInfo(files = depset(ours))]

development_files = rule(
    doc = "The headers and archives of `libraries` and of all in Tandem that they depend on.",
    implementation = _development_files_impl,
    attrs = {"libraries": attr.label_list(providers = [CcInfo])},
)
