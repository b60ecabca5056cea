import pytest

ROOT = """
declare float @sqrtf(float)
define float @f(float %x) ATTRIBUTES {
  %r = call float @sqrtf(float %x)
  ret float %r
}"""


def test_only_a_negative_number_reaches_the_library(optimise):
    text = ROOT.replace("ATTRIBUTES", "")
    after = optimise(text, "partially-inline-libcalls,partially-inline-libcalls")
    head, slow, tail = after[after.index("define") :].split("\n}")[0].split("\n\n")
    assert "@llvm.sqrt.f32(float %x)" in head and "fcmp olt float %x, 0.0" in head
    assert f", label %{slow.split(':')[0]}, label" in head
    assert "@sqrtf(float %x)" in slow and "phi float" in tail


@pytest.mark.parametrize("attributes", ["optsize", '"no-builtins"', '"target-features"="+m"'])
def test_the_call_stays_alone(optimise, attributes):
    text = ROOT.replace("ATTRIBUTES", attributes)
    assert "llvm.sqrt" not in optimise(text, "partially-inline-libcalls")
