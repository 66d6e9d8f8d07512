"""`mask`, which replaces each character by the one given for its kind."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import permutations

from policycore.translation import values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Value, fill, typed

_OTHER = "other"
_CLASSES = {"Lu": r"\p{Lu}", "Ll": r"\p{Ll}", "Nd": r"\p{Nd}", _OTHER: r"[^\p{Lu}\p{Ll}\p{Nd}]"}


@function(
    "mask(str: string, upper_char: const string = 'X', lower_char: const string = 'x',"
    " digit_char: const string = 'n', other_char: const string = NULL)"
)
def mask(_call: CallSite, **arguments: Value) -> Value:
    s, *given = arguments.values()
    signs = {
        kind: each.constant
        for kind, each in zip(_CLASSES, given, strict=True)
        if each.constant is not None
    }
    if any(len(each) != 1 for each in signs.values()):
        raise Mistake("each replacement of mask must be one character, or NULL")
    order = next((each for each in permutations(signs) if _keeps_its_work(each, signs)), None)
    if order is None:
        return _one_by_one(s, signs)
    for kind in order:
        sign = values.text(signs[kind].replace("\\", "\\\\"))
        s = fill(
            f"regexp_replace({{s}}, '{_CLASSES[kind]}', {{sign}}, 'g')", STRING, s=s, sign=sign
        )
    return values.worked_out(s)


def _keeps_its_work(order: Sequence[str], signs: Mapping[str, str]) -> bool:
    """Whether the kinds can be replaced in turn, with no step changing what an earlier one put."""
    for position, kind in enumerate(order):
        category = unicodedata.category(signs[kind])
        becomes = category if category in _CLASSES else _OTHER
        if becomes in order[position + 1 :] and signs[becomes] != signs[kind]:
            return False
    return True


def _one_by_one(s: Value, signs: Mapping[str, str]) -> Value:
    whens = " ".join(f"WHEN regexp_matches(_c, '{_CLASSES[k]}') THEN {{{k}}}" for k in signs)
    template = f"""array_to_string(
        list_transform(string_split({{s}}, ''), lambda _c: CASE {whens} ELSE _c END), '')"""
    return typed(template, STRING, s=s, **{kind: values.text(each) for kind, each in signs.items()})
