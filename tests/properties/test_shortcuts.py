"""The shortcuts of rules/tuning are in force, and change no answer."""

from dataclasses import replace
from itertools import product

from generators import COMPUTE, QUESTIONS, WORKSPACES, engine_after, scripts
from hypothesis import example, given, settings

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.shortcuts import fingerprint, with_shortcuts
from policycore.datalog.store import Store
from policycore.metastore.model import program

PLAIN = replace(program(), shortcuts_fit="")
ACTIONS = sorted({action for action, _ in QUESTIONS} | {"INSERT OVERWRITE"})
MASK = "CREATE POLICY {} ON CATALOG c COLUMN MASK {} TO team FOR TABLES MATCH COLUMNS {} AS x"
MASK += " ON COLUMN x"
TAGGED = "ALTER TABLE c.s.t ALTER COLUMN email SET TAGS ('pii' = 'email')"
ON_PII = MASK.format("p", "c.s.hide", "has_tag('pii')")


def test_the_shortcuts_fit_the_rules():
    new = fingerprint(program())
    advice = f"The rules changed. Put `#: shortcuts fit: {new}` in rules/tuning/shortcuts.dl."
    assert program().shortcuts_fit == new, advice


def test_each_shortcut_stands_beside_a_condition_that_exists():
    assert with_shortcuts(PLAIN) == PLAIN.predicates
    for name, predicate in with_shortcuts(program()).items():
        for shortcut in predicate.shortcuts:
            assert any(shortcut.condition in rule.body for rule in predicate.rules), name


def answers(rules, facts):
    store = Store(rules)
    for relation in facts.layout:
        for row, origin in facts.origins(relation).items():
            store.add(relation, row, origin)
    ask = CompiledEvaluator(store).ask
    principals, securables = (sorted(facts.origins(each)) for each in ("principal", "kind"))
    found = {("receives", *row) for row in ask("receives", None, "SELECT", None)}
    for (who, _), (securable, _) in product(principals, securables):
        found.update(ask("protection", who, "SELECT", securable, None, None))
    for workspace, compute in product([each or "" for each in WORKSPACES], set(COMPUTE)):
        found.update(ask("may_reach", None, "READ FILES", "s3://b/raw/t", workspace, compute))
        for action in ACTIONS:
            found.update(ask("may", None, action, None, workspace, compute))
    return found


@settings(max_examples=25)
@given(scripts)
@example([TAGGED, ON_PII, MASK.format("q", "c.s.guard", "has_tag_value('pii', 'email')")])
@example([TAGGED, ON_PII, "DROP FUNCTION c.s.hide"])
@example([ON_PII, "DROP GOVERNED TAG pii"])
@example(["CREATE TABLE c.s.unlisted", MASK.format("p", "c.s.hide", "NOT has_tag('tier')")])
def test_the_shortcuts_change_no_answer(script):
    with engine_after(script).estate() as estate:
        plain = answers(PLAIN, estate.store)
        assert plain and answers(program(), estate.store) == plain
