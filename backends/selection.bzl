"""The flags that choose backends at build time."""

CPU_BACKENDS = ["fifo", "stealing", "tbb", "asio", "serial", "sim"]
IO_BACKENDS = ["fifo", "asio"]

# These serve I/O themselves, whatever --//backends:io says.
_THREADLESS = ["serial", "sim"]

def _backend_flag_impl(ctx):
    if ctx.build_setting_value not in ctx.attr.choices:
        fail("--//backends:%s must be one of %s" % (ctx.label.name, ", ".join(ctx.attr.choices)))
    return []

_backend_flag = rule(
    implementation = _backend_flag_impl,
    build_setting = config.string(flag = True),
    attrs = {"choices": attr.string_list()},
)

def backend_flag(name, choices, default):
    """Declares --//backends:NAME, and a condition NAME_CHOICE for each choice."""
    _backend_flag(name = name, choices = choices, build_setting_default = default)
    for choice in choices:
        native.config_setting(name = name + "_" + choice, flag_values = {":" + name: choice})

def threadless_conditions(name):
    """Declares conditions that take precedence over the I/O flag's own."""
    for cpu in _THREADLESS:
        for io in IO_BACKENDS:
            native.config_setting(
                name = "%s_%s_%s" % (name, cpu, io),
                flag_values = {":cpu": cpu, ":io": io},
            )

def for_cpu_backend(value_of):
    """Selects value_of(name of the CPU backend)."""
    return select({Label(":cpu_" + cpu): value_of(cpu) for cpu in CPU_BACKENDS})

def for_io_backend(value_of):
    """Selects value_of(name of the backend that serves I/O)."""
    return select({Label(":io_" + io): value_of(io) for io in IO_BACKENDS} | {
        Label(":threadless_%s_%s" % (cpu, io)): value_of(cpu)
        for cpu in _THREADLESS
        for io in IO_BACKENDS
    })

def chosen_backend(name, role):
    """Declares an alias of the backend that the flags choose for a role, "cpu" or "io"."""
    choose = for_cpu_backend if role == "cpu" else for_io_backend
    native.alias(name = name, actual = choose(lambda backend: ":" + backend))

def chosen_backend_defines():
    """The macros that default.cc reads."""
    return (for_cpu_backend(lambda cpu: ["TANDEM_CPU_BACKEND=k%sBackend" % cpu.capitalize()]) +
            for_io_backend(lambda io: ["TANDEM_IO_BACKEND=k%sBackend" % io.capitalize()]))
