"""Runs a mask on one sample value. It knows only the built-ins that masks usually use.

It serves to find witnesses, and no verdict depends on it. A date or a time is held as text.
"""

import hashlib
import operator
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any

from sqlglot import exp

from . import patterns
from .constants import UNKNOWN, Constant, constant
from .guards import INPUT
from .lossy import mask_characters
from .names import builtin_name
from .simplifying import fold
from .syntax import BAD_OPERANDS
from .trees import branches, transformed

_LONGEST_TEXT = 1000
_MOST_DIGITS = 38
_LONGEST_SEARCHED = 24  # the time that a pattern takes grows as a power of this
_MOMENT = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?: (\d\d:\d\d:\d\d))?)?)?")
_FIELDS_KEPT = {"YEAR": 1, "YYYY": 1, "YY": 1, "MONTH": 2, "MM": 2, "MON": 2, "DAY": 3, "DD": 3}
_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}


def results(mask: exp.Expr, value: Constant) -> list[Constant]:
    """What the mask gives for a value. Several results, if a condition depends on other things."""
    given = transformed(mask, lambda node: exp.convert(value) if node == INPUT else node)
    return _leaves(transformed(given, _run))


def converted(value: Constant, to: exp.DataType) -> Constant:
    """The value, cast to a type. Raises ValueError if it does not fit, or that is not known."""
    if to.is_type("text", "varchar"):
        return _text(value)
    if to.is_type("date", "timestamp", "timestamptz", "timestampntz", "timestampltz"):
        return _moment(value)[: 10 if to.is_type("date") else None]
    if to.is_type("boolean") and isinstance(value, bool):
        return value
    if isinstance(value, Decimal):
        if to.is_type("double", "float") and value == round(value, 1):
            return round(value, 1)
        if to.is_type("decimal"):
            digits, scale, *_ = [*(int(each.name) for each in to.expressions or ()), 0, 0]
            if abs(value) < 10 ** ((digits or 10) - scale):
                return _rounded(ROUND_HALF_UP)(value, Decimal(scale))
        if any(to.is_type(name) and abs(value) < 2 ** (bits - 1) for name, bits in _BITS.items()):
            return Decimal(int(value))
    raise ValueError(value)


def _leaves(node: exp.Expr) -> list[Constant]:
    if (value := constant(node)) is not UNKNOWN:
        return [value]
    if isinstance(node, exp.Paren | exp.Cast):
        found = _leaves(node.this)
        return found if isinstance(node, exp.Paren) else _those_that_convert(found, node.to)
    choices = branches(node)
    # A test of the value that could not be run leaves it open which branch the value takes.
    is_about_others = all(
        condition is None or condition.find(exp.Column, exp.Anonymous, exp.CurrentUser)
        for condition, _ in choices
    )
    return [each for _, branch in choices if is_about_others for each in _leaves(branch)]


def _those_that_convert(values: list[Constant], to: exp.DataType) -> list[Constant]:
    found = []
    for value in values:
        with suppress(ValueError):
            found.append(converted(value, to))
    return found


def _run(node: exp.Expr) -> exp.Expr:
    with suppress(*BAD_OPERANDS):
        value = _value(node)
        if len(str(value)) <= _LONGEST_TEXT:
            return exp.convert(Decimal(value) if type(value) is int else value)
    return fold(node)


def _value(node: exp.Expr) -> Any:
    """Raises one of the errors that `_run` expects, where the node cannot be run."""
    if isinstance(node, exp.Cast):
        return None if (value := _known(node.this)) is None else converted(value, node.to)
    if isinstance(node, exp.Bracket) and isinstance(split := node.this, exp.RegexpSplit):
        delimiter = patterns.literal(_known(split.expression)) or ""
        index = int(_known(node.expressions[0]))
        index -= index > 0 and bool(node.args.get("source_offset"))
        return _text(_known(split.this)).split(delimiter)[index]
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        moment = _truncated(_known(node.this), node.text("unit").upper())
        return moment[: 10 if isinstance(node, exp.DateTrunc) else None]
    if isinstance(node, exp.Pad):
        text, length = _text(_known(node.this)), _count(_known(node.expression))
        fill = _known(node.args.get("fill_pattern") or exp.Literal.string(" "))
        padding = (fill * length)[: max(length - len(text), 0)]
        return (padding + text if node.args.get("is_left") else text + padding)[:length]
    if builtin_name(node) == "mask":
        given = (
            each.expression if isinstance(each, exp.Kwarg) else each for each in node.expressions
        )
        text, *_ = map(_known, given)
        covers = dict(zip(("Lu", "Ll", "Nd", ""), mask_characters(node), strict=True))
        return "".join(covers.get(unicodedata.category(c), covers[""]) or c for c in _text(text))
    function = _FUNCTIONS[builtin_name(node) or type(node)]
    given_by_key = (node.args.get(key) for key in node.arg_types)
    operands = node.expressions or [each for each in given_by_key if isinstance(each, exp.Expr)]
    values = [_known(each) for each in operands]
    return None if None in values else function(*values)


def _known(node: exp.Expr) -> Any:
    if (value := constant(node)) is UNKNOWN:
        raise ValueError(node.key)
    return value


def _text(value: Constant) -> str:
    if isinstance(value, Decimal) and value.as_tuple().exponent == 0:
        return str(value)
    if not isinstance(value, str):
        raise ValueError(value)
    return value


def _count(number: Decimal) -> int:
    return min(max(int(number), 0), _LONGEST_TEXT + 1)


