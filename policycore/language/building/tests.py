"""TEST and ASSERT."""

from typing import Any

from policycore.errors import Refusal
from policycore.language import assertions as a
from policycore.language.building.common import mistake, single
from policycore.language.statements import Ref, Statement
from policycore.language.tokens import Token

_SIGHTS = ("MASKED", "CLEAR", "FILTERED", "UNFILTERED")
_Qualifiers = dict[str, list[Any]]  # by first word; WORKSPACE for IN WORKSPACE


class TestRules:
    def begin_test(self, items: list[Token]) -> a.BeginTest:
        return a.BeginTest(items[0].string())

    def assert_fails(self, items: list[Statement]) -> a.AssertFails:
        return a.AssertFails(items[0])

    def missing(self, items: list[Any]) -> tuple[str, Ref]:
        return items[0].text, items[1]

    def party(self, tokens: list[Token]) -> list[Token]:
        return tokens

    def parties(self, items: list[list[Token]]) -> tuple[list[Token], ...]:
        return tuple(items)

    def column_target(self, items: list[Token]) -> Ref:
        return Ref("COLUMN", items[0].name())

    def assert_access(self, items: list[Any]) -> a.AssertAccess:
        subject, verb, action, target, *rest = items
        qualifiers = _by_keyword(rest)
        assertion = a.AssertAccess(
            *_claim(subject, target, qualifiers),
            action.text,
            "CANNOT" not in verb,
            "OBTAIN" in verb,
        )
        if not assertion.allowed and assertion.subject.form in ("only", "nobody"):
            raise mistake(subject[0], f"write {subject[0].word} with CAN, not CANNOT")
        if assertion.is_of_columns and not (assertion.obtain and action.text == "SELECT"):
            advice = "Write SEES ... CLEAR, or OBTAIN SELECT."
            raise mistake(action, "privileges are held on tables, not on columns", advice)
        if assertion.is_single and not assertion.allowed:
            assertion.because_unknown = qualifiers.pop("BECAUSE", None) is not None
            if missing := qualifiers.pop("MISSING", None):
                assertion.missing = tuple(each for each in missing if isinstance(each, tuple))
        _refuse_leftovers(qualifiers)
        return assertion

    def assert_sees(self, items: list[Any]) -> a.AssertSees:
        subject, target, *rest = items
        qualifiers = _by_keyword(rest)
        claim = _claim(subject, target, qualifiers)
        word = next((word for word in _SIGHTS if word in qualifiers), None)
        if word is None:
            raise Refusal(f"SEES ends with one of {', '.join(_SIGHTS)}", kind="syntax")
        by = qualifiers.pop(word)[2:]
        _refuse_leftovers(qualifiers)
        assertion = a.AssertSees(
            *claim, word.lower(), Ref("FUNCTION", by[0].name()) if by else None
        )
        if by and assertion.forbids:
            raise mistake(by[0], f"BY does not fit {subject[0].word}")
        _check_seen(assertion)
        return assertion


def _check_seen(assertion: a.AssertSees) -> None:
    target = assertion.target
    if isinstance(target, str):
        raise Refusal("SEES takes a table or a column, not a path", kind="syntax")
    if target.kind and (target.kind == "COLUMN") != assertion.is_of_columns:
        message = "a column is MASKED or CLEAR, and a table is FILTERED or UNFILTERED"
        raise Refusal(message, kind="syntax")


def _by_keyword(qualifiers: list[list[Any]]) -> _Qualifiers:
    found: _Qualifiers = {}
    for parts in qualifiers:
        keyword = "WORKSPACE" if parts[0].word == "IN" and len(parts) == 3 else parts[0].word
        if found.setdefault(keyword, parts) is not parts:
            raise mistake(parts[0], f"{keyword} is given twice")
    return found


def _claim(
    subject: list[Any], target: Ref | Token, qualifiers: _Qualifiers
) -> tuple[a.Subject, Ref | a.Selector | str, str | None, str]:
    def last_name(keyword: str) -> str | None:
        return single(qualifiers.pop(keyword)[-1]) if keyword in qualifiers else None

    resource: Ref | a.Selector | str
    if isinstance(target, Ref):
        resource = target
    elif target.type == "STRING":
        resource = target.string()
    else:
        within = qualifiers.pop("IN")[-1].name() if "IN" in qualifiers else ()
        resource = a.Selector(target.text, within, *qualifiers.pop("TAGGED", [()])[-1])
    is_nowhere = "WORKSPACE" in qualifiers and qualifiers["WORKSPACE"][1].word == "NO"
    workspace = last_name("WORKSPACE")
    compute = last_name("USING") or "serverless"
    return _subject(subject), resource, "" if is_nowhere else workspace, compute


def _subject(parts: list[Any]) -> a.Subject:
    first, last = parts[0], parts[-1]
    if first.type in ("NAME", "RECIPIENT"):
        return a.Subject("principal" if first is last else "recipient", (single(last),))
    group = single(parts[2]) if len(parts) > 2 and parts[1].type == "IN" else None
    listed = last if isinstance(last, tuple) else ()
    principals = tuple(single(party[0]) for party in listed if len(party) == 1)
    recipients = tuple(single(party[1]) for party in listed if len(party) == 2)
    return a.Subject(first.word.lower(), principals, group, recipients)


def _refuse_leftovers(qualifiers: _Qualifiers) -> None:
    for keyword, parts in qualifiers.items():
        raise mistake(parts[0], f"{keyword} does not fit this kind of assertion")
