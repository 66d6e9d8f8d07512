"""Which built-ins hide a value that is passed through them.

This is a list of what is known to lose information. What is not on it may return its input.
"""

from decimal import Decimal
from math import inf

from sqlglot import exp

from . import patterns
from .constants import constant
from .names import builtin_name
from .trees import bare

# An excerpt longer than this could well be the whole value.
_LONGEST_EXCERPT = 8
_LONGEST_INITIALS = 3

_DIGESTS = (exp.MD5, exp.SHA, exp.SHA2, exp.Length, exp.StrPosition)
_NAMED_DIGESTS = frozenset({"hash", "xxhash64", "crc32", "aes_encrypt", "isnull"})
_PARTS = (exp.Year, exp.Quarter, exp.Month, exp.SplitPart)
_COARSE_UNITS = frozenset({"YEAR", "YYYY", "YY", "QUARTER", "MONTH", "MM", "MON", "WEEK"})


def hidden_operands(node: exp.Expr) -> list[exp.Expr]:
    """The operands that cannot be told from the node's value."""
    operands = list(node.iter_expressions())
    if isinstance(node, _DIGESTS) or builtin_name(node) in _NAMED_DIGESTS:
        return operands
    if builtin_name(node) == "mask":
        return operands if _replaces_letters_and_digits(node) else []
    if isinstance(node, exp.Predicate):
        # flag = TRUE is the flag itself.
        return [] if any(isinstance(constant(item), bool) for item in operands) else operands
    if isinstance(node, exp.Extract):
        return [node.expression]
    return [node.this] if _keeps_only_part(node) else []


def parts_add_up(expression: exp.Expr, value: exp.Expr) -> bool:
    """Whether parts of a value, each harmless alone, may together be the whole of it."""
    nodes = expression.walk(prune=lambda node: bool(hidden_operands(node)))
    parts = {node for node in nodes if _keeps_only_part(node) and value in node.this.walk()}
    if len(parts) < 2:
        return False
    open_ended = [part for part in parts if _excerpt_length(part) is None]
    shown = sum(_excerpt_length(part) or 0 for part in parts)
    if not open_ended:
        return shown > _LONGEST_EXCERPT
    # a***@example.com
    return len(open_ended) > 1 or shown > _LONGEST_INITIALS or not _is_domain(open_ended[0])


def _replaces_letters_and_digits(mask: exp.Expr) -> bool:
    """mask(text, upper, lower, digit, other) keeps the characters for which it is given NULL."""
    given = [
        each.expression if isinstance(each, exp.Kwarg) else each
        for position, each in enumerate(mask.expressions)
        if (
            each.this.name.lower() not in ("str", "otherchar")
            if isinstance(each, exp.Kwarg)
            else position in (1, 2, 3)
        )
    ]
    return all(isinstance(constant(each), str) for each in given)


def _excerpt_length(part: exp.Expr) -> int | None:
    length = part.expression if isinstance(part, exp.Left | exp.Right) else None
    if isinstance(part, exp.Substring):
        length = part.args.get("length")
        if length is None and _is_within(part.args.get("start"), -_LONGEST_EXCERPT, -1):
            length = part.args["start"]
    number = constant(length) if length else None
    return abs(int(number)) if isinstance(number, Decimal) else None


def _is_domain(part: exp.Expr) -> bool:
    """Whether a part begins at or after a delimiter."""
    if isinstance(part, exp.Substring):
        return part.args["start"].find(exp.StrPosition) is not None
    if isinstance(part, exp.Bracket):
        return _is_within(part.expressions[0], 1, inf)
    index = part.args.get("part_index") or part.args.get("count")
    return _is_within(index, -1, -1) or (
        isinstance(part, exp.SplitPart) and _is_within(index, 2, inf)
    )


def _keeps_only_part(node: exp.Expr) -> bool:
    if isinstance(node, exp.Left | exp.Right):
        return _is_within(node.expression, 0, _LONGEST_EXCERPT)
    if isinstance(node, exp.Substring):
        return _is_within(node.args.get("length"), 0, _LONGEST_EXCERPT) or _skips_the_start(node)
    if isinstance(node, exp.Bracket):
        return isinstance(bare(node.this), exp.RegexpSplit)
    if isinstance(node, exp.RegexpReplace | exp.RegexpExtract):
        return _pattern_hides(node)
    if isinstance(node, exp.SubstringIndex):
        return _is_within(node.args.get("count"), -1, 1)
    if isinstance(node, exp.Overlay):
        if length := node.args.get("for_"):
            return _is_within(length, 1, inf)
        return isinstance(cover := constant(node.expression), str) and bool(cover)
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        return node.text("unit").upper() in _COARSE_UNITS
    if isinstance(node, exp.Round | exp.Floor | exp.Ceil):
        decimals = node.args.get("decimals")
        if decimals is not None:
            return _is_within(decimals, -inf, -1)
        return isinstance(quotient := bare(node.this), exp.Div) and _is_banding(quotient)
    if isinstance(node, exp.IntDiv):
        return _is_banding(node)
    return isinstance(node, _PARTS)


def _pattern_hides(call: exp.RegexpReplace | exp.RegexpExtract) -> bool:
    if not isinstance(pattern := constant(call.expression), str):
        return False
    if isinstance(call, exp.RegexpReplace):
        replacement = constant(call.args.get("replacement") or exp.Null())
        return isinstance(replacement, str) and patterns.replacing_hides(pattern, replacement)
    group = constant(call.args.get("group") or exp.Literal.number(1))
    return isinstance(group, Decimal) and patterns.extracting_hides(
        pattern, int(group), _LONGEST_EXCERPT
    )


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
