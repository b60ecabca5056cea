"""No code takes the least size of a scalable type for its size."""

import pytest
from backend_tools import assembly, compiled
from vector_tools import vector_machines

from imugi.support.errors import InputError

VEC = "<vscale x 2 x i32>"
PAIR = f"{{ {VEC}, {VEC} }}"
GLOBAL = "@g = global [64 x i32] zeroinitializer\n"


def within(instruction):
    return f"declare void @g(ptr)\ndefine void @f(ptr %p, ptr %q) {{\n{instruction}\nret void\n}}"


def test_an_array_of_a_struct_that_is_defined_later():
    text = f"""%holder = type {{ [3 x %pair] }}
    %pair = type {PAIR}
    define ptr @f(ptr %p) {{
      %next = getelementptr [3 x %pair], ptr %p, i64 1
      ret ptr %next
    }}"""
    for machine in vector_machines(text):
        assert machine.call("f", 0) == 48 * machine.vscale


def test_an_alias_has_no_size():
    text = GLOBAL + f"@a = alias {PAIR}, ptr getelementptr (i8, ptr @g, i64 8)"
    code = str(compiled(text, features="v"))
    assert "a, g+8" in code
    assert code.count(".size") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (within(f"call void @g(ptr byval({VEC}) %p)"), "'byval' needs a type of fixed size"),
        (within(f"%x = va_arg ptr %p, {VEC}\nstore {VEC} %x, ptr %q"), "'va_arg' needs"),
        (
            within(
                f'call void asm "", "=*m,*0"(ptr elementtype({VEC}) %p, ptr elementtype({VEC}) %q)'
            ),
            "tied to memory needs",
        ),
        (within(f'call void asm sideeffect "", "r"({PAIR} zeroinitializer)'), "cannot hold"),
        (GLOBAL + f"@p = global ptr getelementptr ({VEC}, ptr @g, i64 1)", "in data needs"),
        (f"define void @f() prefix {VEC} zeroinitializer {{ ret void }}", "beside a function"),
        (f"define void @f() prologue {PAIR} zeroinitializer {{ ret void }}", "beside a function"),
    ],
)
def test_what_needs_a_number_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        assembly(text, features="v")
