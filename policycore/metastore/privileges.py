"""The table of kinds and privileges, read from `rules/privileges.toml`."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from policycore.datalog.program import Row

_PACKAGE = Path(__file__).parent.parent
RULES_FOLDER = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"

ALL = "ALL PRIVILEGES"


class Kind(NamedTuple):
    name: str
    level: str
    namespace: str
    created_by: str
    classes: frozenset[str]
    written: str
    in_schema: str


def _kind(name: str, entry: dict[str, Any]) -> Kind:
    classes = {name, *entry.get("classes", ())}
    if "legacy" not in classes and name != "DROPPED TABLE":
        classes.add("any")
    return Kind(
        name,
        entry["level"],
        entry.get("namespace", name),
        entry.get("created_by", f"CREATE {name}"),
        frozenset(classes),
        entry.get("written", name.removeprefix("LEGACY ")),
        entry.get("in_schema", name),
    )


def _kinds_of(classes: list[str]) -> list[str]:
    return [kind.name for kind in KINDS.values() if not kind.classes.isdisjoint(classes)]


def _gives(granted: str, privilege: str) -> bool:
    entry = _PRIVILEGES[privilege]
    return granted in (privilege, entry.get("part_of")) or (
        granted == ALL and entry.get("in_all", True)
    )


_TABLE = tomllib.loads((RULES_FOLDER / "privileges.toml").read_text(encoding="utf-8"))
_PRIVILEGES: dict[str, dict[str, Any]] = _TABLE["privileges"]

KINDS = {name: _kind(name, entry) for name, entry in _TABLE["kinds"].items()}
LEGACY_PRIVILEGES: list[str] = _TABLE["legacy"]["privileges"]
OLD_SPELLINGS: dict[str, dict[str, list[str]]] = _TABLE["old_spellings"]
LEFT_OUT: dict[str, dict[str, str]] = _TABLE["left_out"]
WORKSPACE_CATALOG: dict[str, list[str]] = _TABLE["workspace_catalog"]
PRIVILEGES = frozenset([*_PRIVILEGES, *LEGACY_PRIVILEGES])
IMPLIED_BY_ALL = frozenset(privilege for privilege in _PRIVILEGES if _gives(ALL, privilege))

GRANTABLE: dict[str, set[str]] = {
    name: set(LEGACY_PRIVILEGES if "legacy" in kind.classes else ()) for name, kind in KINDS.items()
}
for _privilege, _entry in _PRIVILEGES.items():
    for _name in _kinds_of(_entry["on"] + _entry.get("from", [])):
        GRANTABLE[_name].add(_privilege)


def constants() -> dict[str, list[Row]]:
    """The table as rows of the constant predicates that the rules declare."""
    entries = _PRIVILEGES.items()
    return {
        "level": [(kind.name, kind.level) for kind in KINDS.values()],
        "in_class": [(kind.name, each) for kind in KINDS.values() for each in sorted(kind.classes)],
        "created_by": [(kind.name, kind.created_by) for kind in KINDS.values()],
        "usable": [(name, kind) for name, entry in entries for kind in _kinds_of(entry["on"])],
        "grantable": [(name, kind) for kind, names in GRANTABLE.items() for name in sorted(names)],
        "is_privilege": [(name,) for name in _PRIVILEGES],
        "includes": [(g, name) for name in _PRIVILEGES for g in _PRIVILEGES if _gives(g, name)],
        "companion": [(name, entry["with"]) for name, entry in entries if "with" in entry],
        "never_owned": [(name,) for name, entry in entries if not entry.get("owned", True)],
        "only_reads": [(name,) for name, entry in entries if entry.get("reads")],
        "legacy_privilege": [(name,) for name in LEGACY_PRIVILEGES],
    }
