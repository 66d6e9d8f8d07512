"""The guarantees that docs/guarantees.md lists, each under the name that it has there."""

from itertools import product

from generators import (
    GRANTS,
    PRINCIPALS,
    QUESTIONS,
    TABLES,
    TAGS,
    VIEWS,
    WORLD,
    contexts,
    engine_after,
    principals,
    questions,
    scripts,
    statements_like,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import policycore

grants = st.lists(statements_like(GRANTS), min_size=1, max_size=8)
DATA = [*product(["SELECT", "MODIFY", "INSERT", "CLONE"], TABLES + VIEWS[:2])]
DATA += [("READ VOLUME", "c.s.files"), ("EXECUTE", "c.s.hide"), ("READ FILES", "s3://b/raw/t/x")]


def allowed(engine, context, asked=QUESTIONS, who=PRINCIPALS):
    requests = [(principal, *question) for principal, question in product(who, asked)]
    decisions = engine.check_many(requests, **context)
    return {request for request, each in zip(requests, decisions, strict=True) if each.allowed}


@settings(max_examples=40)
@given(scripts, contexts.filter(lambda context: context["compute"] != "no_isolation"))
def test_deny_by_default(script, context):
    """A newcomer gets nothing, but for what is given to everyone."""
    engine = engine_after([each for each in script if "account users" not in each])
    engine.execute("CREATE USER newcomer")
    asked = [question for question in QUESTIONS if question[1] != "dev.default"]
    assert not allowed(engine, context, asked, ["newcomer", "stranger"])


@settings(max_examples=40)
@given(scripts, grants, contexts)
def test_a_grant_never_removes_access(script, more, context):
    before = engine_after(script)
    assert allowed(before, context) <= allowed(engine_after(more, before), context)


@settings(max_examples=40)
@given(scripts, grants, st.sampled_from([None, "dev"]))
def test_no_grant_overrides_a_binding(script, more, workspace):
    isolate = ["BIND CATALOG c TO WORKSPACE bi", "UNBIND CATALOG c FROM WORKSPACE dev"]
    engine = engine_after([*script, *isolate, *more, "GRANT ALL PRIVILEGES ON CATALOG c TO team"])
    inside = [question for question in QUESTIONS + DATA if question[1].startswith("c.")]
    assert not allowed(engine, {"workspace": workspace}, inside)


@settings(max_examples=40)
@given(scripts, principals, contexts)
def test_browse_never_gives_data(script, who, context):
    before = engine_after(script)
    browse = [f"GRANT BROWSE ON CATALOG {catalog} TO `{who}`" for catalog in ("c", "far")]
    assert allowed(engine_after(browse, before), context, DATA) == allowed(before, context, DATA)


@settings(max_examples=40)
@given(
    scripts, grants.flatmap(lambda some: st.tuples(st.just(some), st.permutations(some))), contexts
)
def test_grants_commute(script, orders, context):
    start = engine_after(script)
    one, other = (allowed(engine_after(order, start), context) for order in orders)
    assert one == other


@settings(max_examples=40)
@given(scripts, st.lists(statements_like(TAGS), min_size=1, max_size=4), contexts)
def test_a_tag_never_grants_data(script, tags, context):
    """Whoever reads a table after a tag is set could read it with no policy at all."""
    tagged = engine_after(script + tags)
    without_policies = engine_after([each for each in script if " POLICY " not in each])
    assert allowed(tagged, context, DATA) <= allowed(without_policies, context, DATA)


@settings(max_examples=25)
@given(scripts, st.lists(st.tuples(principals, questions, contexts), min_size=15, max_size=15))
def test_both_evaluators_agree(script, requests):
    compiled = engine_after(script)
    reference = engine_after(script, policycore.loads(WORLD, evaluator="pydatalog"))
    for who, question, context in requests:
        assert compiled.check(who, *question, **context) == reference.check(
            who, *question, **context
        )
    who, question, context = requests[0]
    assert compiled.who_can(*question, **context) == reference.who_can(*question, **context)
    assert compiled.what_can(who, "SELECT", **context) == reference.what_can(
        who, "SELECT", **context
    )
