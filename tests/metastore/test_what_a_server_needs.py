"""First names, new names for containers, file formats, and how a table is shared."""

import json

import pytest

import policycore
from policycore.export.script import sections

BASE = """
CREATE USER ana; CREATE USER bo; CREATE CATALOG c; CREATE SCHEMA c.s; ALTER SCHEMA c.s OWNER TO ana;
CREATE FUNCTION c.s.hide(v STRING) RETURN '*'; CREATE TABLE c.s.t (id INT, mail STRING MASK c.s.hide);
CREATE TABLE c.s.old (id INT); DROP TABLE c.s.old; CREATE VIEW c.s.v AS SELECT id FROM c.s.t;
ALTER VIEW c.s.v OWNER TO bo; GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO `account users`;
"""


def facts_of(engine):
    with engine.estate() as estate:
        return estate.facts


def test_a_renamed_container_keeps_its_contents_grants_and_masks():
    engine = policycore.loads(
        f"{BASE} ALTER SCHEMA c.s SET NEW_NAME z; ALTER CATALOG c SET NEW_NAME d; UNDROP TABLE d.z.old;"
    )
    assert engine.what_can("bo", "SELECT") == ["d.z.old", "d.z.t"]  # the view names the old name
    assert engine.check("bo", "SELECT", "d.z.t").masks["mail"].function == "d.z.hide"
    assert engine.show_catalogs() == ["d"] and engine.describe("d.z").owner == "ana"
    assert [
        facts_of(engine).first_name(each) for each in ("d", "d.z.old", "FUNCTION d.z.hide")
    ] == ["c", "c.s.old", "FUNCTION c.s.hide"]


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("ALTER TABLE c.s.t SET NEW_NAME u", "takes RENAME TO"),
        ("ALTER CATALOG c SET NEW_NAME system", "built in"),
        ("CREATE SCHEMA c.z; ALTER SCHEMA c.s SET NEW_NAME z", "already exists"),
        ("SET SESSION AUTHORIZATION ana; ALTER SCHEMA c.s SET NEW_NAME z", "CREATE SCHEMA"),
        (
            "GRANT CREATE SCHEMA ON CATALOG c TO bo; SET SESSION AUTHORIZATION bo; ALTER SCHEMA c.s SET NEW_NAME z",
            "PERMISSION_DENIED",
        ),
    ],
)
def test_a_new_name_is_refused(sql, says):
    with pytest.raises(policycore.LoadError, match=says):
        policycore.loads(BASE + sql)


def test_a_new_name_does_not_put_ones_own_function_under_anothers_mask():
    engine = policycore.loads(
        f"""{BASE} CREATE SCHEMA c.gone; CREATE FUNCTION c.gone.hide(v STRING) RETURN '*'; CREATE SCHEMA c.hr;
        CREATE TABLE c.hr.pay (pay STRING MASK c.gone.hide); DROP SCHEMA c.gone CASCADE;
        GRANT CREATE SCHEMA ON CATALOG c TO ana;"""
    )
    with pytest.raises(policycore.LoadError, match="still calls"):
        engine.execute("ALTER SCHEMA c.s SET NEW_NAME gone", principal="ana")


def test_no_two_securables_have_one_first_name():
    sql = """CREATE TABLE c.s.old (id INT); ALTER TABLE c.s.old RENAME TO a; UNDROP TABLE c.s.old;
    ALTER TABLE c.s.t RENAME TO b; CREATE TABLE c.s.t (id INT); CREATE OR REPLACE TABLE c.s.t (n INT)"""
    first = [
        facts_of(policycore.loads(BASE + sql)).first_name(f"c.s.{each}")
        for each in ("old", "a", "b", "t")
    ]
    assert first == ["c.s.old", "c.s.old/1", "c.s.t", "c.s.t/1"]


def test_execute_takes_the_groups_that_its_caller_vouches_for(tmp_path):
    initial = policycore.loads(
        f"{BASE} CREATE GROUP makers; GRANT CREATE TABLE ON SCHEMA c.s TO makers"
    )
    with policycore.connect(tmp_path / "db", initial=initial) as engine:
        with pytest.raises(policycore.PermissionDenied):
            engine.execute("CREATE TABLE c.s.u (id INT)", principal="bo", groups=[])
        with pytest.raises(policycore.RequestError, match="needs the principal"):
            engine.execute("CREATE TABLE c.s.u (id INT)", groups=["makers"])
        engine.execute("CREATE TABLE c.s.u (id INT)", principal="bo", groups=["makers"])
        assert engine.describe("c.s.u").owner == engine.history()[-1].principal == "bo"


def how_it_is_shared(engine):
    facts = facts_of(engine)
    return (
        facts.alias_in("SHARE out", "c.s.p"),
        facts.is_partial("SHARE out", "c.s.p"),
        facts.file_format("c.s.p"),
    )


def test_formats_aliases_partitions_and_patterns_survive_an_export():
    engine = policycore.loads(
        """CREATE TABLE c.s.p (y INT) USING parquet LOCATION 's3://b/p/2027-*'; CREATE SHARE out;
        ALTER SHARE out ADD TABLE c.s.p COMMENT 'as is' PARTITION (y = 1), (y = 2) AS Eu.P WITH HISTORY"""
    )
    again = policycore.loads(
        "\n".join(line for _, lines in sections(facts_of(engine)) for line in lines)
    )
    assert how_it_is_shared(engine) == how_it_is_shared(again) == ("eu.p", True, "PARQUET")
    assert facts_of(again).location_as_written("c.s.p") == "s3://b/p/*"
    engine.execute(
        "ALTER SHARE out REMOVE TABLE eu.p; ALTER SHARE out ADD TABLE c.s.p; CREATE OR REPLACE TABLE c.s.p (y INT)"
    )
    assert how_it_is_shared(engine) == (None, False, None)


def test_terraform_says_how_a_table_is_shared(tmp_path):
    (tmp_path / "main.tf").write_text(
        """resource "databricks_sql_table" "p" {
          catalog_name = "c"
          schema_name = "s"
          name = "p"
          table_type = "MANAGED"
          data_source_format = "CSV"
        }
        resource "databricks_share" "out" {
          name = "out"
          object {
            name = "c.s.p"
            data_object_type = "TABLE"
            shared_as = "eu.p"
            partition {
              value {
                name = "y"
                op = "EQUAL"
                value = "1"
              }
            }
          }
        }"""
    )
    assert how_it_is_shared(policycore.load(tmp_path)) == ("eu.p", True, "CSV")


def test_an_export_says_how_a_table_is_shared(tmp_path):
    row = {"share_name": "out", "catalog_name": "c", "schema_name": "s", "table_name": "p"}
    row |= {"shared_as_schema": "eu", "shared_as_table": "p", "partition_spec": "(y = 1)"}
    (tmp_path / "table_share_usage.json").write_text(json.dumps([row]))
    assert how_it_is_shared(policycore.load(tmp_path, keep_going=True)) == ("eu.p", True, None)


def test_apply_keeps_the_first_name_of_what_execute_renamed(tmp_path):
    with policycore.connect(
        tmp_path / "db", initial=policycore.loads("CREATE TABLE c.s.x (id INT)")
    ) as engine:
        engine.execute("ALTER TABLE c.s.x RENAME TO y")
        sources = policycore.loads("CREATE TABLE c.s.y (id INT); CREATE TABLE c.s.x (id INT)")
        assert engine.apply(sources) and not engine.apply(sources)
        assert [facts_of(engine).first_name(each) for each in ("c.s.y", "c.s.x")] == [
            "c.s.x",
            "c.s.x/1",
        ]
