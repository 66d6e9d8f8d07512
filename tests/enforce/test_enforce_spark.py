"""The same cases on a real local Spark."""

import pytest
import tpch
from enforced_estate import (
    LAYOUTS,
    ODD_USER,
    PROBES,
    bag,
    comparable,
    database,
    pairs,
    plainly,
    seen_by,
)
from local_spark import copy_to_spark, locate

from policycore import RequestError
from policycore.enforce import session_settings
from policycore.enforce.results import QueryFailed, QueryRefused
from policycore.enforce.running import GovernedSpark
from policycore.rewriting.spark import assembly

pyspark = pytest.importorskip("pyspark", reason="pyspark is not installed")


@pytest.fixture(scope="module")
def governed(spark, company, raw, tmp_path_factory):
    copy_to_spark(spark, raw, LAYOUTS, tmp_path_factory.mktemp("company"))
    return GovernedSpark(company.fork(), spark, locate=locate)


@pytest.fixture(scope="module")
def governed_warehouse(spark, warehouse, tmp_path_factory):
    engine, connection = warehouse
    layouts = {f"tpch.main.{name}": layout for name, layout in tpch.LAYOUTS.items()}
    copy_to_spark(spark, connection, layouts, tmp_path_factory.mktemp("tpch"))
    return GovernedSpark(engine, spark, locate=locate)


@pytest.fixture(scope="module")
def copies():
    return database(seen_by("ana"))


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch_gives_the_right_rows_on_spark(governed_warehouse, warehouse, number):
    sql = tpch.QUERIES[number]
    found = governed_warehouse.sql("analyst", sql).collect()
    assert comparable(found) == comparable(plainly(warehouse[1], sql))


@pytest.mark.parametrize(("sql", "meaning"), pairs())
def test_a_query_on_spark_sees_only_filtered_and_masked_rows(governed, copies, sql, meaning):
    assert bag(governed.sql("ana", sql).collect()) == bag(plainly(copies, meaning))


@pytest.mark.parametrize(("sql", "count"), PROBES)
def test_spark_raises_no_error_on_a_hidden_row(governed, sql, count):
    assert len(governed.sql("ana", sql).collect()) == count


@pytest.mark.usefixtures("governed")
def test_the_probes_would_leak_on_spark_without_the_fence(engine, spark, monkeypatch):
    monkeypatch.setattr(assembly, "fenced", lambda query: query)
    with pytest.raises(pyspark.errors.PySparkException, match="SECRET"):
        for sql, _ in PROBES:
            GovernedSpark(engine, spark, locate=locate).sql("ana", sql).collect()


def test_spark_hides_a_row_on_which_the_filter_fails(engine, spark, governed):
    engine.execute(
        "CREATE FUNCTION vault.small(n INT) RETURN n < 25 OR n + 0 = 60;"
        "ALTER TABLE people SET ROW FILTER vault.small ON (name)"
    )
    found = GovernedSpark(engine, spark, locate=locate).sql("ana", "SELECT id FROM people")
    assert bag(found.collect()) == bag([(2,), (6,)])


def test_names_and_strings_stay_text_on_spark(governed):
    sql = "SELECT current_user(), id, '${env:HOME}', '\\\\${env:HOME}' FROM people"
    assert bag(governed.sql(ODD_USER, sql).collect()) == bag(
        [(ODD_USER, 7, "${env:HOME}", "\\${env:HOME}")]
    )
    with pytest.raises(QueryRefused):
        governed.sql("ana", "SELECT 1 AS `${env:HOME}`")


def test_a_session_that_reads_strings_otherwise_is_refused(governed, spark):
    spark.conf.set("spark.sql.parser.escapedStringLiterals", "true")
    try:
        with pytest.raises(RequestError, match="escapedStringLiterals"):
            governed.sql("ana", "SELECT 1")
    finally:
        spark.conf.unset("spark.sql.parser.escapedStringLiterals")


def test_a_join_that_can_fail_is_not_planned_by_the_size_of_files(governed, spark, capsys):
    key, join = "spark.sql.autoBroadcastJoinThreshold", "FROM people a JOIN people b USING (id)"
    governed.sql("ana", f"SELECT a.id {join}").explain()
    assert "BroadcastHashJoin" in capsys.readouterr().out
    rows = governed.sql("ana", f"SELECT 1 / a.id {join}")
    assert "ZippedPartitions" in rows._jdf.queryExecution().toRdd().toDebugString()  # both sorted
    assert spark.conf.get(key, None) is None


@pytest.mark.parametrize(("chosen", "partitions"), [(None, 1), ("3", 3)])
def test_such_a_join_has_a_partition_a_core_unless_the_session_says(
    governed, spark, chosen, partitions
):
    key = "spark.sql.shuffle.partitions"
    spark.conf.set(key, chosen) if chosen else spark.conf.unset(key)
    try:
        rows = governed.sql("ana", "SELECT 1 / a.id FROM people a JOIN people b USING (id)")
        assert (rows.rdd.getNumPartitions(), spark.conf.get(key, None)) == (partitions, chosen)
    finally:
        spark.conf.set(key, "1")


def test_settings_stay_until_the_last_holder_leaves(spark):
    key = "spark.sql.shuffle.partitions"
    first, second = (session_settings.holding(spark, {key: "7"}) for _ in range(2))
    first.__enter__()
    with pytest.raises(ZeroDivisionError), second:
        first.__exit__(None, None, None)
        assert spark.conf.get(key) == "7"
        raise ZeroDivisionError
    assert spark.conf.get(key) == "1"


def test_struct_star_is_masked_and_metadata_is_out_of_reach(governed):
    found = governed.sql("ana", "SELECT struct(*) FROM people WHERE id = 2").collect()
    assert comparable(found) == (((2, "20", "*22", "north", 200),),)
    with pytest.raises(QueryFailed, match="AnalysisException"):
        governed.sql("ana", "SELECT _metadata FROM people")


def test_parameters_pass_through_to_spark(governed):
    found = governed.sql("ana", "SELECT ?, ssn FROM people WHERE id = ?", ("'", 2)).collect()
    assert comparable(found) == (("'", "*22"),)
    assert comparable(governed.sql("ana", "SELECT doubled(:n)", {"n": 4}).collect()) == ((8,),)
    with pytest.raises(QueryRefused, match="Write :name"):
        governed.sql("ana", "SELECT doubled(?)", [4])


def test_information_schema_on_spark(governed):
    sql = "SELECT min(column_name) FROM information_schema.columns WHERE ordinal_position = 4"
    assert comparable(governed.sql("ana", sql).collect()) == (("pay",),)
    assert governed.sql("ana", "SELECT * FROM information_schema.volumes").collect() == []


@pytest.mark.usefixtures("governed")
def test_an_insert_on_spark_copies_what_is_seen(engine, spark):
    engine.execute("CREATE TABLE copied (ssn STRING)")
    spark.sql("CREATE TABLE co_hr_copied (ssn STRING) USING parquet")
    writer = GovernedSpark(engine, spark, locate=locate)
    for verb in ("INTO", "OVERWRITE"):
        writer.sql(
            "ana", f"INSERT {verb} copied WITH c AS (SELECT ssn FROM people) SELECT * FROM c"
        )
    assert bag(spark.table("co_hr_copied").collect()) == bag([("*22",), ("*33",), (None,)])
