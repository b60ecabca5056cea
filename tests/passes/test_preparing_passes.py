"""The passes that put code in the form that a user's pass wants, and the profiling passes."""

import pytest

from imugi import BlockFrequency, InputError, Op, jit, parse, run_passes

SWAPS = """
@count = internal global i32 0
define i32 @f(i32 %n) {
entry:
  br label %loop
loop:
  %a = phi i32 [ 1, %entry ], [ %b, %loop ], [ %b, %loop ], [ %sum, %other ]
  %b = phi i32 [ 20, %entry ], [ %a, %loop ], [ %a, %loop ], [ %b, %other ]
  %i = phi i32 [ %n, %entry ], [ %next, %loop ], [ %next, %loop ], [ %next, %other ]
  %next = sub i32 %i, 1
  %0 = load i32, ptr @count
  switch i32 %next, label %other [ i32 0, label %first  i32 -3, label %second
                                   i32 2, label %loop   i32 5, label %loop ]
other:
  %sum = add i32 %a, %b
  br label %loop
first:
  ret i32 %a
second:
  ret i32 %b
}"""


def count(function, opcode):
    return sum(each.opcode == opcode for each in function.instructions)


def is_local(each):
    return each.opcode == Op.ALLOCA or all(user.block is each.block for user in each.users)


FORMS = {
    "reg2mem": lambda f: not count(f, Op.PHI) and all(map(is_local, f.instructions)),
    "lower-switch": lambda f: not count(f, Op.SWITCH),
    "break-crit-edges": lambda f: all(
        len(block.successors) == 1 or len(target.predecessors) == 1
        for block in f.blocks
        for target in block.successors
    ),
    "mergereturn": lambda f: count(f, Op.RET) == 1,
    "instnamer": lambda f: all(each.name or each.is_terminator for each in f.instructions),
    "strip": lambda f: not any(each.name for each in [*f.blocks, *f.module.variables]),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_gives_its_form_and_keeps_the_meaning(name):
    module = parse(SWAPS)
    before = jit(module)["f"]
    assert not FORMS[name](module.functions[0])
    run_passes(module, name)
    assert FORMS[name](module.functions[0])
    after = jit(module)["f"]
    assert [after(n) for n in range(-2, 9)] == [before(n) for n in range(-2, 9)]


def profile_of(text, *arguments):
    """Runs the counting program, with Python for its C library."""
    module, written = parse(text), []
    run_passes(module, "pgo-instr-gen,default<O2>")
    writer = module.get_variable("llvm.global_dtors").initializer.elements[0].elements[1]

    def fputs(text: str, file):
        written.append(text)

    library = dict.fromkeys(["getenv", "fclose", "perror"], lambda _: 0)
    library |= {"fopen": lambda *_: 1, "fprintf": lambda *words: written.append(f" {words[2]}")}
    program = jit(module, {**library, "fputs": fputs})
    for argument in arguments:
        program["f"](argument)
    program[writer.name]()
    return "".join(written)


def test_profiles_add_up_and_become_weights(tmp_path):
    path = tmp_path / "default.profile"
    path.write_bytes(
        (profile_of(SWAPS, 5000, 3) + profile_of(SWAPS, -2).replace("\n", "\r\n")).encode()
    )
    module = parse(SWAPS)
    run_passes(module, f"pgo-instr-use<{path}>")
    function = module.functions[0]
    assert function.blocks[1].terminator.branch_weights == [4998, 2, 1, 2, 1]
    assert BlockFrequency.of(function).count(function.blocks[1]) == 5004


def test_a_stale_profile_is_not_used_and_a_damaged_one_is_refused(tmp_path, capsys):
    path = tmp_path / "default.profile"
    path.write_text("imugi-profile 1\n00000000 f 1 2 3 4 5 6\n")
    module = parse(SWAPS)
    run_passes(module, f"pgo-instr-use<{path}>")
    assert module.functions[0].entry_count is None and "@f has changed" in capsys.readouterr().err
    for text, place in [("imugi-profile 2\n", ":1:1"), ("imugi-profile 1\n0 f x\n", ":2:1")]:
        path.write_text(text)
        with pytest.raises(InputError, match=f"default.profile{place}: error"):
            run_passes(module, f"pgo-instr-use<{path}>")


def test_the_writer_of_a_profile_needs_no_extension_that_only_some_functions_have():
    module = parse(
        'define void @fast() "target-features"="+m,+v" {\nret void\n}\n'
        'define void @main() "target-features"="+m" {\nret void\n}'
    )
    run_passes(module, "pgo-instr-gen")
    writer = module.get_variable("llvm.global_dtors").initializer.elements[0].elements[1]
    assert writer.attributes.get("target-features") == "+m"
