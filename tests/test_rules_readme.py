"""rules/README.md is true of the folder that it describes."""

import re
import textwrap
from pathlib import Path

from policycore.datalog.loader import load_program
from policycore.metastore.model import program

RULES_FOLDER = Path(__file__).parent.parent / "rules"  # its links lead to the rest of the checkout
README = (RULES_FOLDER / "README.md").read_text(encoding="utf-8")
MAY, EXAMPLE = map(textwrap.dedent, re.findall(r"(?ms)^ *```text\n(.*?)^ *```", README))
CORE = [text for name, text in program().texts.items() if name.startswith("rules/core/")]


def test_it_lists_every_file_once_and_its_links_lead_somewhere():
    links = re.findall(r"\]\(([^)]+)\)", README)
    files = {each.relative_to(RULES_FOLDER).as_posix() for each in RULES_FOLDER.rglob("*.*")}
    assert sorted(each for each in links if each[:3] != "../") == sorted(files - {"README.md"})
    assert [each for each in links if not (RULES_FOLDER / each).exists()] == []


def test_it_quotes_may_from_the_top_of_the_first_file():
    assert MAY in CORE[0].partition("\n\n")[0] + "\n"


def test_the_core_is_as_short_as_it_says():
    assert "about 2,000 words" in README
    assert 1800 < len(" ".join(CORE).split()) < 2200


def test_its_example_loads():
    base = program()
    rules = load_program({**base.texts, "new.dl": EXAMPLE}, base.constants, base.computations)
    assert rules.predicates["frozen"].wording.keys() == {"blocks", "fix"}


def test_it_explains_exactly_the_notes_that_are_used():
    used = re.findall(r"(?m)^#: {2,}([a-z ]+):", "".join(program().texts.values()))
    assert set(re.findall(r"(?m)^\| `([a-z ]+)` \|", README)) == set(used)
