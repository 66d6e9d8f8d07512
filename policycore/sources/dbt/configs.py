"""A node's config, and dbt's rules for laying one level of it over another."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from policycore.errors import Origin, Problem
from policycore.sources.dbt.file_lines import FileLine

HOOKS = ("pre-hook", "post-hook")
NAMING = ("database", "schema", "alias", "identifier", "target_database", "target_schema")
GOVERNING = ("grants", "databricks_tags", "column_mask", "row_filter", *HOOKS)

_ALIASES = {"catalog": "database", "target_catalog": "target_database"}
_ALIASES |= {"pre_hook": "pre-hook", "post_hook": "post-hook"}
_UPDATED = ("databricks_tags", "meta", "contract", "column_types", "quoting", "docs")
_MAPPINGS = ("grants", "databricks_tags", "row_filter")


class Hook(NamedTuple):
    sql: str
    place: FileLine


class Level(NamedTuple):
    """What one folder in dbt_project.yml, one `config:` or one `config()` says."""

    values: Mapping[str, Any]
    place_of: Callable[[str], FileLine]


def config_key(written: str) -> str:
    key = written.removeprefix("+").strip()
    return _ALIASES.get(key, key)


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def hooks_in(value: Any, place: FileLine) -> list[Hook]:
    """The hooks in a config. Each is SQL, a mapping with `sql`, or that mapping as JSON."""
    hooks = []
    for hook in listed(value):
        if isinstance(hook, str) and hook.startswith('{"'):
            with suppress(orjson.JSONDecodeError):
                hook = orjson.loads(hook)
        sql = str(hook.get("sql", "") if isinstance(hook, dict) else hook)
        hooks.append(Hook(sql, place := place.then(sql)))
    return hooks


class NodeConfig:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.places: dict[
            str, FileLine
        ] = {}  # of the last level to set each key that bears on access
        self.grants: dict[str, dict[str, FileLine]] = {}  # the grantees of each privilege
        self.hooks: dict[str, list[Hook]] = {when: [] for when in HOOKS}
        self.problems: list[Problem] = []

    def apply(self, level: Level) -> None:
        for written, value in level.values.items():
            key = config_key(written)
            if key in GOVERNING:
                self.places[key] = level.place_of(written)
            if key in _MAPPINGS and not isinstance(value, dict | None):
                self._refuse(self.places[key].origin(), f"{key} must be a mapping")
            elif key == "grants":
                self._grant(value or {}, self.places[key])
            elif key in HOOKS:
                self.hooks[key] += hooks_in(value, self.places[key])
            elif key == "tags":
                self.values[key] = self.values.get(key, []) + listed(value)
            elif key in _UPDATED and isinstance(value, dict | None):
                earlier = self.values.get(key)
                self.values[key] = (earlier if isinstance(earlier, dict) else {}) | (value or {})
            else:
                self.values[key] = value

    def flag(self, key: str, default: bool | None) -> bool | None:
        value = self.values.get(key)
        return {"true": True, "false": False}.get(str(value).strip().lower(), default)

    def as_dict(self) -> dict[str, Any]:
        """The config as templates see it."""
        grants = {privilege: list(grantees) for privilege, grantees in self.grants.items()}
        hooks = {when: [{"sql": each.sql} for each in self.hooks[when]] for when in HOOKS}
        return {"enabled": True, "tags": [], "meta": {}, **self.values, "grants": grants, **hooks}

    def _grant(self, grants: dict[Any, Any], place: FileLine) -> None:
        """`select` replaces the grantees of earlier levels, and `+select` adds to them."""
        for written, grantees in grants.items():
            privilege, start = str(written).lstrip("+"), place.then(str(written))
            if privilege == written or privilege not in self.grants:
                self.grants[privilege] = {}
            for grantee in listed(grantees):
                if type(grantee) in (str, int):
                    self.grants[privilege].setdefault(str(grantee), start.then(str(grantee)))
                else:
                    self._refuse(start.origin(), "each grantee in grants must be a name")

    def _refuse(self, origin: Origin, message: str) -> None:
        self.problems.append(Problem(origin, "syntax", message))
