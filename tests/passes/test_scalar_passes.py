"""What each scalar pass must do, and what it must leave alone."""

import pytest

from imugi.passes.scalar.sccp.propagation import ConstantSolver

HEAD = """target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
declare void @any()
declare void @use(i32)
declare void @keep(ptr)
declare void @quiet() nounwind
declare void @stop() noreturn
declare void @fill(ptr sret([32 x i8]) captures(none))
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare i32 @personality(...)
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
"""


def copy(target, source, size):
    return f"call void @llvm.memcpy.p0.p0.i64(ptr {target}, ptr {source}, i64 {size}, i1 0)"


# The passes, the body with `;` between lines, and how often each piece of text is in the result.
CASES = {
    "a slot becomes a phi": (
        "mem2reg",
        "%s = alloca i32; store i32 1, ptr %s; br i1 %c, label %t, label %j;"
        "t: store i32 %x, ptr %s; br label %j; j: %v = load i32, ptr %s; ret i32 %v",
        {"alloca": 0, "phi i32": 1},
    ),
    "a volatile slot stays": (
        "sroa",
        "%s = alloca i32; store volatile i32 1, ptr %s; %v = load i32, ptr %s; ret i32 %v",
        {"alloca": 1},
    ),
    "a new lifetime carries nothing round a loop": (
        "mem2reg",
        "%s = alloca i32; br label %h; h: call void @llvm.lifetime.start.p0(ptr %s);"
        "br i1 %c, label %t, label %j; t: store i32 %x, ptr %s; br label %j;"
        "j: %v = load i32, ptr %s; call void @use(i32 %v); br label %h",
        {"phi": 1},
    ),
    "a copied struct is split": (
        "sroa",
        f"%s = alloca {{i32, i32}}; {copy('%s', '%p', 8)}; %g = getelementptr i8, ptr %s, i64 4;"
        "%v = load i32, ptr %g; ret i32 %v",
        {"alloca": 0, "memcpy": 0, "load i32": 1},
    ),
    "a union is read as bits": (
        "sroa,early-cse",
        "%s = alloca double; store double -2.0, ptr %s; %g = getelementptr i8, ptr %s, i64 4;"
        "%v = load i32, ptr %g; ret i32 %v",
        {"ret i32 -1073741824": 1},
    ),
    "a lane is read without its neighbour's poison": (
        "sroa,early-cse",
        "%s = alloca <2 x i32>; store <2 x i32> <i32 1, i32 poison>, ptr %s;"
        "%v = load i32, ptr %s; ret i32 %v",
        {"ret i32 1": 1},
    ),
    "an aggregate store is unfolded": (
        "sroa",
        "%s = alloca {i32, i32}; store {i32, i32} {i32 5, i32 6}, ptr %s;"
        "%v = load i32, ptr %s; ret i32 %v",
        {"ret i32 5": 1},
    ),
    "empty structs have no parts": (
        "sroa",
        "%a = alloca {}; %b = alloca {}; %v = load {}, ptr %b; store {} %v, ptr %a; ret i32 0",
        {"alloca": 0},
    ),
    "a chosen address becomes a chosen value": (
        "sroa",
        "%a = alloca i32; %b = alloca i32; store i32 %x, ptr %a; store i32 2, ptr %b;"
        "%s = select i1 %c, ptr %a, ptr %b; %v = load i32, ptr %s; ret i32 %v",
        {"select i1 %c, i32 %x, i32 2": 1, "alloca": 0},
    ),
    "an unknown address is not loaded early": (
        "sroa",
        "%a = alloca i32; %s = select i1 %c, ptr %a, ptr %p; %v = load i32, ptr %s; ret i32 %v",
        {"load": 1},
    ),
    "equal values keep only common flags": (
        "early-cse",
        "%a = add nsw i32 %x, %y; %b = add i32 %y, %x; %v = mul i32 %a, %b; ret i32 %v",
        {"add": 1, "nsw": 0},
    ),
    "types tell accesses apart": (
        "early-cse",
        "store i32 1, ptr %p, !tbaa !4; store float 0.0, ptr %q, !tbaa !5;"
        "%v = load i32, ptr %p, !tbaa !4; ret i32 %v",
        {"ret i32 1": 1},
    ),
    "a store may change the type back": (
        "early-cse",
        "%v = load i32, ptr %p, !tbaa !4; store float 0.0, ptr %q, !tbaa !5;"
        "store i32 %v, ptr %p, !tbaa !4; ret i32 0",
        {"store i32": 1},
    ),
    "a call may change a slot that got out": (
        "gvn",
        "%s = alloca i32; call void @keep(ptr %s); store i32 1, ptr %s; call void @any();"
        "%v = load i32, ptr %s; ret i32 %v",
        {"load": 1},
    ),
    "a call cannot change a slot that gets out later": (
        "gvn",
        "%s = alloca i32; store i32 1, ptr %s; call void @any(); %v = load i32, ptr %s;"
        "call void @keep(ptr %s); ret i32 %v",
        {"ret i32 1": 1},
    ),
    "later in a loop is earlier too": (
        "gvn",
        "%s = alloca i32; br label %h; h: store i32 1, ptr %s; call void @any();"
        "%v = load i32, ptr %s; call void @use(i32 %v); call void @keep(ptr %s); br label %h",
        {"load": 1},
    ),
    "a choice of loaded addresses needs no load": (
        "gvn",
        "%a = load i32, ptr %p; %b = load i32, ptr %q; %l = icmp slt i32 %a, %b;"
        "%r = select i1 %l, ptr %p, ptr %q; %v = load i32, ptr %r; ret i32 %v",
        {"select i1 %l, i32 %a, i32 %b": 1},
    ),
    "a sum moves to the path that lacks it": (
        "gvn",
        "br i1 %c, label %t, label %e; t: %a = add nsw i32 %x, %y; call void @use(i32 %a);"
        "br label %j; e: br label %j; j: %v = add i32 %x, %y; ret i32 %v",
        {"phi": 1, "nsw": 0},
    ),
    "a load moves to the path that needs it": (
        "gvn",
        "br i1 %c, label %t, label %j; t: store i32 7, ptr %p; br label %j;"
        "j: %v = load i32, ptr %p; ret i32 %v",
        {"[ 7, %t ]": 1, "load": 1},
    ),
    "a load does not pass a call that may not return": (
        "gvn",
        "br i1 %c, label %t, label %j; t: store i32 7, ptr %p; br label %j;"
        "j: call void @any() memory(none); %v = load i32, ptr %p; ret i32 %v",
        {"phi": 0},
    ),
    "an address follows its phi": (
        "gvn",
        "br i1 %c, label %t, label %e; t: store i32 1, ptr %p; br label %j;"
        "e: store i32 2, ptr %q; br label %j; j: %r = phi ptr [%p, %t], [%q, %e];"
        "%v = load i32, ptr %r; ret i32 %v",
        {"load": 0},
    ),
    "a store overwritten on all paths goes": (
        "dse",
        "store i32 1, ptr %p; br i1 %c, label %t, label %e; t: store i32 2, ptr %p; ret i32 0;"
        "e: store i64 3, ptr %p; ret i32 0",
        {"store i32 1": 0},
    ),
    "a store stays if a call may throw": (
        "dse",
        "store i32 1, ptr %p; call void @any() memory(none); store i32 2, ptr %p; ret i32 0",
        {"store": 2},
    ),
    "a memset loses its overwritten end": (
        "dse",
        "call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 32, i1 0);"
        "store i64 1, ptr %p; ret i32 0",
        {"i64 24": 1},
    ),
    "a call fills the destination itself": (
        "memcpyopt,dse",
        "%t = alloca [32 x i8]; %d = alloca [32 x i8]; call void @fill(ptr sret([32 x i8]) %t);"
        f"{copy('%d', '%t', 32)}; %v = load i32, ptr %d; ret i32 %v",
        {"memcpy": 0},
    ),
    "a large aggregate is copied": (
        "memcpyopt",
        "%v = load [9 x i64], ptr %p; store [9 x i64] %v, ptr %q; ret i32 0",
        {"memmove": 1, "load": 0},
    ),
    "zeros side by side are one store": (
        "memcpyopt",
        "store i32 0, ptr %p, align 8; %g = getelementptr i8, ptr %p, i64 4;"
        "store i32 0, ptr %g; ret i32 0",
        {"memset": 1, "store": 0},
    ),
    "an unused counter goes": (
        "adce",
        "br label %h; h: %i = phi i32 [0, %0], [%n, %h]; %n = add i32 %i, 1;"
        "br i1 %c, label %h, label %e; e: ret i32 0",
        {"phi": 0},
    ),
    "a known test is skipped": (
        "jump-threading",
        "br i1 %c, label %t, label %j; t: call void @any(); br label %j;"
        "j: %v = phi i32 [0, %t], [%x, %0]; %z = icmp eq i32 %v, 0;"
        "br i1 %z, label %a, label %b; a: ret i32 1; b: ret i32 %v",
        {"icmp eq i32 %x, 0": 1},
    ),
    "a diamond becomes a select": (
        "simplifycfg",
        "br i1 %c, label %t, label %j; t: %n = add i32 %x, 1; br label %j;"
        "j: %v = phi i32 [%n, %t], [%x, %0]; ret i32 %v",
        {"select": 1, "br ": 0},
    ),
    "a division is not speculated": (
        "simplifycfg",
        "br i1 %c, label %t, label %j; t: %n = sdiv i32 %x, %y; br label %j;"
        "j: %v = phi i32 [%n, %t], [%x, %0]; ret i32 %v",
        {"select": 0},
    ),
    "equality tests become a range": (
        "simplifycfg",
        "%a = icmp eq i32 %x, 4; br i1 %a, label %t, label %n; n: %b = icmp eq i32 %x, 6;"
        "br i1 %b, label %t, label %m; m: %d = icmp ne i32 %x, 5; br i1 %d, label %e, label %t;"
        "t: call void @any(); ret i32 1; e: ret i32 0",
        {"icmp": 1, "icmp ult": 1},
    ),
    "cases that bring the same value share a block": (
        "simplifycfg",
        "switch i32 %x, label %j [i32 1, label %a i32 2, label %b]; a: br label %j; b: br label %j;"
        "j: %v = phi i32 [%y, %0], [7, %a], [7, %b]; ret i32 %v",
        {"switch": 0, "icmp ult": 1},
    ),
    "nothing follows a call that never returns": (
        "simplifycfg",
        "call void @stop(); call void @any(); ret i32 0",
        {"@any": 0, "unreachable": 1},
    ),
    "an invoke that cannot throw is a call": (
        "simplifycfg",
        "invoke void @quiet() to label %n unwind label %u; n: ret i32 0;"
        "u: %l = landingpad {ptr, i32} cleanup; ret i32 1",
        {"invoke": 0, "landingpad": 0},
    ),
    "a select of lanes does not become a branch": (
        "jump-threading",
        "e: %m = load <2 x i1>, ptr %p; %w = load <2 x i8>, ptr %q; br i1 %c, label %a, label %j;"
        "a: %s = select <2 x i1> %m, <2 x i8> zeroinitializer, <2 x i8> %w; br label %j;"
        "j: %v = phi <2 x i8> [%s, %a], [%w, %e]; %b = bitcast <2 x i8> %v to i16;"
        "%z = icmp eq i16 %b, 0; br i1 %z, label %t, label %u; t: ret i32 0; u: ret i32 1",
        {"select": 1},
    ),
    "a select that becomes a branch before a call that may not return is frozen": (
        "jump-threading",
        "e: %m = load i1, ptr %p; br i1 %c, label %a, label %j;"
        "a: %s = select i1 %m, i32 0, i32 %x; br label %j;"
        "j: %v = phi i32 [%s, %a], [%y, %e]; call void @any();"
        "%z = icmp eq i32 %v, 0; br i1 %z, label %t, label %u; t: ret i32 0; u: ret i32 1",
        {"select": 0, "freeze": 1},
    ),
    "types do not separate an access from the whole of its object": (
        "gvn,dse",
        "%s = alloca double; store double 1.0, ptr %s, !tbaa !5;"
        "%g = getelementptr i32, ptr %s, i32 %x; %v = load i32, ptr %g, !tbaa !4; ret i32 %v",
        {"store": 1, "load": 1},
    ),
    "cases that cannot be taken go": (
        "simplifycfg",
        "switch i32 %x, label %d [i32 1, label %u i32 5, label %t i32 9, label %v];"
        "u: unreachable; v: store i32 0, ptr %p; unreachable;"
        "t: call void @any(); ret i32 0; d: ret i32 1",
        {"switch": 0, "unreachable": 0, "icmp eq i32 %x, 5": 1},
    ),
    "common code is written once": (
        "simplifycfg<hoist-common-insts;sink-common-insts>",
        "br i1 %c, label %t, label %e; t: call void @any(); call void @use(i32 1); br label %j;"
        "e: call void @any(); call void @use(i32 2); br label %j; j: ret i32 0",
        {"@any": 1, "@use": 1},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_case(optimise, name):
    passes, body, counts = CASES[name]
    head = "define i32 @f(ptr %p, ptr %q, i32 %x, i32 %y, i1 %c) personality ptr @personality {"
    lines = body.replace(";", "\n")
    result = optimise(f"{HEAD}{head}\n{lines}\n}}", passes)
    result = result[result.index("@personality {") :].partition("\n}")[0]
    assert {text: result.count(text) for text in counts} == counts, result


def test_a_split_variable_is_described_in_fragments(optimise):
    result = optimise(
        """
        define i32 @f(i32 %x) !dbg !3 {
          %s = alloca {i32, i32}
            #dbg_declare(ptr %s, !4, !DIExpression(), !6)
          %g = getelementptr i8, ptr %s, i64 4
          store i32 %x, ptr %g
          %v = load i32, ptr %g
          ret i32 %v
        }
        !llvm.dbg.cu = !{!1}
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
        !1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
        !2 = !DIFile(filename: "a.c", directory: "")
        !3 = distinct !DISubprogram(name: "f", file: !2, spFlags: DISPFlagDefinition, unit: !1)
        !4 = !DILocalVariable(name: "s", scope: !3, type: !5)
        !5 = !DICompositeType(tag: DW_TAG_structure_type, size: 64)
        !6 = !DILocation(line: 1, scope: !3)
        """,
        "sroa",
    )
    assert "#dbg_value(i32 %x" in result
    assert "DW_OP_LLVM_fragment, 32, 32" in result
    assert "dbg_declare" not in result


@pytest.mark.parametrize(
    ("name", "attributes", "calls"),
    [("f", "", 1), ("f", '"no-builtins"', 0), ("f", '"no-builtin-memset"', 0), ("memset", "", 0)],
)
def test_stores_become_a_memset_only_where_there_is_one_to_call(optimise, name, attributes, calls):
    stores = "".join(
        f"%a{n} = getelementptr i8, ptr %p, i64 {n}\nstore i8 0, ptr %a{n}\n" for n in range(60)
    )
    text = f"define void @{name}(ptr %p) {attributes} {{\n{stores}ret void\n}}"
    assert optimise(text, "memcpyopt").count("call void @llvm.memset") == calls


def test_sccp_calls_constant_only_what_it_reached_and_folded(parse):
    module = parse("""
        define i32 @f(i32 %x) {
          %seven = add i32 3, 4
          %live = add i32 %x, %seven
          br i1 true, label %near, label %far
        near:
          ret i32 %live
        far:
          %dead = add i32 %x, 2
          ret i32 %dead
        }""")
    function = module.functions[0]
    values = {each.name: each for each in function.instructions}
    solver = ConstantSolver(module.layout)
    propagation = solver.add(function)
    solver.solve()
    assert propagation.constant(values["seven"]).signed == 7
    assert propagation.constant(values["live"]) is None
    assert propagation.constant(values["dead"]) is None
