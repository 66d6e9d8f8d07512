"""Damaged statements and questions give errors of ours, and a failed statement changes nothing."""

import re
from contextlib import suppress

from generators import PRINCIPALS, QUESTIONS, WORLD, engine_after, statements
from hypothesis import example, given, settings
from hypothesis import strategies as st

import policycore

_TOKEN = re.compile(r"'[^']*'|`[^`]*`|[\w.]+|\S")
JUNK = ["``", "''", "${x}", "{y}", ":x", "IDENTIFIER(:x)", "$$", "<", "-", "1.5", "é", "`a\0b`"]
JUNK += ["`\ud800`", "'\ud800'", "'\\ud800'", "`a b`", "a.b.c.d", "METASTORE", "FUNCTION c.s.few"]
tokens = st.sampled_from([*JUNK * 3, *sorted(set(_TOKEN.findall(WORLD)))])


@st.composite
def damaged(draw):
    words = _TOKEN.findall(draw(statements | st.sampled_from(WORLD.split(";")[:-1])))
    for _ in range(draw(st.integers(1, 2))):
        place = draw(st.integers(0, len(words)))
        words[place : place + draw(st.integers(0, 1))] = draw(st.lists(tokens, max_size=1))
    return " ".join(words)


@settings(max_examples=600)
@given(damaged(), st.sampled_from([{}, {"principal": "bo"}]))
@example("CREATE TABLE c.s.new (`\ud800` INT)", {})
@example("CREATE VIEW c.s.new AS SELECT '\ud800'", {})
def test_a_damaged_statement_is_applied_or_refused_whole(statement, options):
    before = engine_after([])
    engine = before.fork()
    try:
        engine.execute(statement, parameters={"x": "c.s.t"}, **options)
    except policycore.LoadError as error:
        assert all(each.line >= 1 and each.message for each in error.problems)
        assert str(error).encode()
        assert not policycore.diff(before, engine)


@settings(max_examples=300)
@given(
    st.sampled_from(PRINCIPALS) | tokens, st.sampled_from([each[0] for each in QUESTIONS]), tokens
)
@example("ana", "UNDROP", "FUNCTION c.s.few")
@example("\ud800", "SELECT", "c.s.t")
def test_a_damaged_question_is_answered_or_refused(principal, action, resource):
    engine = engine_after([])
    with suppress(policycore.RequestError):
        why = engine.explain(principal, action, resource)
        assert why.to_json()
        with suppress(policycore.PermissionDenied):
            assert engine.require(principal, action, resource) == why.decision
