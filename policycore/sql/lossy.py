"""How much of the masked value an expression keeps.

This lists the functions that are known to lose information. Any other is taken to keep it all.
"""

import re
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from sqlglot import exp

from . import patterns
from .constants import constant
from .guards import (
    ANY_VALUE,
    INPUT,
    Known,
    conditions,
    guarded_branches,
    is_cast_to_text,
    is_input,
    is_length,
    learned,
    reads_input,
    sought,
    text_of,
    whole_number,
)
from .names import builtin_name
from .trees import bare, branches

LONGEST_EXCERPT = 8  # a longer one could well be a whole value
_LONGEST_INITIALS = 3  # beside a domain, as in a***@example.com
_SHORTEST_DIGEST = 6

# Text that plainly stands for something left out. 'ID_' or '00' could be part of a real value.
_FILLER = re.compile(r"(?i)[*•●█■…]|xx|##|\?\?|\.\.\.|redacted|masked|hidden")
_DIGESTS = (exp.MD5, exp.SHA, exp.SHA2)
_NAMED_DIGESTS = frozenset({"hash", "xxhash64", "crc32"})
_DATE_PARTS = {"YEAR": 4, "QUARTER": 1, "MONTH": 2}  # with the digits of each
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)


class Kept(NamedTuple):
    """An upper bound on how much of the masked value a result holds."""

    characters: float = 0  # how many, in excerpts of a fixed length
    pieces: int = 0  # parts of any length that are never the whole, such as what follows an @
    room: float = inf  # how many more characters may be kept without completing the value
    length: float = inf  # of the result
    is_shorter: bool = False  # than the value
    has_filler: bool = False
    has_front: bool = False  # it keeps something other than the value's end

    @property
    def is_nothing(self) -> bool:
        return not (self.characters or self.pieces)


_WHOLE = Kept(inf, has_front=True)


def hides(result: exp.Expr, known: Known) -> bool:
    """Whether it is certain that the result is not the value, and does not hold all of it."""
    part = kept(result, known)
    if part.pieces > 1 or part.characters > min(part.room, LONGEST_EXCERPT):
        return False
    return part.is_nothing or part.has_filler or part.is_shorter or part.length < known.shortest


def gives_away(choice: exp.Expr) -> bool:
    """Whether IF or CASE has a result that only one value leads to, and so names that value."""
    results = (result for _, result in branches(choice))
    return any(
        _tests_a_flag(condition) or (_singles_out(condition) and not _says_nothing(result))
        for condition, result in zip(conditions(choice), results, strict=False)
    )


def is_filler(text: str | None) -> bool:
    return bool(text and _FILLER.search(text))


def kept(node: exp.Expr, known: Known) -> Kept:
    if is_input(node):
        return _WHOLE
    if isinstance(node, exp.Paren) or is_cast_to_text(node):
        return kept(node.this, known)
    if (text := text_of(node)) is not None:
        return Kept(length=len(text), has_filler=is_filler(text))
    if isinstance(node, exp.Null):
        return Kept(length=0, is_shorter=True, has_filler=True)  # no value comes back as NULL
    if isinstance(node, exp.Query):
        return _WHOLE  # it could look the value up by another column
    if branches(node):
        options = guarded_branches(node, known)
        parts = [Kept() if there.is_blank else kept(each, there) for each, there in options]
        return _WHOLE if gives_away(node) else _one_of(parts)
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not | exp.Contains):
        return _WHOLE if _tests_a_flag(node) else Kept()
    if isinstance(node, exp.Length | exp.StrPosition) and _is_tidied_input(node.this):
        return Kept()
    operands = {id(each): kept(each, known) for each in node.iter_expressions()}
    together = _joined(list(operands.values()))
    if isinstance(node, exp.Concat | exp.DPipe):
        return together
    if isinstance(node, exp.Coalesce):
        return _one_of(list(operands.values()))
    if isinstance(node, exp.Lower | exp.Upper):
        return together._replace(is_shorter=operands[id(node.this)].is_shorter)
    unknown = together._replace(length=inf, has_filler=False)
    if _is_digest(node):
        # Digests of single characters could each be looked up.
        return (Kept() if together.characters == inf else unknown)._replace(has_filler=True)
    if isinstance(node, exp.Lambda):  # it runs many times, and may keep another part each time
        return unknown if unknown.is_nothing else _WHOLE
    subject = node.expressions[0] if builtin_name(node) and node.expressions else node.this
    if isinstance(node, exp.Extract):
        subject = node.expression
    if not all(part.is_nothing for key, part in operands.items() if key != id(subject)):
        return unknown._replace(has_filler=_joins_filler(node))
    inner = operands.get(id(subject), Kept())
    return _cut(node, inner, known) or unknown._replace(has_filler=_adds_filler(node, inner, known))


def _joined(parts: Sequence[Kept]) -> Kept:
    return Kept(
        sum(part.characters for part in parts),
        sum(part.pieces for part in parts),
        min((part.room for part in parts), default=inf),
        sum(part.length for part in parts),
        has_filler=any(part.has_filler for part in parts),
        has_front=any(part.has_front for part in parts),
    )


