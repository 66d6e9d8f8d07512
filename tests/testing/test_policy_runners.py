"""The command and the pytest plugin."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import policycore
from policycore.cli.main import main
from policycore.testing import assert_allowed, assert_denied, assert_holds

EXAMPLE = Path(__file__).parents[2] / "examples" / "three-mistakes"
SOURCES = ["-f", str(EXAMPLE / "governance")]


def run_pytest(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_the_example_fails_twice_and_passes_once_fixed(capsys):
    assert main(["test", *SOURCES, str(EXAMPLE / "tests")]) == 1
    printed = capsys.readouterr().out
    assert "interns is a member of people_analytics" in printed
    assert "ALTER COLUMN email UNSET TAGS ('pii');" in printed
    fixed = [*SOURCES, "-f", str(EXAMPLE / "fixes.sql")]
    assert main(["test", *fixed, str(EXAMPLE / "tests"), "--coverage", "--json"]) == 0
    untested = json.loads(capsys.readouterr().out)["coverage"]["untested"]
    assert {each["line"] for each in untested} == {5, 8}


def test_junit_holds_passes_failures_and_broken_files(tmp_path):
    (tmp_path / "a.test.sql").write_text(
        "TEST 'ok'; ASSERT hr CAN SELECT ON prod.hr.people;\n"
        "TEST '<&\x01'; ASSERT NOBODY CAN SELECT ON prod.hr.people; -- \x02"
    )
    (tmp_path / "b.test.sql").write_text("ASSERT hr MAY;")
    assert main(["test", *SOURCES, str(tmp_path), "--junit", str(tmp_path / "out.xml")]) == 2
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [root.get(each) for each in ("tests", "failures", "errors")] == ["3", "1", "1"]
    failed = root.find(".//testcase[failure]")
    assert failed.get("name") == "<&\\x01"
    assert "ALLOWED" in failed.find("failure").text


def test_the_plugin_collects_tests_and_explains_decisions(tmp_path):
    files = {
        "pyproject.toml": '[tool.policycore]\nfiles = ["g.sql"]',
        "g.sql": "CREATE USER bo; CREATE TABLE c.s.t (id INT);",
        "a.test.sql": "TEST 'no'; ASSERT bo CANNOT SELECT ON c.s.t;"
        "TEST 'yes'; ASSERT bo CAN DROP ON c.s.t;",
        "test_it.py": """
def test_changes(policy_engine):
    decision = policy_engine.check("bo", "SELECT", "c.s.t")
    policy_engine.execute("GRANT ALL PRIVILEGES ON CATALOG c TO bo")
    assert decision

def test_starts_afresh(policy_engine):
    assert policy_engine.sees("bo", "c.s.t.id") == "hidden"
""",
    }
    printed = run_pytest(tmp_path, files)
    assert "2 failed, 2 passed" in printed
    assert "FAILED a.test.sql::yes" in printed
    assert "bo lacks SELECT on table c.s.t" in printed


def test_the_plugin_costs_nothing_in_another_project(tmp_path):
    files = {
        "pyproject.toml": "",
        "a.test.sql": "SELECT plan(1); TEST 'x'; ASSERT bo CAN SELECT ON c.s.t;",
        "test_it.py": """
import sys
def test_imports():
    ours = {name for name in sys.modules if name.startswith(("policycore.", "lark", "sqlglot"))}
    assert ours == {"policycore.testing", "policycore.testing.plugin"}
""",
    }
    assert run_pytest(tmp_path, files).splitlines()[-1].startswith("1 passed")


def test_helpers_do_not_pass_on_a_mask_or_a_typo():
    engine, masked = policycore.load(SOURCES[1]), ("analysts", "SELECT", "prod.sales.customers")
    assert list(assert_allowed(engine, *masked, applies_masks=True).masks) == ["email"]
    for helper in (assert_allowed, assert_denied):
        with pytest.raises(AssertionError, match="email is masked by"):
            helper(engine, *masked)
    with pytest.raises(AssertionError, match="did you mean analysts"):
        assert_denied(engine, "analyst", *masked[1:])


def test_a_denial_on_the_schema_that_holds_the_grant_does_not_pass():
    engine = policycore.loads(
        "GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG a TO x;CREATE TABLE a.b.c (id INT);"
    )
    with pytest.raises(AssertionError, match="no one can SELECT on a schema itself"):
        assert_holds(engine, "ASSERT x CANNOT SELECT ON SCHEMA a.b;")
    with pytest.raises(AssertionError, match="no one can SELECT on a catalog itself"):
        assert_denied(engine, "x", "SELECT", "CATALOG a")
