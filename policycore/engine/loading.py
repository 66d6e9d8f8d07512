"""`load` and `loads`."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from policycore.datalog.collector import collector_paused
from policycore.decision.cache import DEFAULT_SIZE
from policycore.engine.backend import Backend
from policycore.engine.config import Config
from policycore.engine.engine import Engine
from policycore.engine.execution import Run, checked
from policycore.engine.listening import Listener
from policycore.errors import LoadError, Origin, Problem, Refusal, RequestError
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.metastore import names, unknown_names
from policycore.metastore.estate import Estate
from policycore.metastore.model import empty_store
from policycore.metastore.session import Settings
from policycore.persistence.detection import is_snapshot
from policycore.sources.files import Exclusions
from policycore.sources.loader import Loader, Progress
from policycore.unknowns import split_dots


class Options(TypedDict, total=False):
    """What `load` and `loads` take."""

    variables: Mapping[str, str] | None
    catalog: str | None  # the defaults for short names
    schema: str | None
    keep_going: bool  # answer in spite of problems, which `engine.problems` then lists
    accept: Iterable[str]  # the IDs of problems that are no longer to count
    exclude: Iterable[str]  # patterns of files to leave out of folders, as in `.gitignore`
    errs_to_alarm: bool  # of statements that may not run, apply those that give access
    strict: bool  # assume no object or principal that is not created
    cache_size: int  # 0 turns the decision cache off
    evaluator: str  # "compiled" or "pydatalog"
    progress: Progress | None
    audit: str | PathLike[str] | Callable[[dict[str, Any]], object] | None  # a log, or a function


def configured_options(config: Config) -> Options:
    return Options(
        variables=config.variables,
        catalog=config.catalog,
        schema=config.schema,
        strict=config.strict,
        exclude=config.exclude,
        accept=config.accept,
    )


def load(*sources: str | PathLike[str], **options: Unpack[Options]) -> Engine:
    """An engine for these files and folders, applied in order. Raises `LoadError`.

    The first may be a snapshot.
    """
    return _load(sources, options, plans_ahead=True)


def load_for_few_checks(*sources: str, **options: Unpack[Options]) -> Engine:
    """As `load`, for a command: it has the engine to itself, and would not use plans made ahead."""
    return _load(sources, options, plans_ahead=False).for_one_thread()


def _load(sources: Iterable[str | PathLike[str]], options: Options, plans_ahead: bool) -> Engine:
    try:
        paths = [Path(source) for source in sources]
    except TypeError:
        raise RequestError("each source is the path of a file or folder") from None
    snapshot = paths.pop(0) if paths and is_snapshot(paths[0]) else None
    if misplaced := [Origin(str(path)) for path in paths if is_snapshot(path)]:
        message = "a snapshot holds a whole metastore, so it can only be the first source"
        raise LoadError(Problem(origin, "refused", message) for origin in misplaced)
    return _build(
        lambda loader: chain.from_iterable(map(loader.read_path, paths)),
        options,
        from_files=True,
        plans_ahead=plans_ahead and not snapshot,  # it would take longer than a snapshot's opening
        snapshot=snapshot,
    )


def loads(sql: str, **options: Unpack[Options]) -> Engine:
    """An engine for this SQL. Raises `LoadError`."""
    if not isinstance(sql, str):
        raise RequestError(f"the statements must be a string, not {type(sql).__name__}")
    return _build(lambda loader: loader.read_sql(sql, "<sql>"), options, from_files=False)


def _build(
    read: Callable[[Loader], Iterable[Item]],
    options: Options,
    from_files: bool,
    plans_ahead: bool = True,
    snapshot: Path | None = None,
) -> Engine:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    with collector_paused():
        estate = _first_estate(snapshot, options)
        backend = Backend(estate, options.get("cache_size", DEFAULT_SIZE))
        engine = Engine(backend, listeners_for(options))
        # A program that passes text is there to give its values. A repository's are often not.
        keeps_unknowns = from_files and not estate.settings.strict
        settings = estate.settings._replace(keeps_unknowns=keeps_unknowns)
        settings = settings._replace(errs_to_alarm=options.get("errs_to_alarm", False))
        variables = Variables(settings.variables, keeps_unknowns=keeps_unknowns)
        short_names = settings.catalog, settings.schema
        exclusions = Exclusions(_texts(options, "exclude"))
        loader = Loader(variables, options.get("progress"), exclusions, short_names)
        run = Run(estate, settings)
        items = chain(read(loader), loader.finish(estate.facts))
        problems = run.apply(items, undoable=False)
        if keeps_unknowns and loader.formats:  # what a snapshot holds was judged when it was made
            problems += run.apply(unknown_names.findings(estate.facts))
        problems = loader.with_ids(problems) if problems else []
        accepted = _texts(options, "accept")
        if not options.get("keep_going") and (
            left := [p for p in problems if p.id not in accepted]
        ):
            raise run.error(left)
        problems = [*estate.problems, *problems]
        estate.accepted += [each for each in problems if each.id in accepted]
        estate.problems = [each for each in problems if each.id not in accepted]
        estate.notices += run.session.notices
        estate.formats = loader.formats
        estate.settings = estate.settings._replace(defaults=loader.variables.defaults)
        if plans_ahead:
            backend.checker.plan_ahead()
    return engine


def _texts(options: Options, name: Literal["accept", "exclude"]) -> dict[str, None]:
    given = options.get(name, ())
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else [*given]
    if not all(each and isinstance(each, str) for each in listed):
        raise RequestError(f"{name} is a list of strings, none of them empty")
    return dict.fromkeys(listed)


def _first_estate(snapshot: Path | None, options: Options) -> Estate:
    evaluator = options.get("evaluator", "compiled")
    if snapshot is None:
        return Estate(empty_store(), settings_from(options, Settings({})), evaluator)
    from policycore.persistence import snapshots

    estate = snapshots.read(snapshot, evaluator)
    if options.get("strict") and not estate.settings.strict:
        relations = ("assumed", "assumed_principal", "assumed_workspace")
        if assumed := [name for each in relations for (name,) in estate.store.origins(each)]:
            message = f"this snapshot assumes {min(assumed)}, which strict refuses"
            raise LoadError([Problem(Origin(str(snapshot)), "refused", message)])
    estate.settings = settings_from(options, estate.settings)
    return estate


def listeners_for(options: Options) -> list[Listener]:
    if (audit := options.get("audit")) is None:
        return []
    from policycore.engine.auditing import Auditor

    return [Auditor(audit)]


def settings_from(options: Options, saved: Settings) -> Settings:
    """The settings that the options give, and otherwise those that were saved with the facts."""
    catalog, schema = options.get("catalog"), options.get("schema")
    if catalog is None:
        catalog, schema = saved.catalog, saved.schema if schema is None else schema
    try:
        if schema is not None:
            parts = tuple(split_dots(schema))
            catalog, schema = split_dots(names.identify("SCHEMA", parts, catalog))
        elif catalog is not None:
            catalog = names.identify("CATALOG", (catalog,))
    except Refusal as refusal:
        raise RequestError(f"bad default for short names: {refusal.message}") from None
    variables = checked(options.get("variables") or {})
    return Settings(variables, catalog, schema, options.get("strict", False) or saved.strict)
