"""Sets of unsigned words, as the sorted points at which membership changes."""

from __future__ import annotations

from imugi.ir.opcodes import Op, Pred, is_equality_predicate, is_signed_predicate

Intervals = list[int]  # [a, b, c, d] holds a <= x < b and c <= x < d.


def span(low: int, high: int, width: int) -> Intervals:
    """What the integers `low <= x < high` become when cut to `width` bits."""
    size = 1 << width
    if high <= low:
        return []
    if high - low >= size:
        return [0, size]
    start = low & (size - 1)
    end = start + high - low
    return [start, end] if end <= size else [0, end - size, start, size]


def combine(opcode: int, first: Intervals, second: Intervals) -> Intervals:
    """Intersection, union, symmetric difference or difference: AND, OR, XOR or SUB."""
    result: Intervals = []
    i = j = 0
    while i < len(first) or j < len(second):
        takes_first = j == len(second) or (i < len(first) and first[i] <= second[j])
        point = first[i] if takes_first else second[j]
        if takes_first:
            i += 1
        if j < len(second) and second[j] == point:
            j += 1
        if opcode == Op.AND or opcode == Op.SUB:
            inside = i & (j if opcode == Op.AND else ~j)
        else:
            inside = i | j if opcode == Op.OR else i ^ j
        if (inside ^ len(result)) & 1:
            result.append(point)
    return result


def shifted(words: Intervals, distance: int, width: int) -> Intervals:
    result: Intervals = []
    for index in range(0, len(words), 2):
        moved = span(words[index] + distance, words[index + 1] + distance, width)
        result = combine(Op.OR, result, moved)
    return result


def complemented(words: Intervals, width: int) -> Intervals:
    """`~x` for each `x`."""
    return [(1 << width) - point for point in reversed(words)]


def holds(words: Intervals, word: int) -> bool:
    return len([point for point in words if point <= word]) % 2 == 1


def satisfying(predicate: int, bound: int, width: int) -> Intervals:
    """The words `x` for which `icmp predicate x, bound` is true. `bound` is signed."""
    size = 1 << width
    if is_equality_predicate(predicate):
        return (
            span(bound, bound + 1, width)
            if predicate == Pred.EQ
            else span(bound + 1, bound + size, width)
        )
    lowest = 0
    if is_signed_predicate(predicate):
        lowest = -(size >> 1)
        predicate -= Pred.SGT - Pred.UGT
    elif bound < 0:
        bound += size
    if predicate == Pred.ULT or predicate == Pred.ULE:
        return span(lowest, bound + (1 if predicate == Pred.ULE else 0), width)
    return span(bound + (1 if predicate == Pred.UGT else 0), lowest + size, width)


def separating(inside: Intervals, outside: Intervals, width: int) -> tuple[int, int] | None:
    """The start and length of one run, which may wrap, with all of `inside` and none of `outside`.

    Neither set is empty. The run is one that a single comparison tests, if there is such a one.
    """
    size = 1 << width
    for words, others in ((inside, outside), (outside, inside)):
        if len(words) == 2 and words[1] - words[0] == 1:
            return (words[0], 1) if others is outside else (words[1], size - 1)
    for origin in (0, size >> 1):
        low = shifted(inside, origin, width)
        high = shifted(outside, origin, width)
        if low[-1] <= high[0]:
            return origin, low[-1]
        if high[-1] <= low[0]:
            return origin + high[-1], size - high[-1]
    moved = shifted(inside, -outside[0], width)
    run = span(moved[0] + outside[0], moved[-1] + outside[0], width)
    return None if combine(Op.AND, run, outside) else (moved[0] + outside[0], moved[-1] - moved[0])
