"""Terraform's functions, grouped by what they make of unknown arguments.

A function that is not listed, such as `uuid` or `cidrsubnet`, gives an unknown value.
"""

import base64
import csv
import hashlib
import io
import math
import posixpath
import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, product
from typing import Any
from urllib.parse import quote_plus

import orjson

from policycore import limits, unknowns
from policycore.errors import Refusal
from policycore.sources.records import parse_json
from policycore.sources.terraform.hcl import texts
from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.choices import either
from policycore.sources.terraform.hcl.values import dict_of, list_of, number_of, text_of
from policycore.sources.terraform.hcl.values import whole_number_of as whole

Function = Callable[..., Any]

_YAML_TRUTHS = dict.fromkeys(("y", "yes", "true", "on"), True)
_YAML_TRUTHS |= dict.fromkeys(("n", "no", "false", "off"), False)


def call(name: str, arguments: list[Any], others: Mapping[str, Function] | None = None) -> Any:
    try:
        return _call(name, arguments, others or {})
    except (TypeError, ValueError, LookupError, ArithmeticError, csv.Error):
        raise v.Fault(f"{name}() cannot take these arguments") from None


def _call(name: str, arguments: list[Any], others: Mapping[str, Function]) -> Any:
    if function := _KNOWING.get(name):
        return function(*arguments)
    if name in _GATHERING:
        return _gather(name, arguments)
    if function := _CARRYING.get(name):
        is_open = any(isinstance(each, v.Unresolved) for each in arguments)
        return v.derived(name, *arguments) if is_open else function(*arguments)
    if name in _PIECEWISE and arguments and isinstance(arguments[0], str):
        return _piecewise(name, *arguments)
    function = _PIECEWISE.get(name) or _STRICT.get(name) or others.get(name)
    if function is None or v.unknown_in(arguments):
        return v.derived(name.rpartition(":")[2], *arguments)
    return function(*arguments)


def _gather(name: str, arguments: list[Any]) -> Any:
    """Apply a function to collections. If one is unknown, keep its known elements as a sample."""
    function, shape = _GATHERING[name]
    if not any(isinstance(each, v.Unresolved) for each in arguments):
        return function(*arguments)
    samples = [v.sample_of(e, shape) if isinstance(e, v.Unresolved) else e for e in arguments]
    if name.startswith("to"):  # a conversion leaves the elements as they are
        return v.Unresolved(arguments[0].name, function(*samples), arguments[0].is_doubtful)
    return v.derived(name, *arguments, sample=function(*samples))


def _piecewise(name: str, text: str, *rest: Any) -> Any:
    """`lower("Sales_<var.env>")` is still known to start with `sales_`."""
    function, names = _PIECEWISE[name], unknowns.unknowns_in(text)
    if v.unknown_in(list(rest)) or (names and rest and len(text_of(rest[0])) != 1):
        return v.derived(name, text, *rest)
    first, *pieces = [function(each, *rest) for each in unknowns.known_pieces(text)]
    changed = [v.derived(name, v.Unresolved(each), *rest).name for each in names]
    return v.checked_text([first, *chain(*zip(changed, pieces, strict=True))])


def _bounded(count: int) -> None:
    if count > limits.TERRAFORM_VALUES:
        raise v.too_large()


def _concat(*lists: Any) -> list[Any]:
    _bounded(sum(len(list_of(each)) for each in lists))
    return [*chain(*lists)]


def _merge(*maps: Any) -> Any:
    merged: dict[str, Any] = {}
    for each in maps:
        if isinstance(each, v.Lazy) and each.keys is None:
            return v.derived("merge", *maps)
        merged.update({} if each is None else dict_of(each))
    return merged


