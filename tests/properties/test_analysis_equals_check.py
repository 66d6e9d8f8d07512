"""Explanations, listings and diffs agree with brute force over `check`."""

from itertools import product

from generators import (
    PRINCIPALS,
    QUESTIONS,
    TABLES,
    VIEWS,
    WORKSPACES,
    WORLD,
    contexts,
    engine_after,
    known,
    principals,
    questions,
    scripts,
    statements,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import policycore
from policycore.analysis.diff.comparison import compared_actions
from policycore.analysis.diff.contents import Contents

GLOBEX = policycore.Recipient("globex")


@settings(max_examples=60)
@given(scripts, st.lists(st.tuples(principals, questions, contexts), min_size=12, max_size=12))
def test_explain_agrees_with_check_and_its_fix_is_minimal(script, requests):
    engine = engine_after(script)
    for who, question, context in requests:
        why = engine.explain(who, *question, **context)
        assert why.decision == engine.check(who, *question, **context)
        assert bool(why.reasons) != why.allowed
        assert "no rule allows" not in str(why)
        assert why.to_json()

        def is_allowed_after(fix, who=who, question=question, context=context):
            fork = engine.fork()
            fork.execute("\n".join(fix))
            return fork.check(who, *question, **context).allowed

        assert not why.fix or is_allowed_after(why.fix)
        for left_out in why.fix:
            assert not is_allowed_after([each for each in why.fix if each != left_out])
        for offer in why.groups:
            assert is_allowed_after([offer.statement])
        for statement, runners in why.remedies:
            for runner in runners:
                assert any(may_run(engine, statement, runner, each) for each in WORKSPACES)


def may_run(engine, statement, principal, workspace):
    try:
        engine.fork().execute(statement, principal=principal, workspace=workspace)
    except policycore.PermissionDenied:
        return False
    return True


@settings(max_examples=60)
@given(scripts, contexts)
def test_who_can_equals_brute_force(script, context):
    engine = engine_after(script)
    everyone = [*known(engine, "principal"), GLOBEX]
    for question in QUESTIONS:
        expected = [
            who
            for who in everyone
            if any(engine.check(who, *question, **each).allowed for each in covered(context))
        ]
        assert answer_to(engine.who_can, *question, **context) == sorted(expected)


def covered(context):
    """A listing with no workspace covers them all."""
    places = [None, "bi", "dev"] if context["workspace"] is None else [context["workspace"]]
    return [context | {"workspace": each} for each in places]


def answer_to(listing, *question, **context):
    """Nobody is allowed on what does not exist, and a listing refuses to say so."""
    try:
        return listing(*question, **context)
    except policycore.RequestError:
        return []


@settings(max_examples=60)
@given(scripts, st.sampled_from([*PRINCIPALS, GLOBEX]), contexts)
def test_what_can_equals_brute_force(script, who, context):
    engine = engine_after(script)
    for action in {action for action, _ in QUESTIONS}:
        listed = engine.what_can(who, action, **context)
        allowed = [
            s for s in known(engine, "kind") if is_allowed_on(engine, who, action, s, context)
        ]
        assert len(listed) == len(allowed), (action, listed, allowed)
        assert all(engine.check(who, action, name, **context).allowed for name in listed)


def is_allowed_on(engine, who, action, securable, context):
    with engine.estate() as estate:
        if isinstance(who, policycore.Recipient):
            return estate.evaluator.holds("receives", str(who), action, securable)
        place = context["workspace"] or "", context["compute"]
        return estate.evaluator.holds("may", who, action, securable, *place)


@settings(max_examples=40)
@given(scripts, contexts)
def test_who_sees_equals_brute_force(script, context):
    engine = engine_after(script)
    everyone = [*known(engine, "principal"), GLOBEX]
    for column in (f"{table}.email" for table in TABLES + VIEWS):
        exposed = {
            who
            for who, each in product(everyone, covered(context))
            if answer_to(engine.sees, who, column, **each) in ("clear", "depends")
        }
        found = set(answer_to(engine.who_sees, column, **context))
        # A column that feeds nothing is seen only where it stands.
        assert found == exposed if column.startswith(VIEWS[-1]) else found >= exposed


@settings(max_examples=20)
@given(scripts, st.lists(statements, min_size=1, max_size=4), st.booleans())
def test_diff_equals_brute_force(script, change, is_fork):
    before = engine_after(script)
    start = before if is_fork else engine_after(script, policycore.loads(WORLD))
    after = engine_after(change, start)
    result = policycore.diff(before, after)
    reported = {
        (each.direction, access, workspace, *pair)
        for each in result.changes
        for access, pair in product(each.access, each.pairs())
        for workspace in each.workspaces or ["", "bi", "dev"]
        if pair[0] != GLOBEX and not (each.condition or each.is_unlisted)
    }
    old, new = everything(before), everything(after)
    expected = {("gain", *row) for row in new - old} | {("loss", *row) for row in old - new}
    with before.estate() as was, after.fork().estate() as now:
        contents = Contents([was, now])
        for row in old | new:
            action, workspace, who, name = row
            held = ({action} if row in each else set() for each in (old, new))
            for direction, found in contents.shifts(who, name, workspace, *held):
                expected |= {(direction, each, workspace, who, name) for each in found}
    assert reported == expected
    assert all(each.causes for each in result.changes), str(result)


def everything(engine):
    """Each allowed (action, workspace, principal, securable)."""
    with engine.estate() as estate:
        return {
            (action, workspace or "", who, name)
            for who, name, workspace in product(
                known(engine, "principal"), known(engine, "kind"), WORKSPACES
            )
            for action in compared_actions(estate.kind_of(name))
            if engine.check(who, action, name, workspace=workspace).allowed
        }
