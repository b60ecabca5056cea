"""The scheduler keeps every access between the stack guard's store and its check."""

import pytest
from backend_tools import library

OVERRUN = """
@__stack_chk_guard = global i64 1234567
define i8 @f(i64 %index, i8 %x) sspreq {{
  %buffer = alloca [16 x i8]
  %square = mul i8 %x, %x
  %cube = mul i8 %square, %x
  %place = getelementptr i8, ptr %buffer, i64 {index}
  store i8 %cube, ptr %place
  ret i8 %x
}}"""


class Smashed(Exception):
    pass


def fail(*_):
    raise Smashed


@pytest.mark.parametrize("core", ["generic", "rocket", "sifive-7-series"])
@pytest.mark.parametrize("index", ["%index", "16"])
def test_an_overrun_by_the_last_store_is_caught(core, index):
    code = library(OVERRUN.format(index=index), imports={"__stack_chk_fail": fail}, tune=core)
    if index == "%index":
        assert code.call("f", 15, 3) == 3
    with pytest.raises(Smashed):
        code.call("f", 16, 3)