def _merge_in_part(*maps: Any) -> Any:
    """An unknown map may replace any value that comes before it."""
    if not any(isinstance(each, v.Unresolved) for each in maps):
        return _merge(*maps)
    merged: dict[str, Any] = {}
    for each in maps:
        later = v.sample_of(each) if isinstance(each, v.Unresolved) else _merge(each)
        if isinstance(later, v.Unresolved):
            return v.derived("merge", *maps)
        if isinstance(each, v.Unresolved):
            is_open = any(map(v.unknown_in, dict_of(later)))
            later = later | {
                key: either("merge", each, value, later.get(key, v.part_of(each, key)))
                for key, value in merged.items()
                if (is_open and "<" not in key) or (each.is_doubtful and key in later)
            }
        merged.update(later)
    return v.derived("merge", *maps, sample=merged)


def _flatten(nested: Any) -> Any:
    v.size_of(nested)  # refuses one that is too large
    flat: list[Any] = []
    opened: list[v.Unresolved] = []
    pending = [nested if isinstance(nested, v.Unresolved) else list_of(nested)]
    while pending:
        each = pending.pop()
        if isinstance(each, v.Unresolved) and (each is nested or isinstance(each.sample, list)):
            opened.append(each)
            each = list_of(v.sample_of(each, list))
        if isinstance(each, list):
            pending += reversed(each)
        else:
            flat.append(each)
        _bounded(len(flat) + len(opened))
    return v.derived("flatten", *opened, flat, sample=flat) if opened else flat


def _length(value: Any) -> Any:
    if isinstance(value, v.Unresolved):
        return v.derived("length", value, sample=len(v.sample_of(value)))
    if isinstance(value, str):
        return v.derived("length", value) if v.unknown_in(value) else len(value)
    return len(value if isinstance(value, list) else dict_of(value))


def _contains(values: Any, wanted: Any) -> Any:
    if isinstance(values, v.Unresolved):
        return v.derived("contains", values, wanted)
    if isinstance(wanted, str) and wanted in list_of(values):
        return True
    found = {v.equal(each, wanted) for each in list_of(values)}
    return True in found or (None in found and v.derived("contains", values, wanted))


def _position(values: Any, wanted: Any) -> int:
    return [*map(v.fingerprint, list_of(values))].index(v.fingerprint(wanted))


def _first(name: str, empty: Any, *candidates: Any) -> Any:
    """`coalesce` and `coalescelist`. An unknown value may be empty, and so give way."""
    left = [each for each in candidates if each is not None and each != empty]
    is_open = isinstance(left[0], v.Unresolved) and len(left) > 1
    return either(name, left[0], *left) if is_open else left[0]


def _element(values: Any, position: Any) -> Any:
    if isinstance(values, v.Unresolved) and "[*]" in text_of(position):
        (only,) = v.sample_of(values, list)
        return only
    if isinstance(values, v.Unresolved) or v.unknown_in(position):
        return v.derived("element", values, position)
    return list_of(values)[whole(position) % len(values)]


def _one(values: Any) -> Any:
    if isinstance(values, v.Unresolved):
        return v.derived("one", values)
    (only,) = list_of(values) or [None]
    return only


def _slice(values: Any, start: Any, end: Any) -> list[Any]:
    if not 0 <= whole(start) <= whole(end) <= len(list_of(values)):
        raise IndexError
    return list_of(values)[whole(start) : whole(end)]


def _setproduct(*sets: Any) -> list[Any]:
    _bounded(math.prod(len(list_of(each)) for each in sets))
    rows = [list(row) for row in product(*sets)]
    return v.set_of(rows) if any(isinstance(each, v.Set) for each in sets) else rows


def _subset(keeps_shared: bool, first: Any, *others: Any) -> v.Set:
    marks = [{*map(v.fingerprint, v.set_of(list_of(each)))} for each in others]
    return v.Set(
        each
        for each in v.set_of(list_of(first))
        if all((v.fingerprint(each) in other) == keeps_shared for other in marks)
    )


