"""The functions, filters and objects of dbt's Jinja that need to know nothing of the project.

The sandbox hides from templates whatever starts with an underscore.
"""

import json
import re
from ast import literal_eval
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import yaml

from policycore.errors import Refusal
from policycore.sources.dbt.branching import RUN_TIME, is_blank
from policycore.sources.dbt.budget import JinjaBudget
from policycore.sources.dbt.outcomes import Rendered
from policycore.yaml_documents import parse_yaml

_MOST_REGEX_STEPS = 10**8


class PackageObject:
    """`dbt_utils` in `dbt_utils.star(...)`."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def __getitem__(self, name: str) -> Any:
        return self._find(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self._find(name) or default


class Returned(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


class Raised(Exception):
    """The template stops the run on purpose."""


class Lenient(SimpleNamespace):
    """One of dbt's objects. Any attribute that is not listed has an unknown value."""

    def __getattr__(self, name: str) -> str:
        if name.startswith(("_", "jinja_", "unsafe_", "alters_")):  # what Jinja asks of anything
            raise AttributeError(name)
        return RUN_TIME

    def __repr__(self) -> str:
        return RUN_TIME


class _Command(str):
    """Teams build with `dbt run` or with `dbt build`, so a test for either holds."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return other in ("run", "build")

    def __ne__(self, other: object) -> bool:
        return not self == other


def plain(value: Any) -> Any:
    """A copy of YAML's values as plain dicts and lists, without their line numbers."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list) else value


def nothing(*_: Any, **__: Any) -> str:
    return ""


def as_native(value: Any) -> Any:
    try:
        return literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError):
        return value


def as_bool(value: Any) -> bool:
    return {"true": True, "false": False}[str(value).strip().lower()]


FILTERS: dict[str, Callable[..., Any]] = {
    "as_text": str,
    "as_bool": as_bool,
    "as_number": as_native,
    "as_native": as_native,
}


def functions(budget: JinjaBudget) -> dict[str, Any]:
    def pure(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(subject: Any, *args: Any, **kwargs: Any) -> Any:
            if blanks := [each for each in (subject, *args) if is_blank(each)]:
                return blanks[0]
            budget.before(name, subject, (*args, *kwargs.values()))
            return budget.made(function(subject, *args, **kwargs))

        return call

    table: dict[str, Callable[..., Any]] = {
        "fromjson": _or_default(json.loads),
        "fromyaml": _or_default(lambda text: plain(parse_yaml(text, "", typed=True))),
        "tojson": _or_default(json.dumps),
        "toyaml": _or_default(yaml.safe_dump),
        # In order of first appearance, so that each run gives the same.
        **dict.fromkeys(("set", "set_strict"), lambda values, *_: list(dict.fromkeys(values))),
        **dict.fromkeys(("zip", "zip_strict"), lambda *lists, **_: list(zip(*lists, strict=False))),
    }
    searches = ("match", "search", "fullmatch", "findall", "split", "sub")
    regex = {name: pure(name, _bounded(getattr(re, name), budget)) for name in searches}
    exceptions = dict.fromkeys(("raise_compiler_error", "raise_database_error"), _raise)
    return {name: pure(name, function) for name, function in table.items()} | {
        "return": _return,
        "modules": Lenient(re=Lenient(**regex, escape=re.escape, I=re.I, IGNORECASE=re.I)),
        "exceptions": Lenient(**exceptions, warn=nothing),
        "flags": Lenient(
            FULL_REFRESH=False, WHICH=_Command("build"), STORE_FAILURES=False, EMPTY=False
        ),
        "should_full_refresh": lambda: False,
        **dict.fromkeys(("log", "print", "debug", "write", "store_result"), nothing),
        **dict.fromkeys(("run_started_at", "invocation_id", "dbt_version", "thread_id"), RUN_TIME),
        **dict.fromkeys(("load_result", "invocation_args_dict", "local_md5", "sql"), RUN_TIME),
    }


def _return(value: Any) -> None:
    raise Returned(value)


def _raise(message: str, *_: Any) -> None:
    raise Raised(message)


def _or_default(convert: Callable[[Any], Any]) -> Callable[..., Any]:
    def call(value: Any, default: Any = None, **_: Any) -> Any:
        try:
            return convert(value)
        except (ValueError, Refusal, yaml.YAMLError):
            return default

    return call


def _bounded(search: Callable[..., Any], budget: JinjaBudget) -> Callable[..., Any]:
    """Nothing interrupts a regular expression, so one that may backtrack for long is not tried."""

    def call(pattern: str, *args: Any, **kwargs: Any) -> Any:
        *others, text = [each for each in (*args, *kwargs.values()) if isinstance(each, str)]
        budget.before("sub", text, tuple(others))
        bare = re.sub(r"\\.|\[(?:\\.|[^\]])+\]|\(\?", "x", pattern)
        repeats, choices = len(re.findall(r"[*+{]", bare)), len(re.findall(r"[?|]", bare))
        worst = (len(text) + 1) ** min(repeats + 1, 30) << min(choices, 30)
        if worst > _MOST_REGEX_STEPS or re.search(r"\)[*+{]", bare):
            return RUN_TIME
        budget.step(worst // 10_000)
        return search(pattern, *args, **kwargs)

    return call


class VarObject:
    def __init__(self, value: Callable[..., Any], has_var: Callable[[str], bool]) -> None:
        self._value, self.has_var = value, has_var

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._value(*args, **kwargs)


class ConfigObject:
    def __init__(self, values: dict[str, Any], run: Rendered) -> None:
        self._values, self._run = values, run

    def __call__(self, values: Any = (), /, **named: Any) -> str:
        self._run.configs.append({str(key): each for key, each in dict(values, **named).items()})
        return ""

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def set(self, name: str, value: Any) -> str:
        return self({name: value})

    def get(self, name: str, default: Any = None, **_: Any) -> Any:
        value = self._values.get(name)
        return default if value is None else value

    def meta_get(self, name: str, default: Any = None, **_: Any) -> Any:
        return self.get("meta", {}).get(name, default)

    require, meta_require = get, meta_get
