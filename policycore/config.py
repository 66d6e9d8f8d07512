"""`[tool.policycore]` in the nearest `pyproject.toml`."""

import os
import tomllib
from pathlib import Path
from typing import NamedTuple

from policycore.errors import RequestError

_TYPES = {"files": list, "variables": dict, "catalog": str, "schema": str, "strict": bool}


class Config(NamedTuple):
    files: list[str]
    variables: dict[str, str]
    catalog: str | None = None
    schema: str | None = None
    strict: bool = False


def read_config(start: Path | None = None) -> Config:
    start = start or Path.cwd()
    for folder in (start, *start.parents):
        if (path := folder / "pyproject.toml").is_file():
            return _read(path)
    return Config([], {})


def _read(path: Path) -> Config:
    try:
        tools = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {})
    except (OSError, ValueError) as error:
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
    return Config(**settings)
