import os
import runpy
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

import policycore


@pytest.fixture(scope="session")
def durability():
    """The trials of benchmarks/durability.py, which the tests run at small sizes."""
    script = Path(__file__).parents[2] / "benchmarks" / "durability.py"
    return SimpleNamespace(**runpy.run_path(str(script)))


@pytest.fixture
def postgres():
    if not (url := os.environ.get("POLICYCORE_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL server: `source .ci/postgres` starts one")
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path, durability):
    """An empty database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/metastore.db"
    return durability.new_schema(request.getfixturevalue("postgres"))


@pytest.fixture
def connect():
    """`policycore.connect`, with the engines closed after the test."""
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(policycore.connect(url, **options))
