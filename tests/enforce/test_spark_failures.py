"""No error of a Spark session reaches the principal as it is. The session here is a mock."""

from unittest.mock import MagicMock

import pytest

import policycore
from policycore.enforce.results import QueryFailed
from policycore.enforce.running import GovernedSpark

ESTATE = """
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO ana;
CREATE FUNCTION c.s.is_open(k STRING) RETURN k <> 'secret';
CREATE TABLE c.s.t (pay INT, k STRING) WITH ROW FILTER c.s.is_open ON (k);
CREATE TABLE c.s.secret_table;
CREATE VIEW c.s.v AS SELECT * FROM c.s.secret_table;
"""
RISKY_JOIN = "SELECT 1 / a.pay FROM c.s.t a JOIN c.s.t b USING (k)"


class Py4JJavaError(Exception):
    """Like the real one, it is no PySparkException."""


@pytest.fixture
def session():
    mock = MagicMock()
    mock.conf.get.return_value = "false"
    return mock


@pytest.mark.parametrize("step", ["planning", "checkpoint"])
def test_a_raw_java_error_becomes_a_failure_that_quotes_no_sql(session, step):
    raw = Py4JJavaError("An error occurred while calling o1: WHERE k <> 'secret'")
    failing = session.sql if step == "planning" else session.sql.return_value.localCheckpoint
    failing.side_effect = raw
    with pytest.raises(QueryFailed) as failure:
        GovernedSpark(policycore.loads(ESTATE), session).sql("ana", RISKY_JOIN)
    assert str(failure.value) == "The statement failed in Spark (Py4JJavaError)."
    assert failure.value.__cause__ is raw


def test_a_raw_java_error_about_a_table_beneath_a_view_does_not_name_it(session):
    session.table.side_effect = session.sql.side_effect = Py4JJavaError("c.s.secret_table is gone")
    with pytest.raises(QueryFailed) as failure:
        GovernedSpark(policycore.loads(ESTATE), session).sql("ana", "SELECT * FROM c.s.v")
    assert session.table.called
    assert "secret" not in str(failure.value)
