"""Instruments a program, so that as `main` returns it prints how often each function was called."""

from imugi import (
    I32,
    PTR,
    Builder,
    Constant,
    GlobalVariable,
    Module,
    Op,
    const_bytes,
    const_int,
    function_type,
    module_pass,
)


def add_variable(module: Module, name: str, value: Constant) -> GlobalVariable:
    variable = GlobalVariable(module.unique_name(name), value.type, value)
    variable.linkage = "internal"
    module.add(variable)
    return variable


@module_pass("count-calls")
def count_calls(module: Module) -> None:
    """Count the calls of each function when the program runs"""
    counters = []
    for function in module.definitions:
        counter = add_variable(module, f"calls.{function.name}", const_int(I32, 0))
        name = add_variable(module, "name", const_bytes(function.name.encode() + b"\0"))
        counters.append((name, counter))
        build = Builder(function.entry.first_non_phi)
        build.store(build.binary(Op.ADD, build.load(I32, counter), const_int(I32, 1)), counter)

    main = module.get_function("main")
    if main is None:
        return
    printf_type = function_type(I32, [PTR], variadic=True)
    printf = module.declare_function("printf", printf_type)
    template = add_variable(module, "template", const_bytes(b"calls of %s: %d\n\0"))
    for instruction in main.instructions:
        if instruction.opcode == Op.RET:
            build = Builder(instruction)
            for name, counter in counters:
                build.call(printf, [template, name, build.load(I32, counter)], printf_type)
