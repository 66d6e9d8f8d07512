"""Tags, and governed tags with their allowed values."""

import re

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language.conditions import TagTest
from policycore.metastore.effects.column_lists import find_column
from policycore.metastore.names import refuse_twin
from policycore.metastore.session import Session
from policycore.metastore.values import decode_condition
from policycore.unknowns import could_be, how_to_give, unknowns_in

SYSTEM_PREFIXES = ("system.", "class.", "sap.", "ai.")  # governed without being created
_MOST_TAGS = 50
_LONGEST = 256
_NOT_IN_KEYS = re.compile(r"[.,\-=/:]")
_NOT_IN_ALLOWED_VALUES = re.compile(r"[*./<>%&?\\=]")


def set_tags(session: Session, statement: s.SetTags) -> None:
    relation, holder = _holder(session, statement)
    for key, value in statement.tags:
        check_key(key)
        _check_text(value)
        _require_assign(session, key)
        if unknowns_in(value) and session.settings.keeps_unknowns:
            session.unknown_tags[key] = value
            for policy, _ in session.store.match("policy_tag", None, f"GOVERNED TAG {key}"):
                check_tested(session, policy)
        else:
            check_allowed(session, key, value)
        if not statement.overwrite and session.store.value(relation, (*holder, key)) is not None:
            raise Refusal(f"the tag {key} is already set", "UNSET it first, or use SET TAGS.")
        session.add(relation, *holder, key, value)
    if len(session.store.match(relation, *holder, None, None)) > _MOST_TAGS:
        raise Refusal(f"an object or column may carry {_MOST_TAGS} tags")


def unset_tags(session: Session, statement: s.UnsetTags) -> None:
    relation, holder = _holder(session, statement)
    for key in statement.keys:
        _require_assign(session, key)
        was_set = session.store.remove_all(relation, *holder, key, None)
        if not (was_set or statement.if_exists or session.is_assumed(holder[0])):
            raise Refusal(f"the tag {key} is not set")


def set_tag_values(session: Session, statement: s.SetTagValues) -> None:
    tag = session.target(statement.target, "ALTER")
    session.expect(tag, "GOVERNED TAG", "has no allowed values")
    allow_values(session, tag, statement.values)


def allow_values(session: Session, tag: str, values: tuple[str, ...]) -> None:
    """A tag that lists no values allows none. An assumed tag has no list, and allows any."""
    session.store.remove_all("allowed_value", tag, None)
    for value in values or ("",):
        _check_text(value)
        if bad := _NOT_IN_ALLOWED_VALUES.search(value):
            raise Refusal(f"the value of a governed tag cannot hold {bad[0]}")
        session.add("allowed_value", tag, value)


def check_key(key: str) -> None:
    _check_text(key)
    if not key or (_NOT_IN_KEYS.search(key) and not key.startswith(SYSTEM_PREFIXES)):
        raise Refusal(f"{key!r} is not a valid tag key", "A key holds none of . , - = / :")


def check_allowed(session: Session, key: str, value: str) -> None:
    tag = f"GOVERNED TAG {key}"
    if not (key + value).isascii():
        _refuse_twins(session, key, value)
    if value and not session.store.has("allowed_value", tag, value):
        allowed = sorted(each for _, each in session.store.match("allowed_value", tag, None))
        if allowed:
            advice = f"It allows {', '.join(allowed[:20]) or 'no value'}."
            raise Refusal(f"the governed tag {key} does not allow the value {value!r}", advice)


def tests_of(session: Session, policy: str) -> list[TagTest]:
    rows = (
        r
        for each in ("policy_when", "policy_match")
        for r in session.store.with_value(each, 0, policy)
    )
    return [test for row in rows for term in decode_condition(row[-1]) for test in term]


def check_tested(session: Session, policy: str) -> None:
    """Refuses a policy that tests a tag for a value, if that tag was set to an unknown one."""
    for test in tests_of(session, policy) if session.unknown_tags else ():
        value = session.unknown_tags.get(test.key)
        if value and test.value is not None and could_be(value, test.value):
            message = f"a policy tests the tag {test.key}, whose value {value} is not known"
            advice = f"Give it one, with {how_to_give(unknowns_in(value)[0])}."
            raise Refusal(message, advice, "unsupported")


def _refuse_twins(session: Session, key: str, value: str) -> None:
    """Refuses a key or value that differs from a known one only in its Unicode form."""
    tag, met = f"GOVERNED TAG {key}", session.accented_tags
    refuse_twin(tag, lambda each: session.kind_of(each) or (each, "") in met, f"the tag {key}")
    refuse_twin(
        value,
        lambda each: session.store.has("allowed_value", tag, each) or (tag, each) in met,
        f"the value {value}",
    )
    met.update([(tag, ""), (tag, value)])


def find_system_tag(session: Session, key: str) -> None:
    tag = f"GOVERNED TAG {key}"
    if key.startswith(SYSTEM_PREFIXES) and not session.kind_of(tag):
        session.place(tag, "GOVERNED TAG")


def _require_assign(session: Session, key: str) -> None:
    find_system_tag(session, key)
    needed = session.evaluator.answers("needed_to_tag", f"GOVERNED TAG {key}", None, None)
    for action, tag in needed:
        session.require(action, tag)


def _holder(session: Session, statement: s.SetTags | s.UnsetTags) -> tuple[str, tuple[str, ...]]:
    securable = session.target(statement.target, "APPLY TAG", isinstance(statement, s.SetTags))
    if statement.column is None:
        session.expect(securable, "taggable", "takes no tags")
        return "tag", (securable,)
    session.expect(securable, "relation", "has no columns that take tags")
    return "column_tag", (securable, find_column(session, securable, statement.column))


def _check_text(text: str) -> None:
    if len(text) > _LONGEST or text != text.strip():
        advice = f"It has up to {_LONGEST} characters, with no blank at either end."
        raise Refusal(f"{text[:60]!r} cannot be a tag's key or value", advice)
