"""2. Stop a program that reads or writes outside a local or a global variable."""

from imugi import (
    I32,
    PTR,
    VOID,
    Builder,
    ConstantInt,
    GlobalVariable,
    Instruction,
    Layout,
    Module,
    Op,
    Pred,
    Value,
    const_int,
    function_type,
    insert_if,
    module_pass,
    underlying_object,
)


def size_of_object(base: Value, layout: Layout) -> int | None:
    if isinstance(base, GlobalVariable) and base.is_exact:
        return layout.size_of(base.value_type)
    if isinstance(base, Instruction) and base.opcode == Op.ALLOCA:
        count = base.allocated_count
        if isinstance(count, ConstantInt):
            return count.unsigned * layout.size_of(base.allocated_type)
    return None


def check(access: Instruction, module: Module) -> None:
    layout = module.layout
    base = underlying_object(access.pointer)
    size = size_of_object(base, layout)
    if size is None:
        return
    room = size - layout.store_size(access.accessed_type)
    if base is access.pointer and room >= 0:
        return
    step = access.pointer
    while isinstance(step, Instruction) and step.opcode == Op.GETELEMENTPTR:
        step.set_flags(0)  # With `inbounds`, the optimiser could assume that the check passes.
        step = step.pointer
    build, word = Builder(access), layout.size_type
    start, address = [build.cast(Op.PTRTOINT, each, word) for each in (base, access.pointer)]
    offset = build.binary(Op.SUB, address, start)  # One before the start is a huge number.
    is_outside = build.compare(Pred.UGE, offset, const_int(word, max(room + 1, 0)))

    build = Builder(insert_if(is_outside, access).terminator)
    message = module.add_string(f"out of bounds in {access.location or access.function.name}")
    build.call(module.declare_function("puts", function_type(I32, [PTR])), [message])
    build.call(module.declare_function("exit", function_type(VOID, [I32])), [const_int(I32, 1)])


@module_pass("bounds-checker")
def bounds_checker(module: Module) -> None:
    """Check each access to a variable of known size"""
    for function in module.definitions:
        for each in function.instructions:
            if each.opcode in (Op.LOAD, Op.STORE):
                check(each, module)
