"""`[tool.policycore]` in the nearest `pyproject.toml`."""

import json
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from policycore.errors import RequestError

_TYPES = {"files": list, "variables": dict, "catalog": str, "schema": str, "strict": bool}
_TYPES |= {"exclude": list, "accept": list}


class Config(NamedTuple):
    files: list[str]
    variables: dict[str, str]
    catalog: str | None = None
    schema: str | None = None
    strict: bool = False
    exclude: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()
    folder: Path | None = None  # where the settings stand, if there are any


def read_config(start: Path | None = None) -> Config:
    start = start or Path.cwd()
    for folder in (start, *start.parents):
        if (path := folder / "pyproject.toml").is_file():
            return _read(path)
    return Config([], {})


def _read(path: Path) -> Config:
    try:
        tools = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {})
    except (OSError, ValueError, RecursionError) as error:
        raise RequestError(f"{path}: {error}") from None
    section = tools.get("policycore", {}) if isinstance(tools, dict) else None
    if not isinstance(section, dict):
        raise RequestError(f"{path}: [tool.policycore] must be a table")
    settings = {"files": [], "variables": {}, **section}
    for key, value in settings.items():
        if key not in _TYPES:
            raise RequestError(f"{path}: [tool.policycore] takes {', '.join(_TYPES)}, not {key}")
        if not isinstance(value, _TYPES[key]):
            raise RequestError(
                f"{path}: {key} in [tool.policycore] must be a {_TYPES[key].__name__}"
            )
    settings["files"] = [os.path.relpath(path.parent / str(each)) for each in settings["files"]]
    settings["variables"] = dict(_variables(settings["variables"]))
    settings |= {key: tuple(map(str, settings.get(key, ()))) for key in ("exclude", "accept")}
    return Config(**settings, folder=path.parent if "policycore" in tools else None)


def _variables(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each as `--var` takes it. TOML makes one table of a map and of names with periods."""
    for name, value in table.items():
        yield (
            prefix + name,
            _as_toml(value) if isinstance(value, bool | list | dict) else str(value),
        )
        if isinstance(value, dict):
            yield from _variables(value, f"{prefix}{name}.")


def append_settings(path: Path, config: Config, missing: list[str]) -> None:
    """Adds the section to a file that has none. Variables that lack a value go in as comments."""
    lines = ["[tool.policycore]"]
    for key in (key for key in _TYPES if key != "variables" and getattr(config, key)):
        lines.append(f"{key} = {_as_toml(getattr(config, key))}")
    if config.variables or missing:
        lines += ["", "[tool.policycore.variables]"]
        lines += [f"{_as_toml(name)} = {_as_toml(v)}" for name, v in config.variables.items()]
        lines += [f'# {_as_toml(name)} = ""' for name in missing]
    old = path.read_bytes() if path.exists() else b""
    new = "\n".join([*([""] * (1 if old.endswith(b"\n") else 2) if old else ()), *lines, ""])
    try:
        tomllib.loads(old.decode("utf-8-sig") + new.encode().decode())
    except ValueError as error:
        raise RequestError(f"{path}: cannot add [tool.policycore]: {error}") from None
    with path.open("a", encoding="utf-8", newline="\r\n" if b"\r\n" in old else "\n") as file:
        file.write(new)


def _as_toml(value: object) -> str:
    """JSON writes text, lists and truth values as TOML does."""
    return json.dumps(value, ensure_ascii=False, default=str)
