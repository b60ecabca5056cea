"""The proof obligations of known bits: its domain, and each transfer function in both directions.

Each says that the facts which come out hold the true value, and that Python raises no exception.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import z3

from imugi.ir.opcodes import ICMP_PREDICATES, OPCODE_NAMES, Flag, Op
from imugi.prove import symbolic
from imugi.prove.algebra import TERMS
from imugi.prove.obligation import Claim, Obligation
from imugi.prove.symbolic import call, formula, signed, unsigned
from imugi.support.operations import OPERATIONS

_PACKAGE = "imugi.analysis.bits"
_FLAGS = {
    "nuw": Flag.NUW,
    "nsw": Flag.NSW,
    "exact": Flag.EXACT,
    "disjoint": Flag.DISJOINT,
    "nneg": Flag.NNEG,
}
# The second operand of these is a bit that does what this flag does.
_FLAG_OPERANDS = {"abs": "nsw", "ctlz": "nonzero", "cttz": "nonzero"}
_MEANINGS = {"ptrtoint": "zext", "inttoptr": "zext"}
_FIELDS = ("zeros", "ones", "smin", "smax", "umin", "umax")


def shipped_sources() -> dict[str, str]:
    names = [f"{_PACKAGE}.{leaf}" for leaf in ("domain", "forward", "backward", "rules", "flags")]
    return {name: symbolic.source_of(name) for name in names}


def _holds(facts: Any, word: Any) -> Any:
    """What facts mean, whether loose or tight."""
    size = word.size()
    return z3.And(
        z3.BoolVal(facts.width == size),
        symbolic.number(facts.zeros).bits(size) & word == 0,
        symbolic.number(facts.ones).bits(size) & ~word == 0,
        formula(signed(word) >= facts.smin),
        formula(signed(word) <= facts.smax),
        formula(unsigned(word) >= facts.umin),
        formula(unsigned(word) <= facts.umax),
        z3.Implies(formula(facts.is_unknown), _says_nothing(facts)),
    )


def _says_nothing(facts: Any) -> Any:
    half = 1 << (facts.width - 1)
    values = (0, 0, -half, half - 1, 0, 2 * half - 1)
    return z3.And([formula(getattr(facts, f) == value) for f, value in zip(_FIELDS, values)])


def _is_tight(facts: Any) -> Any:
    """Is it marked empty, or else has it fields that fit the type, and some value?"""
    half = 1 << (facts.width - 1)
    fits = [
        formula(compare(symbolic.number(getattr(facts, field)), limit))
        for field in _FIELDS
        for compare, limit in (
            (operator.ge, 0 if field[0] == "u" else -half),
            (operator.lt, 2 * half if field[0] == "u" else half),
        )
    ]
    least = symbolic.number(facts.smin).bits(facts.width)
    return z3.Or(formula(facts.smin > facts.smax), z3.And(*fits, _holds(facts, least)))


class _Subject:
    """An unknown value, and unknown facts with `extra` more bits than its type."""

    def __init__(self, domain: Any, name: str, width: int, extra: int = 0) -> None:
        self.word = z3.BitVec(name, width)
        terms = {field: z3.BitVec(f"{name}.{field}", width + extra) for field in _FIELDS}
        numbers = [
            unsigned(t) if f[0] == "u" and not extra else signed(t) for f, t in terms.items()
        ]
        self.facts = domain.KnownBits(width, *numbers)
        self.facts.is_unknown = symbolic.Truth(z3.Bool(f"{name}.is_unknown"))
        self.holds = _holds(self.facts, self.word)
        self.shown = {name: self.word, **{f"{name}.{field}": t for field, t in terms.items()}}


def _following(*subjects: _Subject) -> Any:
    """That the facts hold, as equations by which sampling widens them when a value moves."""
    found = []
    for each in subjects:
        word = each.word
        _, zeros, ones, smin, smax, umin, umax = each.shown.values()
        fitted = [(zeros, zeros & ~word), (ones, ones & word)]
        passed = [word < smin, word > smax, z3.ULT(word, umin), z3.UGT(word, umax)]
        fitted += [(b, z3.If(p, word, b)) for b, p in zip((smin, smax, umin, umax), passed)]
        found += [field == value for field, value in fitted]
        found.append(z3.Not(formula(each.facts.is_unknown)))
    return z3.And(found)


def _shown(*subjects: _Subject) -> dict[str, Any]:
    return {label: term for subject in subjects for label, term in subject.shown.items()}


def _details(rule: Any) -> Iterator[tuple[str, list[str], int]]:
    """Each operation, with flags, that a rule stands for, and the detail that says so."""
    if rule.name == "icmp":
        yield from [(name, [], predicate) for name, predicate in ICMP_PREDICATES.items()]
        return
    name = _MEANINGS.get(rule.name, rule.name.replace(".", "_"))
    flags = [flag for flag, bit in _FLAGS.items() if rule.flags & bit]
    for count in range(len(flags) + 1):
        for chosen in combinations(flags, count):
            yield name, list(chosen), sum([_FLAGS[flag] for flag in chosen])


def _shapes(name: str, width: int) -> list[tuple[int, int]]:
    """The widths of operand and result to try."""
    narrow = (width + 1) // 2
    if name in _MEANINGS:
        return [(width, narrow), (narrow, width), (width, width)]
    if name in ("trunc", "zext", "sext"):
        wide = max(width, 2)
        return [(wide, narrow) if name == "trunc" else (narrow, wide)]
    if name == "bswap":
        return [(-(-width // 16) * 16,) * 2]
    return [(width, 1 if name == "icmp" else width)]


def meaning(name: str, flags: list[str], words: list[Any], to: int) -> tuple[Any, Any]:
    """The result, and the formula under which it is neither poison nor undefined behaviour."""
    operation = OPERATIONS[name]
    arguments = (TERMS, words[0].size(), to, words[: operation.arity])
    faults = [test(*arguments) for flag, test in operation.poison.items() if flag in ("", *flags)]
    if operation.undefined is not None:
        faults.append(operation.undefined(*arguments))
    if name in _FLAG_OPERANDS:
        faults.append(z3.And(words[1] == 1, operation.poison[_FLAG_OPERANDS[name]](*arguments)))
    return operation.value(*arguments), z3.Not(z3.Or(faults))


def _rule_claims(modules: Any, name: str, side: int | None, width: int) -> list[Claim]:
    """For the forward function, or the backward function of one operand."""
    domain = modules.domain
    rule = next(each for each in modules.rules.RULES if each.name == name)
    claims = []
    for source, to in _shapes(name, width):
        x = _Subject(domain, "x", source)
        y = _Subject(domain, "y", 1 if name in _FLAG_OPERANDS else source)
        result = _Subject(domain, "result", to)
        pair = [x.facts, y.facts if rule.arity == 2 else domain.unknown(to)]
        for operation, flags, detail in _details(rule):
            value, defined = meaning(operation, flags, [x.word, y.word], to)
            if side is None:
                facts, raises = call(rule.result, *pair, detail)
                matters, sound = defined, _holds(facts, value)
                subjects = [x, y]
            else:
                own, other = pair[side], pair[1 - side]
                facts, raises = call(rule.backward(side), result.facts, own, other, detail)
                matters = z3.And(defined, result.word == value)
                sound = _holds(facts, (x, y)[side].word)
                subjects = [x, y, result]
            shown = {"detail": z3.IntVal(detail), **_shown(*subjects)}
            premise = z3.And([subject.holds for subject in subjects])
            holds = z3.And(z3.Implies(matters, sound), z3.Not(raises))
            matters = z3.And(matters, _following(*subjects))
            claims.append(Claim(holds, shown, premise, matters=matters))
    return claims


def _claim(
    function: Any, arguments: list[Any], test: Callable[[Any], Any], premise: Any, shown: Any
) -> Claim:
    result, raises = call(function, *arguments)
    return Claim(z3.And(test(result), z3.Not(raises)), shown, premise)


def _overflow_claims(modules: Any, width: int) -> list[Claim]:
    x, y = _Subject(modules.domain, "x", width), _Subject(modules.domain, "y", width)
    return [
        _claim(
            modules.forward.overflows,
            [x.facts, y.facts, opcode << 1 | (sign == "s")],
            partial(_holds, word=meaning(f"{sign}{name}o", [], [x.word, y.word], 1)[0]),
            z3.And(x.holds, y.holds),
            _shown(x, y),
        )
        for name, opcode in (("add", Op.ADD), ("sub", Op.SUB), ("mul", Op.MUL))
        for sign in "us"
    ]


def _funnel_claims(modules: Any, width: int) -> list[Claim]:
    x, y = _Subject(modules.domain, "x", width), _Subject(modules.domain, "y", width)
    joined = z3.Concat(x.word, y.word)
    return [
        _claim(
            modules.forward.funnel,
            [x.facts, y.facts, left],
            partial(_holds, word=z3.Extract(2 * width - 1 - left, width - left, joined)),
            z3.And(x.holds, y.holds),
            _shown(x, y),
        )
        for left in range(width + 1)
    ]


def _keeps(facts: Any, word: Any, held: Any) -> Any:
    return z3.And(_is_tight(facts), z3.Implies(held, _holds(facts, word)))


def _tighten_claims(modules: Any, width: int) -> list[Claim]:
    x = _Subject(modules.domain, "x", width, extra=2)
    x.facts.is_unknown = False
    test = partial(_keeps, word=x.word, held=_holds(x.facts, x.word))
    return [_claim(modules.domain.tighten, [x.facts], test, True, x.shown)]


def _lattice_claims(name: str, modules: Any, width: int) -> list[Claim]:
    domain = modules.domain
    a, b = _Subject(domain, "a", width), _Subject(domain, "b", width)
    in_a, in_b = a.holds, _holds(b.facts, a.word)
    tests = {
        "meet": lambda met: _keeps(met, a.word, z3.And(in_a, in_b)),
        "join": lambda joined: _keeps(joined, a.word, z3.Or(in_a, in_b)),
        "covers": lambda covers: z3.Implies(z3.And(formula(covers), in_b), in_a),
    }
    flags = [z3.Implies(formula(s.facts.is_unknown), _says_nothing(s.facts)) for s in (a, b)]
    premise = z3.And(_is_tight(a.facts), _is_tight(b.facts), *flags)
    return [_claim(getattr(domain, name), [a.facts, b.facts], tests[name], premise, _shown(a, b))]


def _flag_claims(name: str, modules: Any, width: int) -> list[Claim]:
    """Wherever the operation was defined, it still is with the flags that it is given."""
    x, y = _Subject(modules.domain, "x", width), _Subject(modules.domain, "y", width)
    premise = z3.And(x.holds, y.holds, _is_tight(x.facts), _is_tight(y.facts))
    cases: list[tuple[Any, list[Any], list[str], Any, int]] = []
    if name in ("zext", "trunc"):
        for to in range(1, width) if name == "trunc" else [width + 1]:
            cases.append((modules.flags.cast_flags, [x.facts, to], [], y.word, to))
    elif name in ("lshr", "ashr"):
        for by in range(width):
            amount = z3.BitVecVal(by, width)
            cases.append((modules.flags.right_shift_flags, [x.facts, by], [], amount, width))
    else:
        for had in ([], ["nuw"], ["nsw"]):
            given = [OPCODE_NAMES.index(name), sum([_FLAGS[f] for f in had]), x.facts, y.facts]
            cases.append((modules.flags.wrap_flags, given, had, y.word, width))
    claims = []
    for function, arguments, had, second, to in cases:
        flags, raises = call(function, *arguments)
        defined = meaning(name, had, [x.word, second], to)[1]
        kept = [
            z3.Implies(formula(flags & bit != 0), meaning(name, [flag], [x.word, second], to)[1])
            for flag, bit in _FLAGS.items()
            if flag in OPERATIONS[name].poison
        ]
        sound = z3.And(z3.Implies(defined, z3.And(kept)), z3.Not(raises))
        matters = z3.And(defined, _following(x, y))
        claims.append(Claim(sound, _shown(x, y), premise, matters=matters))
    return claims


def transfer_obligations(sources: dict[str, str] | None = None) -> list[Obligation]:
    """Those of the functions as shipped, or of an edited copy of `shipped_sources`."""
    sources = sources or shipped_sources()
    modules = symbolic.load(sources)[_PACKAGE]
    builders: dict[str, Callable[[int], list[Claim]]] = {
        "known bits: tighten": partial(_tighten_claims, modules),
        "forward overflow": partial(_overflow_claims, modules),
        "forward funnel shift": partial(_funnel_claims, modules),
    }
    for name in ("meet", "join", "covers"):
        builders[f"known bits: {name}"] = partial(_lattice_claims, name, modules)
    for rule in modules.rules.RULES:
        builders[f"forward {rule.name}"] = partial(_rule_claims, modules, rule.name, None)
        for side, word in enumerate(("left", "right")):
            if rule.backward(side) is not None:
                build = partial(_rule_claims, modules, rule.name, side)
                builders[f"backward {rule.name}, {word}"] = build
    source = "".join([text for name, text in sources.items() if not name.endswith("flags")])
    found = [Obligation(name, None, build, source=source) for name, build in builders.items()]
    source += sources[f"{_PACKAGE}.flags"]
    for name in "add sub mul shl lshr ashr zext trunc".split():
        build = partial(_flag_claims, name, modules)
        found.append(Obligation(f"flags of {name}", None, build, source=source))
    return found
