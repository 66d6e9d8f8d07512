import gc
import os
import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--thorough", action="store_true", help="try all of Spark's examples, and not a third"
    )


def pytest_collection_finish():
    """The imports leave millions of objects, which each full collection would walk again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_configure(config):
    """Before collection, which already parses. Commands that tests start inherit it."""
    folder = TemporaryDirectory(prefix="policycore-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ["XDG_CACHE_HOME"] = os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = folder.name
    # Whether a load is kept depends on its time. The cache's own tests turn it on.
    os.environ["POLICYCORE_NO_CACHE"] = "1"


@pytest.fixture(scope="class")
def plans_at_once():
    """Engines answer from plans from their first check, as they otherwise do after hundreds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("policycore.decision.checker.PLANS_FROM", 1)
        patch.setattr("policycore.decision.plans.LEAST_WEIGHT", 0)
        yield


@pytest.fixture(params=["compiled", "pydatalog"])
def evaluator(request):
    return request.param


@pytest.fixture(scope="session")
def durability():
    """The trials of benchmarks/durability.py, which the tests run at small sizes."""
    script = Path(__file__).parents[1] / "benchmarks" / "durability.py"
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