def _one_of(parts: Sequence[Kept]) -> Kept:
    return Kept(
        max(part.characters for part in parts),
        max(part.pieces for part in parts),
        min(part.room for part in parts),
        max(part.length for part in parts),
        all(part.is_shorter for part in parts),
        all(part.has_filler for part in parts),
        any(part.has_front for part in parts),
    )


def _cut(node: exp.Expr, inner: Kept, known: Known) -> Kept | None:
    """What is left by a function that drops or covers some of its first operand."""
    if _covers_everything(node):
        return Kept()
    if excerpt := _excerpt(node):
        length, is_end = excerpt
        is_digest = length >= _SHORTEST_DIGEST and _is_digest_from_start(node)
        if inner.characters <= length and not inner.pieces:
            return inner._replace(length=length, has_filler=is_digest)
        has_front = not (is_end and (_is_tidied_input(node.this) or not inner.has_front))
        return Kept(length, length=length, is_shorter=inner.is_shorter, has_front=has_front)
    if isinstance(node, exp.Bracket) and isinstance(split := bare(node.this), exp.RegexpSplit):
        index, delimiter = whole_number(node.expressions[0]), text_of(split.expression)
        if index is not None and delimiter and not split.args.get("limit"):
            number = index if node.args.get("source_offset") else index + 1  # element_at
            return _field(split.this, patterns.literal(delimiter), number, known)
    if isinstance(node, exp.SplitPart):
        number = whole_number(node.args["part_index"]) or 0
        return _field(node.this, text_of(node.args["delimiter"]), number, known)
    if isinstance(node, exp.SubstringIndex) and whole_number(node.args["count"]) in (1, -1):
        number = whole_number(node.args["count"]) or 0
        return _field(node.this, text_of(node.args["delimiter"]), number, known)
    if isinstance(node.this, exp.Expr) and _is_tidied_input(node.this):
        return _piece(node, known)
    return None


def _excerpt(node: exp.Expr) -> tuple[int, bool] | None:
    """The most characters that a function returns, and whether they are its operand's last."""
    length, is_end = None, False
    if isinstance(node, exp.Left | exp.Right):
        length, is_end = whole_number(node.expression), isinstance(node, exp.Right)
    elif isinstance(node, exp.Substring):
        length, start = whole_number(node.args.get("length")), node.args.get("start")
        back = -(whole_number(start) or 0)
        if start and is_input(node.this) and (less := _length_less(start)) is not None:
            back = less + 1
        if back > 0 and (length is None or length >= back):
            length, is_end = back, True
    elif isinstance(node, exp.RegexpExtract) and (found := _extract(node)):
        length, is_end = found.longest, found.is_at_end
    elif isinstance(node, exp.Year | exp.Quarter | exp.Month | exp.Extract):
        length = _DATE_PARTS.get((node.name if isinstance(node, exp.Extract) else node.key).upper())
    return None if length is None or not 0 <= length <= LONGEST_EXCERPT else (length, is_end)


def _field(text: exp.Expr, delimiter: str | None, number: int, known: Known) -> Kept | None:
    """One of the fields between delimiters. With no delimiter in it, the text is its only field."""
    if not (delimiter and number and _is_tidied_input(text)):
        return None
    if abs(number) == 1 and not (is_input(text) and _holds(known, delimiter)):
        return None
    is_later = number > 1 or number == -1
    room = _LONGEST_INITIALS if is_later else 0
    return Kept(pieces=1, room=room, is_shorter=True, has_front=not is_later)


def _piece(node: exp.Expr, known: Known) -> Kept | None:
    """A stretch of the value that has no fixed length, and is never all of it."""
    end = Kept(pieces=1, room=0, is_shorter=True)
    front, domain = end._replace(has_front=True), end._replace(room=_LONGEST_INITIALS)
    if isinstance(node, exp.RegexpExtract) and (found := _extract(node)):
        if found.follows_something:
            return end
        return front if found.precedes_something else None
    if isinstance(node, exp.Overlay):
        cover, first = text_of(node.expression) or "", whole_number(node.args["from_"]) or 0
        length = whole_number(node.args["for_"]) if node.args.get("for_") else len(cover)
        if is_filler(cover) and (length or 0) > 0 and 1 <= first <= LONGEST_EXCERPT + 1:
            return Kept(pieces=1, room=0, has_filler=True, has_front=first > 1)
    if not isinstance(node, exp.Left | exp.Substring):
        return None
    if start := node.args.get("start"):
        if (whole_number(start) or 0) > 1:
            return end
        base, step = _stepped(start)
        delimiter = sought(base) if is_input(node.this) else None
        # Where the delimiter is missing, the search gives 0.
        if delimiter and step >= (0 if _holds(known, delimiter) else 2):
            return domain._replace(is_shorter=step > 0)
    if (count := node.args.get("length") or node.expression) and is_input(node.this):
        base, step = _stepped(count)
        if step < 0 and (is_length(base) or sought(base)):
            return front
    return None


