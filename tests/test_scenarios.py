"""Each TEST of tests/scenarios, under both evaluators."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import policycore
from policycore.testing.runner import Suite

FILES = sorted((Path(__file__).parent / "scenarios").glob("*.test.sql"))


@cache
def suite(path, evaluator):
    with policycore.loads("", evaluator=evaluator).estate() as estate:
        return Suite(path, estate)


def scenarios():
    """The file, position and label of each TEST."""
    return [
        (path, number, f"{path.name.split('.')[0]}: {case.name}")
        for path in FILES
        for number, case in enumerate(suite(path, "compiled").cases)
    ]


@pytest.mark.parametrize(
    ("path", "number"), [pytest.param(path, n, id=label) for path, n, label in scenarios()]
)
def test_scenario(path, number, evaluator):
    each = suite(path, evaluator)
    failures = each.run(each.cases[number]).failures
    assert not failures, "\n\n".join(map(str, failures))


def test_no_title_cites_an_id():
    """A title says what is tested. A reader could not look up an ID such as `AB-1`."""
    assert [label for *_, label in scenarios() if re.search(r"\b[A-Z]+-\d", label)] == []


def test_a_sample_of_mutants_is_caught():
    # In a process of its own, since it changes the loaded rules.
    command = [sys.executable, str(Path(__file__).with_name("mutants.py")), "--sample", "25"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "25 mutants" in finished.stdout
