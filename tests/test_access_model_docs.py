"""The tables of docs/access-model.md are made from the rules. Run this file to write them anew."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from policycore.metastore.model import kinds_by_action, program
from policycore.metastore.privileges import ALL, GRANTABLE, KINDS, PRIVILEGES

PAGE = Path(__file__).parent.parent / "docs" / "access-model.md"


def rows(predicate):
    return program().predicates[predicate].rows


def table(header, lines):
    lines = [header, ["---"] * len(header), *lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def merged(pairs):
    """One line for each distinct right-hand side, with everything that has it."""
    grouped = defaultdict(list)
    for left, right in pairs:
        grouped[right].append(left)
    return [(", ".join(lefts), *right) for right, lefts in grouped.items()]


def kinds_in(class_):
    return [name.lower() for name, kind in KINDS.items() if class_ in kind.classes]


def privileges_table():
    pairs = []
    for name, kind in KINDS.items():
        if "any" in kind.classes and GRANTABLE[name]:
            used = {privilege for privilege, each in rows("usable") if each == name}
            used |= GRANTABLE[name] & {ALL}
            listed = (", ".join(sorted(each)) for each in (used, GRANTABLE[name] - used))
            pairs.append((name.lower(), tuple(listed)))
    return table(["Securable", "Privileges", "Only to be inherited"], merged(pairs))


def companions_table():
    pairs = [
        (privilege, (f"{other} on the same object",)) for privilege, other in rows("companion")
    ]
    pairs += [
        (privilege, (f"{other} on the metastore",))
        for privilege, other in rows("metastore_companion")
    ]
    return table(["Using", "Also takes"], merged(pairs))


def actions_table():
    ways = defaultdict(list)
    for action, class_, needs in rows("operation"):
        ways[action, class_].append(needs)
    pairs = []
    for (action, class_), needs in ways.items():
        on = class_.lower() if class_ in KINDS else f"*{class_}*"
        pairs.append((action, (on, "; or ".join(needs))))
    return table(["Action", "On", "Takes"], merged(pairs))


def classes_table():
    classes = dict.fromkeys(class_ for _, class_, _ in rows("operation") if class_ not in KINDS)
    lines = [(f"*{each}*", ", ".join(kinds_in(each))) for each in classes if each != "any"]
    return table(["Class", "Kinds"], [("*any*", "every kind outside `hive_metastore`"), *lines])


def legacy_table():
    pairs = [
        (action, (kind.removeprefix("LEGACY ").lower(), privilege))
        for action, kind, privilege in rows("legacy_operation")
    ]
    pairs += [
        (action, ("anything", "its owner, or a workspace admin"))
        for (action,) in rows("legacy_owner_action")
    ]
    return table(["Action", "On", "Takes"], merged(pairs))


TABLES = [privileges_table, companions_table, actions_table, classes_table, legacy_table]


def place_of(make):
    return re.compile(rf"(?<=<!-- {make.__name__} -->\n\n)(\|.*\n)+")


@pytest.mark.parametrize("make", TABLES)
def test_the_table_is_that_of_the_rules(make):
    found = place_of(make).search(PAGE.read_text(encoding="utf-8"))
    assert found[0] == make(), f"run `python tests/{Path(__file__).name}`"


def test_every_action_is_on_the_page():
    text = PAGE.read_text(encoding="utf-8")
    assert [each for each in kinds_by_action() if not re.search(f"[|,] {each}(,| \\|)", text)] == []


def test_every_requirement_is_explained():
    explained = re.findall(r"(?m)^\| ([^|]+) \|", PAGE.read_text(encoding="utf-8"))
    needs = {needs for _, _, needs in rows("operation")}
    in_words = {each for each in needs if not set(re.split(", | and ", each)) <= PRIVILEGES}
    assert in_words - set(explained) == set()


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    for each in TABLES:
        page = place_of(each).sub(each(), page)
    PAGE.write_text(page, encoding="utf-8")
