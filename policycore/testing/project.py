"""The estate that `[tool.policycore]` describes, loaded once for all tests."""

from functools import cache
from os import PathLike
from pathlib import Path

from policycore.config import read_config
from policycore.engine import Engine
from policycore.errors import LoadError, RequestError
from policycore.loading import load


def configured_engine(start: str | PathLike[str] = ".", *, required: bool = True) -> Engine:
    """A fork of the estate that the nearest `pyproject.toml` at or above `start` configures."""
    config = read_config(Path(start).resolve())
    if required and not config.files:
        raise RequestError(f"no sources: set files under [tool.policycore], at or above {start}")
    variables = tuple(config.variables.items())
    loaded = _load(Path.cwd(), tuple(config.files), variables, *config[2:5])
    if isinstance(loaded, LoadError):
        raise LoadError(loaded.problems)
    return loaded.fork()


@cache
def _load(
    _relative_to: Path,
    files: tuple[str, ...],
    variables: tuple[tuple[str, str], ...],
    catalog: str | None,
    schema: str | None,
    strict: bool,
) -> Engine | LoadError:
    try:
        return load(
            *files, variables=dict(variables), catalog=catalog, schema=schema, strict=strict
        )
    except LoadError as error:  # kept, or every test would read the sources again
        return error
