"""The parts of the standard library, and of YAML, with which code builds its names and lists."""

import csv
import inspect
import io
import itertools
import math
import posixpath
import re
import textwrap
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from policycore import limits
from policycore.errors import Refusal
from policycore.sources.python import builtins, containers, objects, texts
from policycore.sources.python.branches import LOOP, Branches
from policycore.sources.python.builtins import Model
from policycore.sources.python.containers import if_known, is_definite, listed
from policycore.sources.python.values import (
    Arguments,
    Bindings,
    File,
    Instance,
    Maybe,
    Partial,
    RunDoubt,
    is_open,
    joined,
    opaque,
)
from policycore.sources.records import parse_json

_PATH_FUNCTIONS = ("join", "dirname", "basename", "normpath", "splitext", "split")
_PATH_METHODS = ("joinpath", "with_name", "with_suffix", "as_posix", "relative_to")
_CHARACTER_CLASS = re.compile(r"(?:\[[^\]]{1,80}\]|\\[wWsSdD.]|[\w@ -])\+?")
_TEMPLATE_FIELD = re.compile(r"\$(?:(\w+)|\{(\w+)\})")


def _parsed(parse: Callable[..., Any], m: Branches, arguments: Arguments) -> Any:
    source = arguments.get(0, "stream")
    text = source.text if type(source) is File else source
    if not isinstance(text, str):
        return opaque("parsed", source)
    m.spend_on(len(text))
    try:
        return _plain(parse(text, **_dialect(arguments)))
    except (Refusal, ValueError, TypeError, csv.Error):
        return opaque("parsed", source)


def _dialect(arguments: Arguments) -> dict[str, Any]:
    return {k: v for k, v in arguments.keywords.items() if k in ("delimiter", "fieldnames")}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value if isinstance(value, str | int | float | None) else opaque("date", str(value))


def _yaml(text: str) -> Any:
    from policycore.yaml_documents import parse_yaml  # YAML is slow to import

    return parse_yaml(text, "", typed=True)


def _rows(reader: Any, text: str, **dialect: Any) -> list[Any]:
    return list(reader(io.StringIO(text), **dialect))


def _on_paths(function: Callable[..., Any], m: Branches, arguments: Arguments) -> Any:
    parts = [texts.formatted(m, each) for each in arguments.positional]
    if function in (posixpath.join, PurePosixPath) and any(map(is_open, parts)):
        return joined([piece for each in parts for piece in ("/", each)][1:])
    return if_known(m, "path", function, *parts)


def path_method(m: Branches, path: PurePosixPath, name: str, arguments: Arguments) -> Any:
    if name not in _PATH_METHODS:
        return opaque(name, str(path), *arguments.values())
    return if_known(m, name, getattr(path, name), *arguments.positional)


def file_method(file: File, name: str) -> Any:
    if name == "readlines":
        return file.text.splitlines(keepends=True)
    return file.text if name == "read" else opaque(name)


def _product(m: Branches, arguments: Arguments) -> list[Any]:
    columns = [listed(m, each) for each in arguments.positional]
    if arguments.keywords or (count := math.prod(map(len, columns))) > limits.PYTHON_ITEMS:
        return [Maybe(opaque("product"), RunDoubt(LOOP), True)]
    m.spend(count * len(columns))
    return [_row(each) for each in itertools.product(*columns)]


def _row(items: tuple[Any, ...]) -> Any:
    if is_definite(items):
        return items
    first = next(each for each in items if type(each) is Maybe)
    return first._replace(item=tuple(each.item if type(each) is Maybe else each for each in items))


def _default_dict(m: Branches, arguments: Arguments) -> Any:
    mapping = containers.Defaulting()
    mapping.factory = arguments.get(0)
    return builtins.new_dict(m, arguments._replace(positional=arguments.positional[1:]), mapping)


def _named_tuple(m: Branches, arguments: Arguments) -> Any:
    written = arguments.get(1, "field_names")
    fields = written.replace(",", " ").split() if isinstance(written, str) else listed(m, written)
    if not all(isinstance(each, str) for each in fields):
        return opaque("namedtuple")
    defaults = listed(m, arguments.keywords.get("defaults") or ())
    made = objects.new_class(
        "", [], Bindings(zip(fields[::-1], defaults[::-1], strict=False)), fields
    )
    made.traits.add("NamedTuple")
    return made


def _copy(is_deep: bool, m: Branches, arguments: Arguments) -> Any:
    def copied(value: Any, is_outer: bool = False) -> Any:
        m.spend()
        if not (is_outer or is_deep):
            return value
        if type(value) is Instance and not (value.of and "Enum" in value.of.traits):
            return Instance(value.of, m.made(Bindings(copied(value.attributes, True))))
        if type(value) in (dict, Bindings):
            return m.made({key: copied(each) for key, each in value.items()})
        return m.made(type(value)(map(copied, value))) if type(value) in (list, set) else value

    return copied(arguments.get(0), True)


