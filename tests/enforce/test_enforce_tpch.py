import pytest
from enforced_estate import comparable, plainly
from tpch import QUERIES

from policycore.enforce.running import GovernedDuckDB


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch_gives_the_right_rows_on_duckdb(warehouse, number):
    engine, connection = warehouse
    governed, sql = GovernedDuckDB(engine, connection), QUERIES[number]
    expected = comparable(plainly(connection, sql))
    assert expected and None not in expected[0], "the data gives this query nothing to find"
    assert comparable(governed.sql("analyst", sql)[1]) == expected
    assert comparable(governed.sql("auditor", sql)[1]) != expected, "no protection bears on it"
