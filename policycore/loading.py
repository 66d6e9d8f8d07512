"""`load` and `loads`."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

from policycore.datalog.evaluator import Query, Slot
from policycore.decision.cache import DEFAULT_SIZE
from policycore.decision.estate import Estate
from policycore.engine import Engine
from policycore.errors import Refusal, RequestError
from policycore.execution import Run, checked
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.metastore import names
from policycore.metastore.model import empty_store
from policycore.metastore.session import Settings
from policycore.sources.loader import Loader, Progress

_COLLECT_FROM = 100_000  # new objects
_PRIME_FROM = 200  # principals; with fewer, first touches cost too little to matter


class Options(TypedDict, total=False):
    """What `load` and `loads` take."""

    variables: Mapping[str, str] | None
    catalog: str | None  # the defaults for short names
    schema: str | None
    keep_going: bool  # answer in spite of problems, which `engine.problems` then lists
    strict: bool  # assume no object or principal that is not created
    cache_size: int  # 0 turns the decision cache off
    evaluator: str  # "compiled" or "pydatalog"
    progress: Progress | None


def load(*sources: str | PathLike[str], **options: Unpack[Options]) -> Engine:
    """An engine for these files and folders, applied in order. Raises `LoadError`."""
    try:
        paths = [Path(source) for source in sources]
    except TypeError:
        raise RequestError("each source is the path of a file or folder") from None
    return _build(lambda loader: chain.from_iterable(map(loader.read_path, paths)), options)


def loads(sql: str, **options: Unpack[Options]) -> Engine:
    """An engine for this SQL. Raises `LoadError`."""
    if not isinstance(sql, str):
        raise RequestError(f"the statements must be a string, not {type(sql).__name__}")
    return _build(lambda loader: loader.read_sql(sql, "<sql>"), options)


def _build(read: Callable[[Loader], Iterable[Item]], options: Options) -> Engine:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    settings = _settings(options)
    estate = Estate(empty_store(), settings, options.get("evaluator", "compiled"))
    engine = Engine(estate, options.get("cache_size", DEFAULT_SIZE))
    loader = Loader(Variables(settings.variables), options.get("progress"))
    run = Run(estate, settings)
    with collector_paused():
        estate.problems = loader.with_excerpts(run.apply(read(loader), undoable=False))
        if estate.problems and not options.get("keep_going"):
            raise run.error(estate.problems)
        estate.notices = run.session.notices
        estate.settings = settings._replace(defaults=loader.variables.defaults)
        prime(estate)
    return engine


def _settings(options: Options) -> Settings:
    catalog, schema = options.get("catalog"), options.get("schema")
    try:
        if schema is not None:
            parts = tuple(schema.split("."))
            catalog, schema = names.identify("SCHEMA", parts, catalog).split(".")
        elif catalog is not None:
            catalog = names.identify("CATALOG", (catalog,))
    except Refusal as refusal:
        raise RequestError(f"bad default for short names: {refusal.message}") from None
    variables = checked(options.get("variables") or {})
    return Settings(variables, catalog, schema, options.get("strict", False))


def prime(estate: Estate) -> None:
    """Fill the tables that reads share, which costs a large load a few percent."""
    store, prepare = estate.store, estate.evaluator.prepare
    principals = [name for name, _ in store.origins("principal")]
    if estate.evaluator_name != "compiled" or len(principals) < _PRIME_FROM:
        return
    catalogs = [name for (name,) in store.origins("top_level")]
    schemas = [schema for each in catalogs for schema in store.bucket("parent", 1, each)]
    tagged = {row[0] for row in store.origins("column_tag")}
    for keys, predicate, slots in (
        (principals, "acts_as", (Slot.OPEN,)),
        (schemas, "holder", ("USE SCHEMA", Slot.OPEN)),
        (schemas, "heir", ("SELECT", Slot.OPEN)),
        (schemas, "blanket_over", ()),
        (tagged, "troubled", ()),
    ):
        ask = prepare(Query(predicate, (Slot.GIVEN, *slots)))
        for key in keys:
            ask(key)


@contextmanager
def collector_paused() -> Iterator[None]:
    """A load makes millions of objects and no cycles, so collecting during it only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _COLLECT_FROM:
                gc.collect()  # once, now, and not three times during someone's first checks
            gc.enable()
