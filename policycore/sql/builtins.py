"""The names in builtins.toml, by kind."""

import tomllib
from importlib.resources import files

_LISTS = tomllib.loads((files(__package__) / "builtins.toml").read_text("utf-8"))

SYNONYMS: dict[str, str] = _LISTS["synonyms"]
RANDOM = frozenset[str](_LISTS["random"].split())
AGGREGATE = frozenset[str](_LISTS["aggregate"].split())
WINDOW = frozenset[str](_LISTS["window"].split())
GENERATOR = frozenset[str](_LISTS["generator"].split())
ANSWERED = frozenset[str](_LISTS["answered"].split())
WITHHELD = frozenset[str](_LISTS["withheld"].split())
ALLOWED = frozenset[str](_LISTS["scalar"].split()) | RANDOM | AGGREGATE | WINDOW | GENERATOR
