"""1. Count the calls of each function, and print the counts as the program ends."""

from imugi import (
    I32,
    I64,
    PTR,
    VOID,
    Builder,
    GlobalVariable,
    Module,
    Op,
    const_int,
    function_type,
    module_pass,
)


@module_pass("call-counter")
def call_counter(module: Module) -> None:
    """Print how often each function was called"""
    counters = {}
    for function in module.definitions:
        name = module.unique_name(f"calls.{function.name}")
        counter = module.add(GlobalVariable(name, I64, const_int(I64, 0), linkage="internal"))
        build = Builder.at_start(function.entry)
        build.store(build.binary(Op.ADD, build.load(I64, counter), const_int(I64, 1)), counter)
        counters[function.name] = counter

    printf = module.declare_function("printf", function_type(I32, [PTR], variadic=True))
    template = module.add_string("calls of %s: %lld\n")
    report = module.declare_function(module.unique_name("report"), function_type(VOID, []))
    report.linkage = "internal"
    build = Builder(report.add_block())
    for name, counter in counters.items():
        build.call(printf, [template, module.add_string(name), build.load(I64, counter)])
    build.ret()
    module.add_destructor(report)
