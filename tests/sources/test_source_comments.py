"""Every source's comments reach information_schema, and change nothing else."""

import json

import pytest

import policycore

# Every comment below has this word, so that a test can reword them all.
WORD = "About"

SQL = """
CREATE CATALOG c COMMENT 'About c'; CREATE SCHEMA c.s; ALTER SCHEMA c.s SET COMMENT 'About s';
CREATE TABLE c.s.t (a INT COMMENT 'About t.a', b INT, d INT)
  TBLPROPERTIES ('k' = "('comment' = 'no')", 'comment.x' = 'no', 'comment' = 'About t');
COMMENT ON TABLE c.s.t COLUMN (b IS 'About t.b', d IS 'About ' 't.d');
CREATE VIEW c.s.v (a COMMENT 'About v.a') AS SELECT a FROM c.s.t;
ALTER VIEW c.s.v SET TBLPROPERTIES (comment = 'About v');
CREATE TABLE c.s.bare COMMENT 'Gone'; ALTER TABLE c.s.bare UNSET TBLPROPERTIES IF EXISTS ('comment');
ALTER TABLE c.s.t SET TBLPROPERTIES ('other' = 'comment');
ALTER TABLE delta.`s3://b/p` SET TBLPROPERTIES ('comment' = 'no');
CREATE OR REFRESH STREAMING TABLE c.s.st COMMENT "About st" AS SELECT a FROM STREAM c.s.t;
CREATE VOLUME c.s.vol COMMENT 'About vol'; CREATE FUNCTION c.s.f() COMMENT 'About f' RETURN 1;
CREATE STORAGE CREDENTIAL cred COMMENT 'About cred';
CREATE EXTERNAL LOCATION loc URL 's3://b' WITH (CREDENTIAL cred) COMMENT 'About loc';
CREATE CONNECTION con TYPE mysql OPTIONS (host 'h') COMMENT 'About con';
CREATE SHARE sh COMMENT 'About sh'; CREATE RECIPIENT r COMMENT 'About r';
COMMENT ON PROVIDER p IS 'About p';
"""
METRICS = """CREATE TABLE c.s.t (a INT); CREATE VIEW c.s.m WITH METRICS LANGUAGE YAML AS $$
version: 1.1
source: c.s.t
comment: About m
dimensions: [{name: a, expr: a, comment: About m.a}]
measures: [{name: n, expr: count(1), comment: About m.n}]
$$"""
NOTEBOOK = """# Databricks notebook source
name = "t"
spark.sql(f"CREATE TABLE c.s.{name} (a INT) COMMENT 'About {name}'")
# COMMAND ----------
# MAGIC %sql COMMENT ON COLUMN c.s.t.a IS 'About t.a'
"""
PIPELINE = """import dlt
from pyspark.sql.types import *
@dlt.table(name="c.s.t", comment="About t", schema="a INT COMMENT 'About t.a', b INT")
def t(): return spark.table("c.s.raw")
fields = [StructField("a", IntegerType(), True, {"comment": "About st.a"}), StructField("b", x)]
dlt.create_streaming_table("c.s.st", comment="About st", schema=StructType(fields))
@dlt.table(name="c.s.quiet", comment=compute())
def quiet(): return spark.table("c.s.raw")
@dlt.view(comment="About nothing that lasts")
def passing(): return spark.table("c.s.raw")
"""
SDK = """from databricks.sdk import WorkspaceClient
w = WorkspaceClient()
w.catalogs.create("c", comment="About c")
w.schemas.create("s", "c", comment="An earlier one")
w.schemas.update("c.s", comment="About s")
w.volumes.create(name="vol", schema_name="s", catalog_name="c", comment="About vol")
w.recipients.update(name="r", comment="About r")
w.catalogs.create(name="named_nowhere_else", comment="About nothing")
w.catalogs.update(compute(), comment="About what is unknown")
spark.sql("GRANT READ VOLUME ON VOLUME c.s.vol TO g; CREATE RECIPIENT r")
"""
BUNDLE = """bundle: {name: b}
variables: {what: {default: s}}
resources:
  catalogs: {c: {name: c, comment: About c}}
  schemas: {s: {name: s, catalog_name: c, comment: "About ${var.what}"}}
  volumes:
    vol: {name: vol, catalog_name: c, schema_name: s, comment: About vol}
    odd: {name: odd, catalog_name: c, schema_name: s, comment: "About ${var.undeclared}"}
  external_locations: {l: {name: loc, url: "s3://b", credential_name: cred, comment: About loc}}
"""
DBT = {
    "dbt_project.yml": "name: shop\nprofile: p",
    "profiles.yml": "p: {target: d, outputs: {d: {type: databricks, catalog: c, schema: s}}}",
    "models/t.sql": "{{ config(materialized='table') }} select a from {{ source('x', 'raw') }}",
    "models/v.sql": "select 1 a",
    "models/docs.md": "{% docs t %}About t{% enddocs %}",
    "models/schema.yml": """
models:
  - {name: t, description: "{{ doc('t') }}", columns: [{name: a, description: About t.a}]}
  - name: v
    description: About v
    columns: [{name: A, description: About v.a}, {name: stale, description: About nothing}]
sources:
  - name: x
    schema: s
    tables: [{name: raw, description: About raw, columns: [{name: a, description: About raw.a}]}]
""",
}
NODE = {"resource_type": "model", "database": "c", "schema": "s", "package_name": "shop"}
NODE |= {"name": "v", "raw_code": "select 1 a", "description": "About v"}
NODE |= {"columns": {"a": {"name": "a", "description": "About v.a"}}}
MANIFEST = {
    "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"},
    "nodes": {"model.shop.v": NODE},
}
EXPORTS = {
    "catalogs.csv": "catalog_name,catalog_owner,comment\nc,o,About c",
    "schemata.csv": "catalog_name,schema_name,schema_owner,comment\nc,s,o,About s\nc,bare,o,null",
    "tables.csv": "table_catalog,table_schema,table_name,table_type,comment\nc,s,t,MANAGED,About t",
    "columns.csv": "table_catalog,table_schema,table_name,column_name,ordinal_position,data_type,"
    "comment\nc,s,t,A,0,INT,About t.A\nc,s,t,b,1,INT,",
    "volumes.csv": "volume_catalog,volume_schema,volume_name,volume_owner,comment\nc,s,vol,o,About vol",
    "routines.csv": "routine_catalog,routine_schema,routine_name,routine_owner,comment\nc,s,f,o,About f",
    "locations.csv": "external_location_name,url,external_location_owner,comment\nloc,s3://b,o,About loc",
    **{
        f"{noun}s.csv": f"{noun}_name,{noun}_owner,comment\n{name},o,About {name}"
        for noun, name in [("credential", "cred"), ("connection", "con"), ("share", "sh")]
    },
    "recipients.csv": "recipient_name,recipient_owner,comment\nr,o,About r",
}
LEAF = {"catalog_name": "c", "schema_name": "s"}
# The Terraform resource, the list in a REST reply, the name, and the other attributes.
OBJECTS = [
    ("catalog", "catalogs", "c", {}),
    ("schema", "schemas", "s", {"catalog_name": "c"}),
    ("sql_table", "tables", "t", LEAF | {"table_type": "MANAGED"}),
    ("volume", "volumes", "vol", LEAF | {"volume_type": "MANAGED"}),
    ("storage_credential", "storage_credentials", "cred", {}),
    ("external_location", "external_locations", "loc", {"url": "s3://b", "credential_name": "cred"}),
    ("connection", "connections", "con", {}),
    ("share", "shares", "sh", {"created_by": "o", "owner": "o"}),
    ("recipient", "recipients", "r", {"authentication_type": "TOKEN", "owner": "o"}),
]  # fmt: skip
COLUMN = {"name": "a", "type": "INT", "comment": "About t.a"}
OF_OBJECTS = "c s t t.a vol cred loc con sh r"