def _substitute(m: Branches, arguments: Arguments) -> Any:
    """Of `string.Template`. A field that has no value is left for the SQL parser."""
    template, *others = arguments.positional or [None]
    if not isinstance(template, str):
        return opaque("substitute", template)
    values = builtins.new_dict(m, arguments._replace(positional=others))
    pieces, position = [], 0
    for field in _TEMPLATE_FIELD.finditer(template):
        m.spend()
        value = m.apply(objects.attribute(m, values, "get"), field[1] or field[2], field[0])
        pieces += [template[position : field.start()], texts.formatted(m, value)]
        position = field.end()
    return joined([*pieces, template[position:]])


def _template(_: Branches, arguments: Arguments) -> Instance:
    substitute = Partial(opaque("", path="Template.substitute"), arguments)
    return Instance(None, Bindings(substitute=substitute, safe_substitute=substitute))


def _submit(m: Branches, arguments: Arguments) -> Any:
    function, *rest = arguments.positional or [None]
    result = m.call(function, arguments._replace(positional=rest))
    return Instance(
        None, Bindings(result=Partial(opaque("", path="cast"), Arguments([0, result], {})))
    )


def _replace_class(m: Branches, arguments: Arguments) -> Any:
    """`re.sub`, with a pattern too simple to take long: one class of characters."""
    pattern, new, text = (arguments.get(each) for each in range(3))
    is_simple = isinstance(pattern, str) and _CHARACTER_CLASS.fullmatch(pattern)
    if (
        is_simple
        and isinstance(new, str)
        and re.fullmatch(r"[\w -]?", new)
        and len(arguments.values()) == 3
    ):
        with suppress(re.error), warnings.catch_warnings(action="ignore"):
            return if_known(m, "sub", re.sub, pattern, new, text)
    return NotImplemented


def _first(_: Branches, arguments: Arguments) -> Any:
    return arguments.get(0)


LIBRARY: dict[str, Model] = {
    **builtins.BUILTINS,
    **{f"json.{each}": partial(_parsed, parse_json) for each in ("load", "loads")},
    **{f"yaml.{each}": partial(_parsed, _yaml) for each in ("load", "safe_load", "full_load")},
    **{
        f"{module}.{each}": partial(_parsed, tomllib.loads)
        for module in ("tomllib", "tomli", "toml")
        for each in ("load", "loads")
    },
    "csv.reader": partial(_parsed, partial(_rows, csv.reader)),
    "csv.DictReader": partial(_parsed, partial(_rows, csv.DictReader)),
    **{f"os.path.{each}": partial(_on_paths, getattr(posixpath, each)) for each in _PATH_FUNCTIONS},
    "pathlib.Path": partial(_on_paths, PurePosixPath),
    "textwrap.dedent": lambda _, arguments: texts.reshaped(textwrap.dedent, arguments.get(0)),
    "inspect.cleandoc": lambda _, arguments: texts.reshaped(inspect.cleandoc, arguments.get(0)),
    "re.sub": _replace_class,
    "string.Template": _template,
    "Template.substitute": _substitute,
    "itertools.product": _product,
    "itertools.chain": lambda m, given: builtins.chained(m, Arguments([given.positional], {})),
    "itertools.chain.from_iterable": builtins.chained,
    "collections.defaultdict": _default_dict,
    "collections.OrderedDict": builtins.new_dict,
    "collections.namedtuple": _named_tuple,
    "types.SimpleNamespace": lambda m, given: Instance(None, m.made(Bindings(given.keywords))),
    "dataclasses.asdict": builtins.as_dict,
    "copy.copy": partial(_copy, False),
    "copy.deepcopy": partial(_copy, True),
    "functools.partial": lambda _, given: Partial(
        given.get(0), given._replace(positional=given.positional[1:])
    ),
    "concurrent.futures.ThreadPoolExecutor().map": builtins.mapped,
    "concurrent.futures.ThreadPoolExecutor().submit": _submit,
    "concurrent.futures.as_completed": _first,
    **dict.fromkeys(("tqdm.tqdm", "tqdm.auto.tqdm", "tqdm.notebook.tqdm"), _first),
    **dict.fromkeys(("sqlalchemy.text", "sqlalchemy.sql.text", "asyncio.run"), _first),
    **dict.fromkeys(("cast", "typing.cast"), lambda _, arguments: arguments.get(1)),
}
