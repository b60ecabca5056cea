"""Each rule of the verifier refuses what breaks it."""

import pytest

from imugi.ir.verify import verify_function, verify_module
from imugi.support.errors import InputError

PRELUDE = """
%opaque = type opaque
declare void @use(i32)
declare i32 @get()
declare void @llvm.lifetime.start.p0(ptr)
declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.smax.i32(i32, i64)
"""
PAD = "landingpad i8 cleanup"
BODIES = {
    "entry: br label %entry": "entry block",
    "br i1 %c, label %a, label %b a: %v = add i32 1, 1 br label %b b: add i32 %v, 1": "dominate",
    "%v = add i32 %v, 1": "dominate",
    f"%v = invoke i32 @get() to label %a unwind label %b a: ret void "
    f"b: {PAD} call void @use(i32 %v)": "dominate",
    "br i1 %c, label %a, label %a a: phi i32 [1, %0]": "no entry",
    "br i1 %c, label %a, label %a a: phi i32 [1, %0], [2, %0]": "two different",
    "br label %a a: phi i32 [1, %0], [1, %a]": "no edge",
    "br label %a a: add i32 1, 1 phi i32 [1, %0]": "come first",
    "br i32 %x, label %a, label %a a:": "condition",
    "switch i32 %x, label %a [i32 1, label %a i32 1, label %a] a:": "two cases",
    "add float 1.0, 2.0": "works on integers",
    "fcmp oeq i32 1, 2": "cannot compare",
    "select fast i1 %c, i32 1, i32 2": "fast-math",
    "select i1 %c, i32 1, i8 2": "second choice",
    "getelementptr {i8}, ptr %p, i32 0, i32 %x": "i32 constant",
    "getelementptr {i8}, ptr %p, i32 0, i32 1": "no field 1",
    "store ptr getelementptr (i8, ptr null, i32 0, i32 0), ptr %p": "too many indices",
    "shufflevector <1 x i8> undef, <1 x i8> undef, <1 x i32> <i32 2>": "out of range",
    "insertvalue {i8} undef, i32 1, 0": "inserted value",
    "load i32, i32 %x": "expected a pointer",
    "alloca %opaque": "no size",
    "load atomic i32, ptr %p release, align 4": "ordering",
    "atomicrmw fadd ptr %p, i32 1 seq_cst": "cannot work on i32",
    "cmpxchg ptr %p, i32 1, i32 2 seq_cst release": "failure",
    "call void (i32) @use()": "passes 0 arguments",
    "call void @use(i32 nonnull 1)": "type i32",
    "musttail call void @use(i32 1)": "same parameters",
    'call void asm "", "=r"()': "output constraints",
    'call {i8} asm "", "=r"()': "single output",
    "call void @llvm.lifetime.start.p0(ptr %p)": "needs an alloca",
    "call i32 @llvm.ctlz.i32(i32 1, i1 %c)": "plain constant",
    "call i32 @llvm.smax.i32(i32 1, i64 1)": "cannot have type",
    "store ptr @llvm.ctlz.i32, ptr %p": "only be called",
    "invoke i32 @get() to label %a unwind label %b a: ret void b:": "suitable pad",
    f"br label %a a: {PAD}": "only unwinding",
    "load i32, ptr %p, !range !{i8 0, i8 1}": "must have type i32",
    "load i32, ptr %p, !nonnull !{}": "load of a pointer",
    'select i1 %c, i32 1, i32 2, !prof !{!"branch_weights", i32 1}': "2 outcomes",
}
MODULES = {
    "declare internal void @f()": "declaration cannot be",
    "@g = private hidden global i8 0": "cannot be combined",
    "@g = global <vscale x 1 x i8> zeroinitializer": "cannot have type",
    "%a = type {%b} %b = type {<vscale x 1 x i8>} @g = external global %a": "cannot have type",
    "%a = type {%b} %b = type {<vscale x 1 x i8>} define void @f() { alloca %a ret void }": "size",
    "@a = alias i8, ptr @b @b = alias i8, ptr @a": "cycle",
    "@a = alias i8, ptr @use": "must name a definition",
    "declare void @f() noinline alwaysinline": "cannot be combined",
    "declare void @f() optnone": "needs 'noinline'",
    "declare void @f(i32 nounwind)": "does not apply to a parameter",
    "declare void @f(ptr sret(i8), ptr sret(i8))": "only one",
    "declare void @f(token)": "only an intrinsic",
    'declare void @f() "frame-pointer"="maybe"': "cannot have the value",
    "define void @f() { resume i8 0 }": "personality",
    '!llvm.module.flags = !{!0, !0} !0 = !{i32 1, !"a", i32 1}': "twice",
    "!kept = !{!0} !0 = !DISubrange(count: 1, upperBound: 2)": "cannot have both",
}


def function(body):
    return f"define void @f(i1 %c, i32 %x, ptr %p) personality ptr @get {{ {body} ret void }}"


@pytest.mark.parametrize(
    "text, cause", [*[(function(body), cause) for body, cause in BODIES.items()], *MODULES.items()]
)
def test_invalid_ir_is_refused(parse, text, cause):
    with pytest.raises(InputError) as caught:
        parse(PRELUDE + text)
    assert cause in caught.value.message


def test_unreachable_code_may_use_anything(parse):
    module = parse(PRELUDE + function("ret void dead: %v = add i32 %v, %w %w = add i32 1, 1"))
    assert len(module.get_function("f").blocks) == 2


def test_faults_that_only_an_edit_can_make(parse):
    module = parse(PRELUDE + function("%v = add i32 1, 1 call void @use(i32 %v)"))
    edited = module.get_function("f")
    addition, call, _ = edited.instructions
    addition.detach()
    with pytest.raises(InputError, match="in @f: .* not in the function"):
        verify_function(edited)
    addition.insert_before(call)
    verify_module(module)
    module.remove([module.get_function("use")])
    with pytest.raises(InputError, match="@use, which is not in the module"):
        verify_module(module)
