"""Names for what is proved, to find it by in `imugi prove -only` and in the record."""

from __future__ import annotations

from collections import Counter

from imugi.prove.obligation import Obligation
from imugi.rewrite.expression import Expression, parse_expression
from imugi.rewrite.rule import Rule


def rule_name(rule: Rule) -> str:
    """Its own, or one from its shape: `(x & y) + (x ^ y) -> x | y` is `add-and-xor-to-or`."""
    if rule.name:
        return rule.name
    result = parse_expression(rule.result)
    outcome = _operations(result)[0] if result.operands else repr(result).replace("-", "minus")
    return "-".join([*_operations(parse_expression(rule.pattern)), "to", outcome])


def _operations(tree: Expression) -> list[str]:
    own = [tree.operation] if tree.operands else []
    return own + [name for each in tree.operands for name in _operations(each)]


def numbered(obligations: list[Obligation]) -> list[Obligation]:
    """Sets apart those that share a name: the second gets `-2`, and so on."""
    seen: Counter[str] = Counter()
    for each in obligations:
        seen[each.name] += 1
        if seen[each.name] > 1:
            each.name += f"-{seen[each.name]}"
    return obligations
