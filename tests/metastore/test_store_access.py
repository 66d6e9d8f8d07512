"""Only a few modules know how facts are stored. All others read them through `estate.facts`."""

import ast
from pathlib import Path

import pytest

import policycore

PACKAGE = Path(policycore.__file__).parent

STORAGE = ("datalog/", "metastore/", "persistence/")
# It commits, reverts and replicates changes, and hands the store to pyDatalog.
BACKEND = (
    "engine/backend.py",
    "engine/engine.py",
    "engine/execution.py",
    "engine/loading.py",
    "engine/moments.py",
    "engine/shared/fitness.py",
    "engine/shared/backend.py",
    "engine/shared/opening.py",
    "engine/shared/plans.py",
)
HOT_PATH_OF_A_CHECK = (
    "decision/checker.py",
    "decision/decider.py",
    "decision/masks_and_filters.py",
    "decision/requests.py",
)
ALLOWED = (*STORAGE, *BACKEND, *HOT_PATH_OF_A_CHECK)

_DECODERS = {"decode_body", "decode_columns", "decode_condition"}


def is_raw_read(node, called):
    if isinstance(node, ast.alias):
        return node.name in {"Store", *_DECODERS}
    if not isinstance(node, ast.Attribute):
        return False
    # An interpreter may have a method that is called `store`.
    is_method = node in called or getattr(node.value, "id", "") == "self"
    return node.attr in _DECODERS or (node.attr in ("store", "_store") and not is_method)


def raw_reads(source):
    """The lines that name the store or a decoder of stored JSON."""
    nodes = list(ast.walk(ast.parse(source)))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return sorted(node.lineno for node in nodes if is_raw_read(node, called))


def test_no_other_module_reads_raw_facts():
    modules = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    found = [
        f"{name}:{line}"
        for name, path in sorted(modules.items())
        if not name.startswith(ALLOWED)
        for line in raw_reads(path.read_text(encoding="utf-8"))
    ]
    assert found == []


@pytest.mark.parametrize(
    ("source", "is_raw"),
    [
        ("estate.store.value('owner', name)", True),
        ("sections(estate.store)", True),
        ("estate.facts._store", True),
        ("values.decode_body(text)", True),
        ("from policycore.metastore.values import decode_columns as columns", True),
        ("from policycore.datalog.store import Store", True),
        ("estate.facts.owner(name)", False),
        ("interpreter.store(key, value)", False),
    ],
)
def test_a_raw_read_is_recognised(source, is_raw):
    assert bool(raw_reads(source)) == is_raw