def _moment(value: Constant) -> str:
    if not (isinstance(value, str) and (found := _MOMENT.fullmatch(value))):
        raise ValueError(value)
    year, month, day, time = found.groups()
    return f"{year}-{month or '01'}-{day or '01'} {time or '00:00:00'}"


def _truncated(value: Constant, unit: str) -> str:
    year, month, day = _moment(value)[:10].split("-")
    if unit == "QUARTER":
        return _moment(f"{year}-{(int(month) - 1) // 3 * 3 + 1:02}")
    if unit == "WEEK":
        today = date(int(year), int(month), int(day))
        return _moment(str(today - timedelta(today.weekday())))
    return _moment("-".join([year, month, day][: _FIELDS_KEPT[unit]]))


def _substring(value: Constant, start: Decimal, length: Decimal | None = None) -> str:
    text = _text(value)
    first = int(start) - 1 if start > 0 else len(text) + int(start) if start else 0
    return text[max(first, 0) : None if length is None else max(first + int(length), 0)]


def _substring_index(text: str, delimiter: str, count: Decimal) -> str:
    fields = text.split(delimiter)
    return delimiter.join(fields[: int(count)] if count >= 0 else fields[int(count) :])


def _overlay(text: str, cover: str, start: Decimal, length: Decimal | None = None) -> str:
    covered = len(cover) if length is None or length < 0 else length
    return _substring(text, Decimal(1), start - 1) + cover + _substring(text, start + covered)


def _compiled(pattern: str) -> re.Pattern[str]:
    if (found := patterns.runnable(pattern)) is None:
        raise ValueError(pattern)
    return found


def _replace_matches(value: Constant, pattern: str, replacement: str) -> str:
    def filled(match: re.Match[str]) -> str:
        return re.sub(r"\\(.)|\$(\d)", lambda use: use[1] or match[int(use[2])] or "", replacement)

    return _compiled(pattern).sub(filled, _short(value))


def _extract_match(value: Constant, pattern: str, group: Decimal) -> str:
    match = _compiled(pattern).search(_short(value))
    return (match and match[int(group)]) or ""


def _short(value: Constant) -> str:
    if len(text := _text(value)) > _LONGEST_SEARCHED:
        raise ValueError(value)
    return text


def _trimmed(value: Constant) -> str:
    if (text := _text(value)) != text.strip(" "):  # from which end is not among the operands
        raise ValueError(value)
    return text


def _translate(text: str, old: str, new: str) -> str:
    return "".join(new[old.index(c) : old.index(c) + 1] if c in old else c for c in text)


def _rounded(mode: str) -> Callable[..., Decimal]:
    def function(number: Decimal, places: Decimal = Decimal(0)) -> Decimal:
        if abs(places) > _MOST_DIGITS:
            raise ValueError(places)
        rounded = Decimal.quantize(number, Decimal(1).scaleb(-int(places)), mode)
        return rounded if places > 0 else Decimal(int(rounded))

    return function


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Decimal, Decimal], Any]:
    return lambda left, right: operation(+left, +right)  # the sign refuses text


_FUNCTIONS: dict[type | str, Callable[..., Any]] = {
    exp.Concat: lambda *parts: "".join(map(_text, parts)),
    exp.DPipe: lambda left, right: _text(left) + _text(right),
    exp.Left: lambda text, count: _text(text)[: _count(count)],
    exp.Right: lambda text, count: _text(text)[::-1][: _count(count)][::-1],
    exp.Substring: _substring,
    exp.SubstringIndex: _substring_index,
    exp.Overlay: _overlay,
    exp.Repeat: lambda text, count: _text(text) * _count(count),
    exp.Replace: lambda text, old, new="": _text(text).replace(old, new) if old else text,
    exp.Translate: _translate,
    exp.Reverse: lambda text: _text(text)[::-1],
    exp.Trim: _trimmed,
    exp.Length: lambda text: len(_text(text)),
    exp.StrPosition: lambda text, part: _text(text).find(part) + 1,
    exp.RegexpReplace: _replace_matches,
    exp.RegexpExtract: _extract_match,
    exp.RegexpLike: lambda text, pattern: bool(_compiled(pattern).search(_short(text))),
    exp.MD5: lambda text: hashlib.md5(_text(text).encode(), usedforsecurity=False).hexdigest(),
    exp.Nullif: lambda left, right: None if _text(left) == _text(right) else left,
    exp.TsOrDsToDate: lambda value: _moment(value)[:10],
    exp.Year: lambda value: int(_moment(value)[:4]),
    exp.Month: lambda value: int(_moment(value)[5:7]),
    "make_date": lambda year, month, day: f"{int(year):04}-{int(month):02}-{int(day):02}",
    exp.Round: _rounded(ROUND_HALF_UP),
    exp.Floor: _rounded(ROUND_FLOOR),
    exp.Ceil: _rounded(ROUND_CEILING),
    exp.Add: _arithmetic(operator.add),
    exp.Sub: _arithmetic(operator.sub),
    exp.Mul: _arithmetic(operator.mul),
    exp.Div: _arithmetic(lambda left, right: round(left / right, 6)),
    exp.IntDiv: _arithmetic(operator.floordiv),  # as Decimal has it, towards zero
    exp.Mod: _arithmetic(operator.mod),
    exp.Greatest: lambda *numbers: max(+each for each in numbers),
    exp.Least: lambda *numbers: min(+each for each in numbers),
}