def attributes(name, others, columns="column"):
    listed = {columns: [COLUMN]} if name == "t" else {}
    return {"name": name, "comment": f"About {name}"} | others | listed


RESOURCES = {f"databricks_{type_}.x": attributes(*rest) for type_, _, *rest in OBJECTS}
TERRAFORM = {
    "resource": {address.split(".")[0]: {"x": each} for address, each in RESOURCES.items()}
}
REPLY = {key: [attributes(*rest, "columns") | {"metastore_id": "m"}] for _, key, *rest in OBJECTS}
REPLY["functions"] = [attributes("f", LEAF | {"routine_body": "SQL"})]


def state(resources):
    listed = [{"address": a, "type": a.split(".")[0], "values": v} for a, v in resources.items()]
    return {"format_version": "1.0", "values": {"root_module": {"resources": listed}}}


def plan(before, after, unknown=None):
    changes = [
        {
            "address": address,
            "type": address.split(".")[0],
            "change": {
                "actions": ["update" if before else "create"],
                "before": before.get(address),
                "after": values,
                "after_unknown": unknown or {},
            },
        }
        for address, values in after.items()
    ]
    return {"prior_state": state(before), "resource_changes": changes}


SOURCES = {
    "SQL": ({"a.sql": SQL}, "c s t t.a t.b t.d v v.a st vol f cred loc con sh r p"),
    "a metric view": ({"a.sql": METRICS}, "m m.a m.n"),
    "a notebook": ({"a.py": NOTEBOOK}, "t t.a"),
    "a pipeline": ({"a.py": PIPELINE}, "t t.a st st.a"),
    "the SDK": ({"a.py": SDK}, "c s vol r"),
    "a bundle": ({"databricks.yml": BUNDLE}, "c s vol loc"),
    "dbt": (DBT, "t t.a v v.a raw raw.a"),
    "a manifest": ({"manifest.json": MANIFEST}, "v v.a"),
    "exports": (EXPORTS, "c s t t.A vol f loc cred con sh r"),
    "REST replies": ({"reply.json": REPLY}, f"{OF_OBJECTS} f"),
    "Terraform": ({"main.tf.json": TERRAFORM}, OF_OBJECTS),
    "a state": ({"state.json": state(RESOURCES)}, OF_OBJECTS),
    "a plan": ({"plan.json": plan({}, RESOURCES)}, OF_OBJECTS),
}


