"""Objects that a source lists without their bodies. tests/mutants.py runs these too."""

import policycore
from policycore.errors import Origin

ESTATE = """
CREATE USER ana; CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t (id INT);
GRANT ALL PRIVILEGES ON CATALOG c TO ana;
CREATE VIEW c.s.v AS SELECT 1 AS id; CREATE VIEW c.s.known AS SELECT 1 AS id;
CREATE MATERIALIZED VIEW c.s.stored AS SELECT 1 AS id;
CREATE FUNCTION c.s.f() RETURN 1; CREATE FUNCTION hive_metastore.old.f() RETURN 1;
CREATE VIEW c.s.above AS SELECT id FROM c.s.v;
GRANT SELECT ON VIEW c.s.only_named TO ana;
"""


def without_bodies(evaluator, sql, *securables):
    engine = policycore.loads(ESTATE + sql, evaluator=evaluator).for_one_thread()
    with engine.estate() as estate:
        for each in securables:
            estate.store.remove("definition", (each, estate.store.value("definition", each)))
        estate.store.commit()
    return engine


def test_a_view_with_no_body_makes_a_read_untrue_and_nothing_else_does(evaluator):
    engine = without_bodies(evaluator, "", "c.s.v", "c.s.stored", "FUNCTION c.s.f")
    for view in ("c.s.v", "c.s.above"):
        decision = engine.check("ana", "SELECT", view)
        assert (decision.allowed, bool(decision), decision.unknown_views) == (
            True,
            False,
            ("c.s.v",),
        )
    for name in ("c.s.t", "c.s.known", "c.s.stored", "c.s.only_named"):
        assert engine.check("ana", "SELECT", name)
    assert engine.check("ana", "EXECUTE", "c.s.f")
    assert engine.check("ana", "DESCRIBE", "c.s.v")


def test_what_may_show_anything(evaluator):
    sql = """CREATE CONNECTION pg; CREATE FOREIGN CATALOG ext USING CONNECTION pg;
    CREATE VIEW ext.s.v AS SELECT 1; CREATE VIEW system.s.v AS SELECT 1;"""
    legacy = "FUNCTION hive_metastore.old.f"
    engine = without_bodies(evaluator, sql, "c.s.v", "c.s.stored", legacy, "ext.s.v", "system.s.v")
    with engine.estate() as estate:
        estate.store.add("kind", ("samples.s.v", "VIEW"), Origin("export"))
        estate.store.add("parent", ("samples.s.v", "samples.s"), Origin("export"))
        estate.store.add("parent", ("samples.s", "samples"), Origin("export"))
        listed = (name for name, _ in estate.store.origins("kind"))
        assert {e for e in listed if estate.evaluator.holds("body_withheld", e)} == {
            "c.s.v",
            "c.s.stored",
            legacy,
        }
        assert not estate.evaluator.holds("withheld_body_within", legacy, legacy)
        assert not estate.evaluator.holds("withheld_body_within", "c.s.stored", "c.s.stored")
        assert not estate.evaluator.holds("reads_withheld_body", "DESCRIBE", "c.s.v", "c.s.v")
