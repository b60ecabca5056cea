"""A fault in the algebra that is written as code, or in a pattern, gets a counterexample."""

from types import SimpleNamespace

import pytest

from imugi.prove import identities, selection, symbolic
from imugi.prove.obligation import TESTED, WRONG, attempt
from imugi.prove.rules import rule_obligations
from imugi.prove.sampling import sample
from imugi.prove.words import shipped_word_sources, word_obligations
from imugi.rewrite.rule import Rule


@pytest.mark.parametrize(
    ("module", "right", "wrong", "name"),
    [
        ("legalise.words", "min(total, width - 1)", "total & width - 1", "simplifying ashr"),
        ("legalise.words", "min(total, width - 1)", "total", "simplifying ashr"),
        (
            "legalise.words",
            "amount >= width - a.zeros",
            "amount >= width - a.zeros - 1",
            "simplifying lshr",
        ),
        ("legalise.words", "Dag.SGE if op == Dag.EQ", "Dag.SGE if op == Dag.NE", "simplifying eq"),
        (
            "legalise.words",
            "a is b and (op == Dag.AND",
            "a is b and (op == Dag.ADD",
            "simplifying add",
        ),
        ("node", "signs - 1, zeros - 1", "signs - 1, zeros", "top bits of add"),
        ("node", "Dag.SHL and amount", "Dag.SHL", "top bits of shl"),
        ("demand", "demanded + other.value, _ALL", "demanded, _ALL", "bits read by lshr"),
        ("demand", "-1 if op == Dag.AND else 0", "-1", "dropping xor"),
    ],
)
def test_a_fault_in_the_algebra_of_words(module, right, wrong, name):
    sources = shipped_word_sources()
    key = f"imugi.codegen.isel.{module}"
    assert right in sources[key]
    sources[key] = sources[key].replace(right, wrong)
    obligation = next(each for each in word_obligations(sources) if each.name == name)
    assert attempt(obligation, 8, 60)[0] == WRONG


@pytest.mark.parametrize(
    ("right", "wrong", "name"),
    [
        ("left.operands[1] is right", "left.operands[0] is right", "add"),
        ("if opcode == Op.OR else right", "if opcode == Op.XOR else right", "or"),
        ("Op.UNDEF and _is_plain(if_false)", "Op.UNDEF", "select"),
    ],
)
def test_a_wrong_identity(monkeypatch, right, wrong, name):
    source = symbolic.source_of("imugi.analysis.fold.simplify")
    assert right in source
    edited = {}
    exec(source.replace(right, wrong), edited)
    monkeypatch.setattr(identities, "simplify", SimpleNamespace(**edited))
    obligation = next(o for o in identities.identity_obligations() if o.name.endswith(f" {name}"))
    verdict, counterexample = attempt(obligation, 3, 60)
    assert verdict == WRONG and f"false: {name}(" in counterexample


def test_an_expansion_may_not_shift_by_the_width(monkeypatch):
    monkeypatch.setitem(selection.EXPANSIONS, "fshl", "a << urem(c, W) | b >> W - urem(c, W)")
    obligation = next(each for each in selection.expansion_obligations() if each.name == "fshl")
    verdict, counterexample = attempt(obligation, 4, 60)
    assert verdict == WRONG and "found = i4 poison" in counterexample


def test_a_wrong_pattern(imugi, tmp_path):
    plugin = 'from imugi.backend import pattern\npattern("x - (y ^ -1)", "add(x, y)")\n'
    (tmp_path / "p.py").write_text(plugin)
    done = imugi("prove", tmp_path / "p.py")
    assert done.returncode == 3 and "[rv32-add]" in done.stdout


@pytest.mark.parametrize(("when", "verdict"), [("never(umulo(C1, C2))", TESTED), ("", WRONG)])
def test_sampling_tells_right_from_wrong_where_the_solver_is_slow(when, verdict):
    rule = Rule("udiv(udiv(x, C1), C2)", "udiv(x, C1 * C2)", when)
    assert sample(rule_obligations([rule])[0], 32, 60)[0] == verdict
