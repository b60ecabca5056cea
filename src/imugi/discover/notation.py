"""Writes a formula as a `does` that people can read, and that reads back as the same formula."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from imugi.discover.candidates import IMMEDIATE, Candidate
from imugi.matcher.formula import Formula, in_order
from imugi.support.bits import to_signed

STATE = "held"
# Each operator's sign, and how tightly it binds.
SIGNS = {
    **{"eq": ("==", 1), "ne": ("!=", 1), "or": ("|", 2), "xor": ("^", 3), "and": ("&", 4)},
    **{"shl": ("<<", 5), "lshr": (">>", 5), "add": ("+", 6), "sub": ("-", 6), "mul": ("*", 7)},
}
_TIGHTEST = 8
_LANES = {"8": "b", "16": "h"}
_LONGEST = 44  # Characters in an operand. A longer one gets a name.
_MASKS = ("and", "or", "xor")


@dataclass
class WrittenMeaning:
    statements: list[str]
    tables: dict[str, list[int]]

    @property
    def does(self) -> str:
        return "; ".join(self.statements)


def input_name(formula: Formula, is_held: bool) -> str:
    if formula.number == IMMEDIATE:
        return "imm"
    return STATE if is_held and formula.number == 2 else f"rs{formula.number + 1}"


def number_text(number: Formula, user: str) -> str:
    value = to_signed(number.number, number.width)
    if abs(value) < (16 if user in _MASKS else 1 << 16):
        return str(value)
    return hex(number.number)


def shown_operands(part: Formula) -> list[Formula]:
    """Without what the notation implies: a test's extension, and the wrapping of an index."""
    operands = part.operands[0].operands[:1] if part.op == "lookup" else part.operands
    if part.op in ("fshl", "fshr") and operands[0] is operands[1]:
        operands = operands[1:]
    return [each.operands[0] if each.op == "zext" else each for each in operands]


def operation_name(part: Formula) -> str:
    is_rotation = part.op in ("fshl", "fshr") and len(shown_operands(part)) == 2
    return f"rot{part.op[-1]}" if is_rotation else part.op


def shown_parts(form: Formula) -> list[Formula]:
    """Each after its operands, and the result last."""
    root = form.operands[0] if form.op == "zext" else form
    needed = {root}
    for part in in_order(root)[::-1]:
        if part in needed:
            needed.update(shown_operands(part))
    return [each for each in in_order(root) if each in needed and each.op != "number"]


def written(candidate: Candidate, is_held: bool) -> WrittenMeaning:
    parts = shown_parts(candidate.form)
    uses = Counter(each for part in parts for each in shown_operands(part))
    found = WrittenMeaning([], {})
    tables: dict[tuple[int, ...], str] = {}
    texts: dict[Formula, tuple[str, int]] = {}

    def operand(each: Formula, user: str, position: int) -> str:
        if each.op == "number":
            return number_text(each, user)
        text, power = texts[each]
        if user not in SIGNS or power == _TIGHTEST:
            return text
        own = SIGNS[user][1]
        is_chain = position == 0 and power == own and own not in (1, 5)
        # Few readers are sure how shifts and masks bind.
        return text if is_chain or (power > own >= 6) else f"({text})"

    for part in parts:
        name = operation_name(part)
        words = [operand(each, name, at) for at, each in enumerate(shown_operands(part))]
        text, power = f"{name}({', '.join(words)})", _TIGHTEST
        if name == "input":
            text = input_name(part, is_held)
        elif name == "lookup":
            table = tables.setdefault(part.table, f"table{len(tables) + 1 if tables else ''}")
            found.tables[table] = [to_signed(each, part.width) for each in part.table]
            text = f"{table}[{words[0]}]"
        elif name in SIGNS:
            text, power = f" {SIGNS[name][0]} ".join(words), SIGNS[name][1]
        is_simple = name == "input" or (part.operands[0].op == "input" and len(words) == 1)
        if lane := _lane(part, is_held):
            text, is_simple = lane, True
        if part is not parts[-1] and not is_simple and (uses[part] > 1 or len(text) > _LONGEST):
            found.statements.append(f"t{len(found.statements) + 1} = {text}")
            text, power = f"t{len(found.statements)}", _TIGHTEST
        texts[part] = text, power
    result = texts[parts[-1]][0]
    found.statements.append(f"rd = {result}" if found.statements else result)
    return found


def _lane(part: Formula, is_held: bool) -> str:
    """Such as `sext(rs1.b[2])`, if that is what it is."""
    letter = _LANES.get(part.op[4:]) if part.op[1:4] == "ext" else None
    moved = part.operands[0] if letter else part
    if letter is None or moved.op != "lshr":
        return ""
    word, amount = moved.operands
    index, rest = divmod(amount.number, int(part.op[4:]))
    if word.op != "input" or amount.op != "number" or rest or not index:
        return ""
    text = f"{input_name(word, is_held)}.{letter}[{index}]"
    return f"sext({text})" if part.op[0] == "s" else text