def _transpose(lists: Any) -> dict[str, list[str]]:
    turned: dict[str, list[str]] = {}
    for key, values in v.pairs_of(dict_of(lists)):
        for each in list_of(values):
            turned.setdefault(text_of(each), []).append(key)
    return turned


def _zipmap(keys: Any, values: Any) -> dict[str, Any]:
    return dict(zip(map(text_of, list_of(keys)), list_of(values), strict=True))


def _range(*bounds: Any) -> list[Any]:
    start, end, *step = map(number_of, (0, *bounds) if len(bounds) == 1 else bounds)
    by = step[0] if step else 1 if end >= start else -1
    if not 0 <= (count := math.ceil((end - start) / by)) <= 1024:  # Terraform's own limit
        raise ValueError
    return [v.tidy(start + each * by) for each in range(count)]


def _chunks(values: Any, size: Any) -> list[Any]:
    step = whole(size) or len(values) or 1
    return [list_of(values)[at : at + step] for at in range(0, len(values), step)]


def _compact(values: Any) -> v.TypedList:
    return v.TypedList(text_of(each) for each in list_of(values) if each not in ("", None))


def _split(separator: str, text: str) -> v.TypedList:
    return v.TypedList(text.split(separator) if separator else text)


def _csv(text: str) -> list[dict[str, str]]:
    titles, *rows = filter(None, csv.reader(io.StringIO(text), strict=True))
    if len({*titles}) < len(titles):
        raise ValueError
    return [dict(zip(titles, row, strict=True)) for row in rows]


def _or_null(function: Function) -> Function:
    return lambda value: None if value is None else function(value)


def _decoded(parse: Callable[[str], Any], text: Any) -> Any:
    try:
        return parse(text_of(text))
    except Refusal as refusal:
        if refusal.kind != "syntax":
            raise
        raise v.Fault(refusal.message) from None


def _yaml(text: str) -> Any:
    from policycore.yaml_documents import parse_yaml  # YAML is slow to import

    return parse_yaml(text, "", typed=_yaml_scalar)


def _yaml_scalar(text: str) -> Any:
    """Terraform's own blend of YAML 1.1 and 1.2."""
    if text in (text.lower(), text.upper(), text.title()) and text.lower() in _YAML_TRUTHS:
        return _YAML_TRUTHS[text.lower()]
    if re.fullmatch("0x[0-9a-fA-F]+|0o[0-7]+", text):
        return int(text, 0)
    return number_of(text) if v.NUMBER.fullmatch(text) else text


def _json(value: Any) -> str:
    v.check_length(sum(len(each) for each in v.leaves(value) if isinstance(each, str)))
    text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    return re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _hash(algorithm: str, text: Any) -> str:
    return hashlib.new(algorithm, text_of(text).encode(), usedforsecurity=False).hexdigest()


def _of_text(function: Function) -> Function:
    return lambda *arguments: function(*map(text_of, arguments))


def _of_numbers(function: Function) -> Function:
    return lambda *arguments: v.tidy(function(*map(number_of, arguments)))


# These judge for themselves what is known.
_KNOWING: dict[str, Function] = {
    "length": _length,
    "contains": _contains,
    "flatten": _flatten,
    "merge": _merge_in_part,
    "element": _element,
    "one": _one,
    "coalesce": partial(_first, "coalesce", ""),
    "coalescelist": partial(_first, "coalescelist", []),
    "format": texts.format_,
    "tostring": _or_null(
        lambda value: value if isinstance(value, v.Unresolved) else text_of(value)
    ),
    "ephemeralasnull": lambda value: value,
}

