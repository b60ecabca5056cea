"""3. Count how often each edge of each branch is taken, and print those that were."""

from imugi import (
    I32,
    I64,
    PTR,
    VOID,
    Builder,
    GlobalVariable,
    LocalNames,
    Module,
    Op,
    Pred,
    can_split_edge,
    const_int,
    function_type,
    insert_if,
    module_pass,
    split_edge,
)


@module_pass("edge-profiler")
def edge_profiler(module: Module) -> None:
    """Print how often each edge was taken"""
    counters: list[tuple[str, GlobalVariable]] = []
    zero = const_int(I64, 0)
    for function in module.definitions:
        names = LocalNames(function)
        forks = [block for block in function.blocks if len(block.successors) > 1]
        for block in forks:
            for index, target in enumerate(block.successors):  # Two cases may share a target.
                if not can_split_edge(block, index):
                    continue
                label = f"{function.name} {names.of(block)} -> {names.of(target)}"
                name = f"edge.{len(counters)}"
                counter = module.add(GlobalVariable(name, I64, zero, linkage="private"))
                build = Builder(split_edge(block, index).terminator)
                count = build.binary(Op.ADD, build.load(I64, counter), const_int(I64, 1))
                build.store(count, counter)
                counters.append((label, counter))

    printf = module.declare_function("printf", function_type(I32, [PTR], variadic=True))
    show = module.declare_function("edge.show", function_type(VOID, [PTR, I64]))
    end = Builder(show.add_block()).ret()
    was_taken = Builder(end).compare(Pred.NE, show.arguments[1], zero)
    template = module.add_string("edge %s: %lld\n")
    Builder(insert_if(was_taken, end).terminator).call(printf, [template, *show.arguments])
    show.attributes.add("noinline")

    report = module.declare_function("edge.report", function_type(VOID, []))
    report.linkage = show.linkage = "internal"
    build = Builder(report.add_block())
    for label, counter in counters:
        build.call(show, [module.add_string(label), build.load(I64, counter)])
    build.ret()
    module.add_destructor(report)