@pytest.mark.parametrize("source", SOURCES)
def test_comments_reach_information_schema(source, folder, comments, command):
    files, names = SOURCES[source]
    expected = {name: f"About {name}" for name in names.split()}
    engine = folder.load_all(files)
    assert comments(engine) == expected
    assert comments(policycore.loads(command("import", "-f", ".")[1])) == expected
    engine.save("snapshot.json")
    assert comments(policycore.load("snapshot.json")) == expected


@pytest.mark.parametrize("source", SOURCES)
def test_a_reworded_comment_shows_in_no_diff(source, folder):
    texts = {
        name: content if isinstance(content, str) else json.dumps(content)
        for name, content in SOURCES[source][0].items()
    }
    before = folder.load_all(texts)
    after = folder.load_all({name: text.replace(WORD, "On") for name, text in texts.items()})
    difference = policycore.diff(before, after)
    assert not difference and not difference.dormant


def test_a_plan_changes_and_removes_comments(folder, comments):
    after = json.loads(json.dumps(RESOURCES).replace('"About t.a"', "null").replace(WORD, "On"))
    del after["databricks_share.x"]["comment"]
    found = comments(folder.load({"plan.json": plan(RESOURCES, after)}))
    assert found == {name: f"On {name}" for name in OF_OBJECTS.split() if name not in ("t.a", "sh")}


def test_a_comment_that_cannot_be_evaluated_is_no_problem(folder, comments):
    source = """
    variable "team" {}
    variable "secret" {
      default   = "dapi-0123456789"
      sensitive = true
    }
    resource "databricks_catalog" "x" {
      for_each = { a = "For ${var.team}", c = ["no", "text"] }
      name     = each.key
      comment  = each.value
    }
    resource "databricks_catalog" "secret" {
      name    = "b"
      comment = "Uses ${var.secret}"
    }
    resource "databricks_catalog" "failing" {
      name    = "d"
      comment = file("missing.txt")
    }
    """
    assert comments(folder.load({"main.tf": source})) == {"a": "For <var.team>"}
    assert comments(folder.load({"plan.json": plan({}, RESOURCES, {"comment": True})})) == {
        "t.a": "About t.a"
    }


def test_a_comment_that_is_not_unicode_can_be_saved(folder, comments):
    folder.load({"a.py": PIPELINE.replace('"About t"', r'"About \ud800"')}).save("snapshot.json")
    assert comments(policycore.load("snapshot.json"))["t"] == "About ?"


def test_projects_that_differ_only_in_comments_are_no_rivals(folder, comments):
    table = "CREATE OR REPLACE TABLE c.s.t (a INT COMMENT '{0}') COMMENT '{0}'"
    job = "resources: {jobs: {j: {tasks: [{task_key: k, sql_task: {file: {path: t.sql}}}]}}}"
    files = {f"{each}/t.sql": table.format(each) for each in ("one", "two")}
    files |= {
        f"{each}/databricks.yml": f"bundle: {{name: {each}}}\n{job}" for each in ("one", "two")
    }
    assert comments(folder.load_all(files)) == {"t": "two", "t.a": "two"}


def test_the_weightiest_target_gives_the_comment(folder, comments):
    bundle = """bundle: {name: b}
resources: {catalogs: {c: {name: c, comment: "For ${bundle.target}"}}}
targets: {dev: {default: true}, prod: {}, test: {}}"""
    assert comments(folder.load({"databricks.yml": bundle})) == {"c": "For prod"}


def test_a_strict_load_passes_over_dbt_descriptions_of_missing_columns(folder, comments):
    files = DBT | {"a.sql": "CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.raw (a INT)"}
    for each in files.items():
        folder.write(*each)
    assert "v.a" in comments(policycore.load("a.sql", "dbt_project.yml", strict=True))
