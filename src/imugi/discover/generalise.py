"""Makes one instruction serve several places, and keeps the candidates that are worth sizing.

Two that mean the same become the smaller of them. Several that differ only in constants give one
more, with an immediate. That is the constant itself if it is small, and else an index into a table:

    rotl(rs1 ^ rs2, 7), rotl(rs1 ^ rs2, 12)        rotl(rs1 ^ rs2, imm)
    smin(rs1, 127), smin(rs1, 32767)               smin(rs1, table[imm])
"""

from __future__ import annotations

import random
from itertools import permutations

from imugi.discover.candidates import IMMEDIATE, Candidate
from imugi.hardware.meanings import XLEN
from imugi.matcher.formula import Formula, FormulaPool, computed, in_order, looked_up, with_constant
from imugi.matcher.proofs import EquivalenceProver
from imugi.support.bits import mask

MOST_IMMEDIATE_BITS = 5
_MOST_COMPARED = 1500
_MOST_PROOFS = 40
_LARGEST_PROVED = 24
_MOST_PARAMETERS = 3
_MOST_VARIANTS = 16
_SHORTLIST = 140
_LEAST_HOPE = 0.001

_Constants = tuple[int, ...]


def shortlist(found: list[Candidate], prover: EquivalenceProver, ports: int) -> list[Candidate]:
    """An instruction with three `ports` has no room for an immediate."""
    found = _merged(sorted(found, key=lambda each: -each.hope)[:_MOST_COMPARED], prover)
    families: dict[object, dict[_Constants, Candidate]] = {}
    for each in found:
        if each.sources - each.is_held <= min(ports, 2):
            shape, constants = _taken_apart(each.form)
            families.setdefault((shape, each.is_held), {})[constants] = each
    general = [_with_immediate(each, prover.pool) for each in families.values() if len(each) > 1]
    found += [each for each in general if each is not None]
    return _varied([each for each in found if each.hope >= _LEAST_HOPE])


def _varied(found: list[Candidate]) -> list[Candidate]:
    """The hottest cone has many near copies, so the places take turns to name their best."""
    found = sorted(found, key=lambda each: -each.hope)
    queues: dict[object, list[Candidate]] = {}
    for each in found:
        for site in each.sites:
            queues.setdefault((site.cone.place, each.sources), []).append(each)
    turns: dict[Candidate, int] = {}
    for queue in queues.values():
        for turn, each in enumerate(dict.fromkeys(queue)):
            turns[each] = min(turns.get(each, turn), turn)
    return sorted(found, key=lambda each: -each.hope / (1 + turns[each]) ** 2)[:_SHORTLIST]


def _merged(found: list[Candidate], prover: EquivalenceProver) -> list[Candidate]:
    chance = random.Random(0)
    trials = [
        [chance.getrandbits(bits) * sign & mask(XLEN) for sign in chance.choices([1, -1], k=3)]
        for bits in (32, 32, 32, 20, 12, 8, 6, 3)
    ]
    pool = prover.pool
    first_of: dict[object, tuple[Candidate, Formula]] = {}
    absorbed: set[Candidate] = set()
    proofs = 0
    for each in sorted(found, key=lambda each: len(in_order(each.form))):
        if len(in_order(each.form)) > _LARGEST_PROVED:
            break
        bits = max(site.cone.root.width for site in each.sites)
        inputs = [pool.input(at, XLEN) for at in range(each.sources)]
        forms: dict[tuple[int, ...], Formula] = {}
        for order in permutations(inputs[: each.sources - each.is_held]):
            form = pool.resized(pool.copy(each.form, dict(zip(inputs, order))), bits)
            parts = in_order(form)
            forms[tuple(computed(parts, dict(zip(inputs, row))) for row in trials)] = form
        values = min(forms)
        key = values, bits, each.sources, each.is_held
        first, theirs = first_of.setdefault(key, (each, forms[values]))
        is_telling = len(set(values)) > 2
        if first is not each and is_telling and proofs < _MOST_PROOFS:
            proofs += 1
            if prover.judge(forms[values], theirs).is_proved:
                first.sites += each.sites
                absorbed.add(each)
    return [each for each in found if each not in absorbed]


def _operations(form: Formula) -> list[Formula]:
    return [each for each in in_order(form) if each.op != "number"]


def _taken_apart(form: Formula) -> tuple[object, _Constants]:
    """Its shape, with a hole for each constant; and those constants."""
    places = {each: at for at, each in enumerate(_operations(form))}
    shape = tuple((e.op, e.number, e.table, *map(places.get, e.operands)) for e in places)
    return shape, tuple(e.number for part in places for e in part.operands if e not in places)


def _parameters(rows: list[_Constants]) -> list[_Constants]:
    return [column for column in dict.fromkeys(zip(*rows)) if len(set(column)) > 1]


def _with_immediate(family: dict[_Constants, Candidate], pool: FormulaPool) -> Candidate | None:
    """The family's best member, with all those that few enough parameters can also serve."""
    rows: list[_Constants] = []
    for row in sorted(family, key=lambda each: -family[each].hope):
        if len(rows) < _MOST_VARIANTS and len(_parameters([*rows, row])) <= _MOST_PARAMETERS:
            rows.append(row)
    if len(rows) < 2:
        return None
    rows.sort()
    columns = _parameters(rows)
    immediate = pool.input(IMMEDIATE, XLEN)
    bits = max(columns[0]).bit_length()
    parameters = {columns[0]: immediate}
    if len(columns) > 1 or bits > MOST_IMMEDIATE_BITS:
        bits = (len(rows) - 1).bit_length()
        index = with_constant("urem", immediate, 1 << bits)
        for column in columns:
            entries = [*column, *[column[-1]] * ((1 << bits) - len(column))]
            parameters[column] = pool.copy(looked_up(entries, index, XLEN), {})
    first = family[rows[0]]
    holes = iter(zip(*rows))
    copies: dict[Formula, Formula] = {}
    for part in _operations(first.form):
        operands = [copies.get(e) or parameters.get(next(holes), e) for e in part.operands]
        copies[part] = pool.shared(part.with_operands(operands))
    sites = [site for row in rows for site in family[row].sites]
    return Candidate(copies[first.form], first.sources, first.is_held, sites, bits)
