"""A cached run says exactly what a load says."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import policycore
from policycore.cli.git_revisions import checked_out
from policycore.cli.main import COMMANDS
from policycore.engine.cached_loading import load_cached
from policycore.testing import project as test_project

EXAMPLES = Path(__file__).parents[2] / "examples"
READ = ["ana@acme.com", "SELECT", "prod.sales.orders"]
FLAWED = "GRANT SELECT ON prod.sales.orders TO zed;\nGRANT SELEKT ON prod.hr.pay TO zed;\n"
IN_DOUBT = """\
spark.sql("GRANT USE CATALOG ON CATALOG c TO g")
if spark.table("c.s.flags").count():
    spark.sql("GRANT CREATE SCHEMA ON CATALOG c TO g")
"""
RUNS = [
    ["init"],
    ["check", *READ, "-w", "bi"],
    ["check", *READ, "--evaluator", "pydatalog"],
    ["explain", "support", *READ[1:], "-w", "bi"],
    ["who-can", "SELECT", "prod.hr.pay", "--routes"],
    ["what-can", "ana@acme.com", "-w", "bi"],
    ["diff", "governance/1_objects.sql", "governance"],
    ["lint", "--verbose"],
    ["lint", "--sarif"],
    ["test", "--coverage"],
    ["query", "granted(On, Privilege, To)"],
    ["sql", "--as", "ana@acme.com", "-w", "bi", "SHOW TABLES IN prod.sales"],
    ["lineage", "prod.sales.orders"],
    ["import"],
    ["apply", "--dry-run", "metastore.db"],
    ["snapshot", "estate.snapshot"],
]


def test_every_command_that_loads_is_compared():
    # `verify` needs a workspace, and loads as `import` does.
    assert {name for name, *_ in RUNS} == COMMANDS.keys() - {"audit", "verify", "serve", "token"}


@pytest.mark.parametrize("flaw", ["", FLAWED], ids=["clean", "flawed"])
@pytest.mark.parametrize("arguments", RUNS, ids=" ".join)
def test_a_command_prints_the_same(project, arguments, flaw):
    shutil.copytree(EXAMPLES / "acme", ".", dirs_exist_ok=True)
    project.write({"governance/4.sql": flaw, "governance/notes.md": "", "governance/a.xlsx": "\0"})
    status, _, said = project.run_twice(*arguments)
    assert (status == 2 and "SELEKT" in said) if flaw and arguments != ["init"] else status < 2
    project.run_twice(*arguments, "--json")


def test_a_snapshot_has_the_same_bytes(project):
    project.write({"a.sql": FLAWED})
    saved = set()
    for extra in (["--no-cache"], [], []):
        project.run("snapshot", "-f", "a.sql", "--keep-going", "out.snapshot", *extra)
        saved.add(Path("out.snapshot").read_bytes())
    assert (len(saved), project.loads) == (1, 0)


def state_of(engine):
    """Every attribute is either compared or named here, so a new one cannot be forgotten."""
    derived = {"store", "evaluator", "facts", "kind_of", "kind_of_principal"}
    with engine.estate() as estate:
        facts = {name: list(estate.store.origins(name).items()) for name in estate.store.layout}
        return facts, {name: value for name, value in vars(estate).items() if name not in derived}


@pytest.mark.parametrize(
    "source",
    [*sorted(EXAMPLES.iterdir()), *sorted((EXAMPLES / "formats").iterdir())],
    ids=lambda path: path.name,
)
def test_the_whole_estate_comes_back_in_its_order(project, source):
    options = {"keep_going": True, "variables": {"env": "prod", "count": 1}}
    shutil.copytree(EXAMPLES, "examples")  # where their imports do not lead into policycore itself
    path = str(source.relative_to(EXAMPLES.parent))
    loaded = state_of(load_cached(path, **options))
    assert state_of(load_cached(path, **options)) == loaded
    assert project.loads == 1


def test_an_accepted_problem_is_still_listed(project):
    project.write({"a.sql": FLAWED})
    (problem,) = policycore.load("a.sql", keep_going=True).problems
    assert project.run_twice("lint")[0] == 2
    project.write({"pyproject.toml": f'[tool.policycore]\naccept = ["{problem.id}"]'})
    status, _, said = project.run_twice("lint")
    assert status < 2 and f"accepted as {problem.id}" in said


def test_tests_see_the_values_that_sources_gave(project):
    source = "DECLARE place = 'c' || 'at'; GRANT USE CATALOG ON CATALOG IDENTIFIER(place) TO g;"
    test = "ASSERT ${who} CAN USE CATALOG ON IDENTIFIER(place);"
    project.write({"a.sql": source, "a.test.sql": test})
    assert project.run_twice("test", "-f", "a.sql", "--var", "who=g")[0] == 0


def test_one_entry_serves_permissions_and_assurances(project):
    project.write({"a.sql": FLAWED})
    project.run("check", *READ)
    project.run("lint")
    assert (project.loads, len(project.entries)) == (0, 1)


def test_a_statement_in_doubt_keeps_the_two_sides_apart(project):
    project.write({"job.py": IN_DOUBT})
    for _ in range(2):
        assert "DENIED" in project.run_twice("check", "g", "CREATE SCHEMA", "c")[1]
        assert "\ng " in project.run_twice("who-can", "CREATE SCHEMA", "c")[1]
    assert len(project.entries) == 2


def test_only_the_session_reads_which_side_is_taken():
    code = Path(policycore.__file__).parent.rglob("*.py")
    readers = [each.name for each in code if "settings.errs_to_alarm" in each.read_text("utf-8")]
    assert readers == ["session.py"]


@pytest.fixture
def commit(project, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))

    def commit(files):
        project.write(files)
        git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "change"]):
            subprocess.run([*git, *arguments], check=True, capture_output=True)

    return commit


def test_a_git_revision_is_cached_until_it_moves(project, commit):
    commit({"g/a.sql": "GRANT ALL PRIVILEGES ON CATALOG c TO ana;"})
    project.write({"g/a.sql": "GRANT ALL PRIVILEGES ON CATALOG c TO bo;"})
    assert "HEAD:g/a.sql:1" in project.run_twice("diff", "HEAD:g", "g")[1]
    commit({})
    assert "No one's access changes" in project.run_twice("diff", "HEAD:g", "g")[1]
    assert (len(project.entries), list(Path(tempfile.tempdir).iterdir())) == (2, [])


def test_two_runs_on_one_revision_get_a_checkout_each(commit):
    commit({"a.sql": ""})
    with checked_out("HEAD:a.sql") as (first, _):
        with checked_out("HEAD:a.sql") as (second, _):
            assert first != second
        assert Path(first).exists() and not Path(second).exists()


def test_the_pytest_plugin_uses_the_cache(project, monkeypatch):
    shutil.copytree(EXAMPLES / "acme", ".", dirs_exist_ok=True)
    for _ in range(2):
        monkeypatch.setattr(test_project, "_LOADED", {})  # as in a new run
        assert test_project.configured_engine().check(*READ, workspace="bi").allowed
    assert project.loads == 1
