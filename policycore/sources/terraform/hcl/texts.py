"""Terraform's functions on text that Python has no equal of."""

import re
from itertools import count
from typing import Any

import orjson
import re2  # Terraform's own kind of regular expression, which never takes long

from policycore.sources.terraform.hcl import values as v
from policycore.unknowns import unknowns_in

_VERB = re.compile(r"%([-+# 0]*)(\d{0,4})(\.\d{1,3})?(?:\[(\d{1,4})\])?(.?)", re.DOTALL)
_GROUP = re.compile(r"\$(?:(\$)|\{(\w+)\}|(\w+))")


def join(separator: Any, *lists: Any) -> Any:
    texts = [v.text_of(each) for values in lists for each in v.list_of(values)]
    v.check_length(sum(map(len, texts)) + len(v.text_of(separator)) * len(texts))
    return v.text_of(separator).join(texts)


def format_(form: Any, *arguments: Any) -> Any:
    if isinstance(form, v.Unresolved) or "%" in "".join(unknowns_in(v.text_of(form))):
        return v.derived("format", form, *arguments)
    positions, length = count(), 0

    def filled(verb: re.Match[str]) -> str:
        nonlocal positions, length
        flags, width, precision, position, letter = verb.groups("")
        if letter == "%":
            return "%"
        positions = count(int(position) - 1) if position else positions
        text = _formatted(arguments[next(positions)], f"%{flags}{width}{precision}", letter)
        v.check_length(length := length + len(text))
        return text

    return _VERB.sub(filled, v.text_of(form))


def _formatted(value: Any, options: str, letter: str) -> str:
    if v.unknown_in(value):
        is_as_it_stands = options == "%" and letter in "svd" and not isinstance(value, list | dict)
        return v.text_of(value if is_as_it_stands else v.derived("format", value, options, letter))
    if letter == "q" or (letter == "v" and not isinstance(value, str | int | float)):
        shown = v.text_of(value) if letter == "q" else value
        return f"{options}s" % orjson.dumps(shown, option=orjson.OPT_SORT_KEYS).decode()
    if letter in ("s", "v", "t"):
        return f"{options}s" % v.text_of(v.truth_of(value) if letter == "t" else value)
    number = v.whole_number_of(value) if letter in "dxXo" else v.number_of(value)
    return f"{options}{letter}" % number


def format_list(form: Any, *arguments: Any) -> list[Any]:
    (length,) = {len(each) for each in arguments if isinstance(each, list)} or {1}
    return [
        format_(form, *(each[row] if isinstance(each, list) else each for each in arguments))
        for row in range(length)
    ]


def upper(text: str) -> str:
    """Each letter stays one letter: Python would write `ß` as `SS`."""
    return "".join(big if len(big := each.upper()) == 1 else each for each in text)


def substring(text: Any, offset: Any, length: Any) -> str:
    rest = v.text_of(text)[v.whole_number_of(offset) :]
    return rest if v.whole_number_of(length) < 0 else rest[: v.whole_number_of(length)]


def replace(text: str, old: str, new: str) -> str:
    if not (len(old) > 1 and old[0] == old[-1] == "/"):
        v.check_length(len(text) + text.count(old) * len(new))
        return text.replace(old, new)
    pattern, length = _compiled(old[1:-1]), len(text)

    def replacement(found: Any) -> str:
        nonlocal length
        groups = dict(enumerate([found[0], *found.groups()])) | found.groupdict()

        def group(reference: re.Match[str]) -> str:
            name = reference[2] or reference[3] or ""
            return reference[1] or groups.get(int(name) if name.isdecimal() else name) or ""

        v.check_length(length := length + len(new) + new.count("$") * len(found[0]))
        return _GROUP.sub(group, new)

    return str(pattern.sub(replacement, text))


def matches(pattern: str, text: str) -> list[Any]:
    """Each match is its text, or a list of its groups, or a map of its named groups."""
    compiled = _compiled(pattern)
    return [
        each.groupdict() if compiled.groupindex else [*each.groups()] or each[0]
        for each in compiled.finditer(text)
    ]


def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        raise v.Fault("a regular expression is not valid") from None
