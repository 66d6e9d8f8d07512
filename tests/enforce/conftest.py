import pytest
import tpch
from enforced_estate import ESTATE, database

import policycore


@pytest.fixture(scope="session")
def company():
    """Shared: a test that changes it, or writes through it, takes `engine`."""
    return policycore.loads(ESTATE, catalog="co", schema="hr")


@pytest.fixture
def engine(company):
    return company.fork()


@pytest.fixture(scope="session")
def raw():
    with database() as connection:
        yield connection


@pytest.fixture
def scratch(raw):
    """The same database, with whatever the test does to it undone afterwards."""
    raw.begin()
    yield raw
    raw.rollback()


@pytest.fixture(scope="session")
def warehouse():
    """TPC-H's estate and database. There, short names are the analyst's protected copies."""
    with tpch.generate(orders=2000) as connection:
        tpch.protect_by_hand(connection, "TABLE")
        yield policycore.loads(tpch.ESTATE, catalog="tpch", schema="main"), connection
