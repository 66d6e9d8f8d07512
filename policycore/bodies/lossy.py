"""Which built-ins hide a value that is passed through them.

This is a list of what is known to lose information. What is not on it may return its input.
"""

import re
from decimal import Decimal
from math import inf

from sqlglot import exp

from .constants import constant
from .names import builtin_name
from .trees import bare

# An excerpt longer than this could well be the whole value.
_LONGEST_EXCERPT = 8

_DIGESTS = (exp.MD5, exp.SHA, exp.SHA2, exp.Length, exp.StrPosition)
_NAMED_DIGESTS = frozenset({"hash", "xxhash64", "crc32", "mask", "aes_encrypt", "isnull"})
_PARTS = (exp.Year, exp.Quarter, exp.Month, exp.SplitPart, exp.SubstringIndex)
_COARSE_UNITS = frozenset({"YEAR", "YYYY", "YY", "QUARTER", "MONTH", "MM", "MON", "WEEK"})
_GROUP_REFERENCE = re.compile(r"\$\d+")
_MATCHES_ANYTHING = re.compile(r"[\^(]*\.[*+][)$]*")


def hidden_operands(node: exp.Expr) -> list[exp.Expr]:
    """The operands that cannot be told from the node's value."""
    operands = list(node.iter_expressions())
    if isinstance(node, _DIGESTS) or builtin_name(node) in _NAMED_DIGESTS:
        return operands
    if isinstance(node, exp.Predicate):
        # flag = TRUE is the flag itself.
        return [] if any(isinstance(constant(item), bool) for item in operands) else operands
    if isinstance(node, exp.Extract):
        return [node.expression]
    return [node.this] if _keeps_only_part(node) else []


def _keeps_only_part(node: exp.Expr) -> bool:
    if isinstance(node, exp.Left | exp.Right):
        return _is_within(node.expression, 0, _LONGEST_EXCERPT)
    if isinstance(node, exp.Substring):
        return _is_within(node.args.get("length"), 0, _LONGEST_EXCERPT) or _skips_the_start(node)
    if isinstance(node, exp.Bracket):
        return isinstance(bare(node.this), exp.RegexpSplit)
    if isinstance(node, exp.RegexpReplace):
        replacement = constant(node.args.get("replacement") or exp.Null())
        return isinstance(replacement, str) and bool(_GROUP_REFERENCE.sub("", replacement))
    if isinstance(node, exp.RegexpExtract):
        pattern = constant(node.expression)
        return isinstance(pattern, str) and not _MATCHES_ANYTHING.fullmatch(pattern)
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        return node.text("unit").upper() in _COARSE_UNITS
    if isinstance(node, exp.Round | exp.Floor | exp.Ceil):
        decimals = node.args.get("decimals")
        if decimals is not None:
            return _is_within(decimals, -inf, -1)
        return isinstance(quotient := bare(node.this), exp.Div) and _is_banding(quotient)
    if isinstance(node, exp.IntDiv):
        return _is_banding(node)
    return isinstance(node, (*_PARTS, exp.Overlay))


def _skips_the_start(substring: exp.Substring) -> bool:
    start = substring.args.get("start")
    if start is None:
        return False
    if isinstance(start, exp.Sub) and isinstance(start.this, exp.Length):
        return _is_within(start.expression, 0, _LONGEST_EXCERPT - 1)
    return (
        _is_within(start, 2, inf)
        or _is_within(start, -_LONGEST_EXCERPT, -1)
        or start.find(exp.StrPosition) is not None
    )


def _is_banding(division: exp.Expr) -> bool:
    return _is_within(division.expression, 2, inf)


def _is_within(node: exp.Expr | None, least: float, most: float) -> bool:
    value = constant(node) if node else None
    return isinstance(value, Decimal) and least <= float(value) <= most
