import pytest

from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module
from imugi.simulate.library import Library, call
from imugi.support.errors import InputError

USER = """
@shared = external global i32
@own = thread_local global i32 100
@table = constant [1 x ptr] [ptr @shared]
declare i32 @host(i32)

define i32 @sum(ptr %text, i32 %index) {
  %byte = load i8, ptr %text
  %first = zext i8 %byte to i32
  %entry = getelementptr ptr, ptr @table, i32 %index
  %address = load ptr, ptr %entry
  %second = load i32, ptr %address
  %third = load i32, ptr @own
  %fourth = load i32, ptr @shared
  %a = add i32 %first, %second
  %b = add i32 %third, %fourth
  %c = add i32 %a, %b
  %result = call i32 @host(i32 %c)
  ret i32 %result
}"""
TARGETS = [("riscv64", "lp64d"), ("riscv32", "ilp32")]


@pytest.fixture(params=TARGETS, ids=lambda target: target[1])
def build(request, parse):
    def run(text):
        options = CodegenOptions()
        options.triple, options.abi = request.param
        options.features = ["+m", "+f", "+d", "+c"]
        options.filetype = "obj"
        return compile_module(parse(text), options)

    return run


def test_objects_are_linked_with_each_other_and_with_python(build):
    objects = build(USER), build("@shared = global i32 20")
    library = Library(*objects, imports={"host": lambda _, value, *rest: -value})
    assert library.call("sum", b"\3", 0) == -143
    with pytest.raises(InputError, match="undefined symbol 'host'"):
        Library(*objects)


def test_doubles_and_arguments_on_the_stack(build):
    numbers = ", ".join(f"i32 %n{index}" for index in range(9))
    code = build(f"""define double @f({numbers}, double %x) {{
  %y = sitofp i32 %n8 to double
  %z = fmul double %x, %y
  ret double %z
}}""")
    assert Library(code).call_double("f", *range(9), 0.25) == 2.0


def test_a_broken_convention_is_caught(build):
    code = build('define void @f() {\ncall void asm sideeffect "li s1, 0", ""()\nret void\n}')
    with pytest.raises(InputError, match="does not preserve x9"):
        call(code, "f")


def test_a_runaway_is_stopped(build):
    code = build("define void @f() {\nbr label %l\nl:\nbr label %l\n}")
    with pytest.raises(InputError, match="has not returned"):
        Library(code).call("f", limit=1000)


def test_an_import_may_call_in_again_and_cycles_are_counted(build):
    code = build("""declare i32 @host(i32)
define i32 @triangle(i32 %n) {
  %rest = call i32 @host(i32 %n)
  %sum = add i32 %rest, %n
  ret i32 %sum
}""")
    imports = {"host": lambda _, n, *rest: n and library.call("triangle", n - 1)}
    library = Library(code, imports=imports, core="picorv32")
    assert library.call("triangle", 4) == 10
    assert library.processor.cycles > 3 * library.processor.instructions > 100
