"""`policycore import` prints SQL that loads back to the same decisions."""

import re
from pathlib import Path

import pytest

import policycore
from policycore.engine.execution import Run
from policycore.export.script import sections
from policycore.language.assertions import Assertion
from policycore.metastore.estate import Estate
from policycore.metastore.facts import Facts
from policycore.metastore.model import empty_store
from policycore.metastore.session import Settings
from policycore.testing import runner

ROOT = Path(__file__).parents[2]
SCENARIOS = sorted((ROOT / "tests" / "scenarios").glob("*.test.sql"))

# The rules that decide read these facts, and others that follow from them.
DECIDING = (
    *("kind", "granted", "denied", "owner", "orphaned", "member", "local_group", "workspace"),
    *("assigned", "restricted", "role_group", "account_admin", "isolated", "bound", "mounted"),
    *("bound_read_only", "external_access", "shared", "share_granted", "located", "credential"),
    *("managed_storage", "tag", "column_tag", "uses", "reads_path", "tests_caller", "invoker"),
    *("allowed_value", "feeds_generated", "display_name", "columns", "read_only_storage"),
    "comment",
)
_OF_A_PROTECTION = (
    *("calls", "passes", "policy_effect", "policy_for", "policy_to", "policy_except"),
    *("policy_when", "policy_match", "policy_masks", "policy_privilege"),
)


def printed(store):
    return "\n".join(line for _, lines in sections(Facts(store)) for line in lines)


def deciding_facts(store):
    """A protection's ID means nothing, so it is replaced by what it is on."""
    found = {(each, *row) for each in DECIDING for row in store.origins(each)}
    found |= {("principal", name) for name, _ in store.origins("principal")}
    places = {id_: place for *place, id_ in store.origins("attached")}
    places |= {
        id_: place for *place, id_ in store.origins("policy") if store.match("policy_to", id_, None)
    }
    for relation in _OF_A_PROTECTION:
        found |= {
            (relation, *places[id_], *row) for id_, *row in store.origins(relation) if id_ in places
        }
    # So does the number in the alias that is made up for a condition that has none.
    return {tuple(re.sub(r"^#\d$", "#", each) for each in row) for row in found}


def assert_loads_back(store, label=""):
    sql = printed(store)
    with policycore.loads(sql).estate() as again:
        assert deciding_facts(again.store) == deciding_facts(store), label


def scenario_estates(path):
    base = Estate(empty_store(), Settings({}))
    file = runner.Suite(path, base)
    set_up = Run(base, base.settings)
    set_up.apply(each for each in file.set_up.statements if not isinstance(each, Assertion))
    for case in file.cases:
        run = Run(estate := base.fork(), base.settings)
        run.session.continue_from(set_up.session)
        run.apply(each for each in case.statements if not isinstance(each, Assertion))
        yield case.name, estate


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.name)
def test_every_scenario_loads_back(path):
    for name, estate in scenario_estates(path):
        assert_loads_back(estate.store, name)


def test_the_output_is_the_same_whatever_the_order(folder, command):
    statements = ["GRANT SELECT ON a.b.c TO y;", "CREATE CATALOG a;", "GRANT MODIFY ON a.b.c TO y;"]
    one = command("import", folder.write("1.sql", "".join(statements)))
    assert one == command("import", folder.write("2.sql", "".join(reversed(statements))))
    assert "GRANT MODIFY, SELECT ON TABLE a.b.c TO y;" in one[1]


@pytest.mark.parametrize(
    "text", ["x`; GRANT MODIFY ON a.b.c TO `y", "${v}", "it's -- \\", "to", "null"]
)
def test_users_text_stays_text(folder, text):
    name = {"catalog_name": "a", "schema_name": "b"}
    mask = {"function_name": "a.b.f", "using_arguments": [{"constant": text}, {"column": text}]}
    columns = [{"name": text, "type_text": "int); DROP CATALOG a; --", "mask": mask}]
    view = {"name": "v", "table_type": "VIEW", "view_definition": "SELECT '${v}' AS c -- why"}
    tables = [
        name | {"name": "c", "table_type": "MANAGED", "owner": text, "columns": columns},
        name | view,
        name | {"name": "hidden", "table_type": "VIEW"},
    ]
    engine = folder.load({"t.json": {"tables": tables}})
    with engine.estate() as estate, policycore.loads(printed(estate.store)).estate() as again:
        changed = deciding_facts(again.store) ^ deciding_facts(estate.store)
    assert {row[:2] for row in changed} == {("columns", "a.b.c")}  # its type was cut to `int`


def test_a_checked_statement_cannot_declare_an_object():
    engine = policycore.loads("CREATE SCHEMA a.b; GRANT ALL PRIVILEGES ON CATALOG a TO x")
    with pytest.raises(policycore.LoadError, match="trusted"):
        engine.execute("CREATE VIEW a.b.v AS <not exported>", principal="x")


def test_what_was_passed_over_is_said_in_the_output(folder, command):
    path = folder.write("g.sql", "GRANT SELECT ON a.b.c TO x; REVOKE SELEKT ON a.b.c FROM x;")
    assert command("import", path)[:2] == (2, "")
    assert command("import", path, "--keep-going")[1].startswith("-- INCOMPLETE")


def test_the_revoked_default_on_system_stays_revoked(folder, command):
    sql = "CREATE USER ana; REVOKE USE CATALOG ON CATALOG system FROM `account users`"
    imported = policycore.loads(command("import", folder.write("a.sql", sql))[1])
    assert not imported.check("ana", "SELECT", "system.information_schema.tables").allowed


def test_a_view_stays_broken_by_a_dropped_function_that_it_calls_by_one_word():
    engine = policycore.loads(
        "CREATE CATALOG c; CREATE SCHEMA c.s; USE CATALOG c; USE SCHEMA s; CREATE TABLE t (x INT);"
        "CREATE VIEW v AS SELECT tidy(x) AS x FROM t; CREATE FUNCTION tidy(x INT) RETURN x;"
        "GRANT ALL PRIVILEGES ON CATALOG c TO ana; ALTER VIEW v OWNER TO ana"
    )
    assert engine.check("ana", "SELECT", "c.s.v").allowed
    engine.execute("DROP FUNCTION c.s.tidy")
    with engine.estate() as estate:
        imported = policycore.loads(printed(estate.store))
    assert not engine.check("ana", "SELECT", "c.s.v").allowed
    assert not imported.check("ana", "SELECT", "c.s.v").allowed
