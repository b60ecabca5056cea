import pytest

SMALL = "%c = icmp ult i64 %x, 100"


def guarded(body, test=SMALL):
    return f"""
declare i64 @llvm.smax.i64(i64, i64)
define i64 @f(i64 %x, i64 %y, i16 %z) {{
  {test}
  br i1 %c, label %then, label %else
then:
  {body}
  ret i64 %r
else:
  ret i64 -1
}}"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = add i64 %x, 1", "add nuw nsw i64 %x, 1"),
        ("%r = sub i64 %x, 1", "sub nsw i64 %x, 1"),
        ("%r = add i64 %x, %y", "add i64 %x, %y"),
        ("%r = and i64 %x, 255", "ret i64 %x"),
        ("%r = and i64 %x, 63", "and i64 %x, 63"),
        ("%r = urem i64 %x, 100", "ret i64 %x"),
        ("%r = sdiv i64 %x, 7", "udiv i32"),
        ("%r = sdiv i64 %x, %y", "sdiv i64 %x, %y"),
        ("%s = sext i16 %z to i64\n%r = srem i64 %x, %s", "srem i32"),
        ("%r = ashr exact i64 %x, 2", "lshr exact i64 %x, 2"),
        ("%t = trunc i64 %x to i8\n%r = sext i8 %t to i64", "zext nneg i8 %t to i64"),
        ("%r = call i64 @llvm.smax.i64(i64 %x, i64 0)", "ret i64 %x"),
        ("%t = icmp sgt i64 %x, 200\n%r = select i1 %t, i64 %x, i64 %y", "ret i64 %y"),
    ],
)
def test_under_a_guard(optimise, body, expected):
    assert expected in optimise(guarded(body), "correlated-propagation")


def test_a_division_that_could_overflow_when_narrow_stays_wide(optimise):
    body = "%t = trunc i64 %y to i32\n%a = sext i32 %t to i64\n%b = sext i16 %z to i64\n"
    assert "sdiv i64" in optimise(guarded(body + "%r = sdiv i64 %a, %b"), "correlated-propagation")


def test_dead_cases_and_a_dead_default_go(optimise):
    body = """switch i64 %x, label %join [i64 0, label %one i64 1, label %join i64 5, label %join]
one:
  br label %join
join:
  %r = phi i64 [%y, %then], [%y, %then], [%y, %then], [7, %one]"""
    text = optimise(guarded(body, "%c = icmp ult i64 %x, 2"), "correlated-propagation")
    assert "switch i64 %x, label %default.unreachable" in text
    assert "i64 5" not in text and "i64 1, label %join" in text
