"""The estate that `[tool.policycore]` describes, loaded once for all tests."""

from os import PathLike
from pathlib import Path

from policycore.engine.cached_loading import load_cached
from policycore.engine.config import Config, read_config
from policycore.engine.engine import Engine
from policycore.engine.loading import configured_options
from policycore.errors import LoadError, RequestError

_LOADED: dict[tuple[Path, str], Engine | LoadError] = {}


def configured_engine(start: str | PathLike[str] = ".", *, required: bool = True) -> Engine:
    """A fork of the estate that the nearest `pyproject.toml` at or above `start` configures."""
    config = read_config(Path(start).resolve())
    if required and not config.files:
        raise RequestError(f"no sources: set files under [tool.policycore], at or above {start}")
    key = Path.cwd(), repr(config)
    if key not in _LOADED:
        _LOADED[key] = _load(config)
    if isinstance(loaded := _LOADED[key], LoadError):
        raise LoadError(loaded.problems)
    return loaded.fork()


def _load(config: Config) -> Engine | LoadError:
    try:
        return load_cached(*config.files, **configured_options(config))
    except LoadError as error:  # kept, or every test would read the sources again
        return error