# These give a collection of what their arguments hold. Each comes with the shape of an argument.
_GATHERING: dict[str, tuple[Function, type]] = {
    "toset": (_or_null(lambda values: v.set_of(list_of(values))), list),
    "tolist": (_or_null(lambda values: v.of_one_type(list_of(values))), list),
    "tomap": (_or_null(lambda values: v.map_of(dict_of(values))), dict),
    "concat": (_concat, list),
    "distinct": (lambda values: v.TypedList(v.distinct(v.of_one_type(list_of(values)))), list),
    "compact": (_compact, list),
    "sort": (lambda values: v.TypedList(sorted(map(text_of, list_of(values)))), list),
    "reverse": (lambda values: list_of(values)[::-1], list),
    "keys": (lambda values: sorted(dict_of(values)), dict),
    "values": (lambda values: [each for _, each in v.pairs_of(dict_of(values))], dict),
    "setunion": (lambda *sets: v.set_of(_concat(*sets)), list),
    "setproduct": (_setproduct, list),
}

# These move values about without looking into them, so unknown parts come through.
_CARRYING: dict[str, Function] = {
    "join": texts.join,
    "formatlist": texts.format_list,
    "slice": _slice,
    "chunklist": _chunks,
    "transpose": _transpose,
    "zipmap": _zipmap,
}

# These change each character by itself.
_PIECEWISE: dict[str, Function] = {
    "lower": _of_text(str.lower),
    "upper": _of_text(texts.upper),
    "replace": _of_text(texts.replace),
}

# These need every part of their arguments.
_STRICT: dict[str, Function] = {
    "title": _of_text(lambda text: re.sub(r"\b\w", lambda first: first[0].upper(), text)),
    "trimspace": _of_text(lambda text: text.strip()),
    "trim": _of_text(str.strip),
    "trimprefix": _of_text(str.removeprefix),
    "trimsuffix": _of_text(str.removesuffix),
    "chomp": _of_text(lambda text: text.rstrip("\r\n")),
    "startswith": _of_text(str.startswith),
    "endswith": _of_text(str.endswith),
    "strcontains": _of_text(str.__contains__),
    "strrev": _of_text(lambda text: text[::-1]),
    "split": _of_text(_split),
    "substr": texts.substring,
    "indent": lambda width, text: texts.replace(text, "\n", "\n" + " " * min(whole(width), 999)),
    "regex": _of_text(lambda pattern, text: texts.matches(pattern, text)[0]),
    "regexall": _of_text(texts.matches),
    "basename": _of_text(lambda path: posixpath.basename(path.rstrip("/")) or path[:1] or "."),
    "dirname": _of_text(lambda path: posixpath.normpath(posixpath.dirname(path))),
    "urlencode": _of_text(quote_plus),
    "base64encode": _of_text(lambda text: base64.b64encode(text.encode()).decode()),
    "base64decode": _of_text(lambda text: base64.b64decode(text, validate=True).decode()),
    "jsondecode": partial(_decoded, parse_json),
    "yamldecode": partial(_decoded, _yaml),
    "csvdecode": _of_text(_csv),
    "jsonencode": _json,
    **{name: partial(_hash, name) for name in ("md5", "sha1", "sha256", "sha512")},
    "tonumber": _or_null(number_of),
    "tobool": _or_null(v.truth_of),
    "abs": _of_numbers(abs),
    "ceil": _of_numbers(math.ceil),
    "floor": _of_numbers(math.floor),
    "pow": _of_numbers(math.pow),
    "signum": _of_numbers(lambda number: (number > 0) - (number < 0)),
    "max": _of_numbers(lambda *numbers: max(numbers)),
    "min": _of_numbers(lambda *numbers: min(numbers)),
    "sum": lambda values: v.tidy(sum(map(number_of, list_of(values) or [None]))),
    "parseint": lambda text, base: int(text_of(text), whole(base)),
    "range": _range,
    "alltrue": lambda values: all(e is not None and v.truth_of(e) for e in list_of(values)),
    "anytrue": lambda values: any(e is not None and v.truth_of(e) for e in list_of(values)),
    "index": _position,
    "matchkeys": lambda values, keys, wanted: [
        each for each, key in zip(values, keys, strict=True) if _contains(wanted, key)
    ],
    "setsubtract": partial(_subset, False),
    "setintersection": partial(_subset, True),
}