def _extract(call: exp.RegexpExtract) -> patterns.Extract | None:
    pattern, group = text_of(call.expression), whole_number(call.args.get("group"))
    return None if pattern is None or group is None else patterns.extract(pattern, group)


def _covers_everything(node: exp.Expr) -> bool:
    """Whether no letter or digit of the operand is left, in any script."""
    if isinstance(node, exp.RegexpReplace):
        pattern, cover = text_of(node.expression), text_of(node.args.get("replacement"))
        return (
            patterns.matches_every_letter_and_digit(pattern or "")
            and "$" not in ("$" if cover is None else cover)
            and not node.args.get("position")
        )
    return builtin_name(node) == "mask" and None not in mask_characters(node)


def mask_characters(call: exp.Expr) -> list[str | None]:
    """What mask() puts for capitals, small letters, digits and all else. None may keep them.

    All else includes the letters of scripts that have no capitals, and is kept by default.
    """
    chosen = {"upperchar": "X", "lowerchar": "x", "digitchar": "n", "otherchar": None}
    for name, given in zip(list(chosen), call.expressions[1:], strict=False):
        if isinstance(given, exp.Kwarg):
            chosen[given.this.name.lower()] = text_of(given.expression)
        else:
            chosen[name] = text_of(given)
    return list(chosen.values())


def _adds_filler(node: exp.Expr, inner: Kept, known: Known) -> bool:
    if isinstance(node, exp.Repeat):
        return is_filler(2 * (text_of(node.this) or "")) and _least(node.args["times"], known) > 0
    if isinstance(node, exp.Pad):
        is_padded = _least(node.expression, known) > inner.length
        return is_padded and is_filler(2 * (text_of(node.args.get("fill_pattern")) or ""))
    return _joins_filler(node)


def _joins_filler(node: exp.Expr) -> bool:
    # Constants only, since concat_ws passes over a NULL.
    return isinstance(node, exp.ConcatWs) and any(
        map(is_filler, map(text_of, node.expressions[1:]))
    )


def _least(count: exp.Expr, known: Known) -> float:
    if isinstance(count := bare(count), exp.Greatest):
        return max(_least(each, known) for each in count.iter_expressions())
    less = _length_less(count)
    return (whole_number(count) or 0) if less is None else known.shortest - less


def _length_less(node: exp.Expr) -> int | None:
    """The n of length(value) - n."""
    base, step = _stepped(node)
    return -step if is_length(base) else None


def _stepped(node: exp.Expr) -> tuple[exp.Expr, int]:
    """The x and the n of x + n."""
    node = bare(node)
    if isinstance(node, exp.Add | exp.Sub) and (step := whole_number(node.expression)) is not None:
        return node.this, step if isinstance(node, exp.Add) else -step
    return node, 0


def _holds(known: Known, delimiter: str) -> bool:
    return any(delimiter in text for text in known.holds)


def _is_tidied_input(node: exp.Expr) -> bool:
    while isinstance(node := bare(node), exp.Lower | exp.Upper | exp.Trim):
        node = node.this
    return is_input(node)


def _is_digest(node: exp.Expr) -> bool:
    return isinstance(node, _DIGESTS) or builtin_name(node) in _NAMED_DIGESTS


def _is_digest_from_start(excerpt: exp.Expr) -> bool:
    is_from_start = isinstance(excerpt, exp.Left) or whole_number(excerpt.args.get("start")) == 1
    return is_from_start and isinstance(bare(excerpt.this), _DIGESTS)


def _tests_a_flag(condition: exp.Expr) -> bool:
    """Whether it tests the value as a BOOLEAN. Any such test but IS NULL gives the value away."""
    test = bare(condition)
    if isinstance(test, exp.Connector | exp.Not | exp.Coalesce):
        return any(map(_tests_a_flag, test.iter_expressions()))
    if not isinstance(test, exp.Predicate):
        return is_input(test.this if isinstance(test, exp.Cast) else test)
    operands = list(test.iter_expressions())
    if any(isinstance(constant(each), bool) for each in operands):
        return any(map(_tests_a_flag, operands))
    casts = (cast for cast in test.find_all(exp.Cast) if cast.this == INPUT)
    return not isinstance(test, exp.Is) and any(cast.to.is_type("boolean") for cast in casts)


def _singles_out(condition: exp.Expr) -> bool:
    if not reads_input(condition):
        return False
    return any(
        any(map(_is_tidied_input, test.iter_expressions()))
        and learned(test, True) == learned(test, False) == ANY_VALUE  # no test for blanks
        for test in condition.walk(prune=lambda node: isinstance(node, exp.Query))
        if isinstance(test, _EQUALITIES)
    )


def _says_nothing(result: exp.Expr) -> bool:
    return constant(bare(result)) is None or is_filler(text_of(result))
