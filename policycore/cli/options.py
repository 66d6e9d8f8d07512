"""The options that commands share: the engine that they describe, and the files that they name."""

import gc
import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from policycore.cli import digest
from policycore.datalog.collector import collector_paused
from policycore.engine.cached_loading import load_cached
from policycore.engine.config import read_config
from policycore.engine.engine import Engine
from policycore.engine.loading import Options, configured_options, load
from policycore.errors import LoadError, Notice, Problem, RequestError
from policycore.metastore.estate import EVALUATORS
from policycore.sources.loader import Progress

_QUIET_SECONDS = 1  # a load that ends sooner shows no progress bar
_LOOKED_AT = 256  # bytes of a file that is to be replaced


def add_sources(parser: ArgumentParser, or_metastore: bool = True) -> None:
    defaults = "defaults: [tool.policycore] in pyproject.toml, or else the current folder"
    group = parser.add_argument_group("sources", defaults)
    add = group.add_argument
    add("-f", "--file", action="append", metavar="PATH", help="a file or folder; may be repeated")
    parser.set_defaults(metastore=None)
    if or_metastore:
        add("--metastore", metavar="URL", help="a shared metastore, in place of files")
    add("--exclude", action="append", default=[], metavar="PATTERN", help="as in .gitignore")
    add("--var", action="append", default=[], metavar="NAME=VALUE", help="a variable's value")
    add("--catalog", help="the catalog of short names")
    add("--schema", help="the schema of short names")
    add("--keep-going", action="store_true", help="go on in spite of problems, and exit as usual")
    add("--strict", action="store_true", help="refuse names that no source creates")
    add("--no-cache", action="store_true", help="neither use nor keep an earlier load")
    add("-v", "--verbose", action="store_true", help="list every problem, and what is passed over")
    add("--evaluator", choices=EVALUATORS, default="compiled", help="default: %(default)s")


def add_context(parser: ArgumentParser, groups: bool = True) -> None:
    add = parser.add_argument_group("context").add_argument
    add("-w", "--workspace", help="without one, what is isolated is out of reach")
    modes = "serverless (default), warehouse, standard, dedicated, dedicated_legacy, no_isolation"
    add("--compute", default="serverless", metavar="MODE", help=f"{modes} or external")
    if groups:
        add("--group", action="append", help="vouch that the principal is in it; may be repeated")


def add_question(parser: ArgumentParser, *parts: str) -> None:
    helps = {
        "principal": "a user, service principal or group, or 'RECIPIENT name'",
        "action": "a privilege or an operation: SELECT, USE_SCHEMA, DROP, ...",
        "resource": "prod.sales.orders, 'EXTERNAL LOCATION raw', s3://bucket/path, ...",
    }
    for part in parts:
        parser.add_argument(part, help=helps[part])


def add_table_format(parser: ArgumentParser) -> None:
    parser.add_argument("--csv", action="store_true", help="print CSV")


def context(arguments: Namespace) -> dict[str, Any]:
    place = {"workspace": arguments.workspace, "compute": arguments.compute}
    return place | {"groups": arguments.group} if "group" in arguments else place


def sources_of(arguments: Namespace) -> list[str]:
    """What `-f` names, or else the settings. With neither, it is the current folder."""
    return arguments.file or read_config().files or ["."]


def engine_to_ask(arguments: Namespace, sources: Sequence[str] | None = None) -> Engine:
    """An engine in spite of any problems. They go to `arguments.answer`, which marks the answer."""
    engine = load_quietly(arguments, sources, keep_going=True)
    take_note(arguments, engine.notices, engine.problems, engine.accepted)
    return engine


def whole_engine(arguments: Namespace, sources: Sequence[str] | None = None) -> Engine:
    """An engine for a command that acts on the answer or stores it. It needs clean sources.

    Only --keep-going lets a problem pass.
    """
    engine = load_quietly(arguments, sources, arguments.keep_going)
    if engine.problems and not arguments.keep_going:  # those of a snapshot
        raise LoadError(engine.problems)
    take_note(arguments, engine.notices, engine.problems, engine.accepted)
    return engine


def load_quietly(arguments: Namespace, sources: Sequence[str] | None, keep_going: bool) -> Engine:
    if arguments.metastore is not None:
        return _latest_revision(arguments)
    paths = sources_of(arguments) if sources is None else sources
    options = load_options(arguments) | Options(
        # A path that is mistyped leaves nothing to answer from.
        keep_going=keep_going and (arguments.keep_going or all(map(os.path.exists, paths))),
        errs_to_alarm=arguments.command in ("diff", "lint", "test", "who-can"),  # assurances
    )
    with progress_bar() as options["progress"], collector_paused():
        engine = (load if arguments.no_cache else load_cached)(*paths, **options)
        if arguments.ends_after_load:
            gc.freeze()  # looking for garbage among the facts would take longer than the question
    return engine.for_one_thread()


def load_options(arguments: Namespace) -> Options:
    """Those of the settings, and over them those of the command line."""
    config = read_config()
    return configured_options(config) | Options(
        variables=config.variables | dict(map(variable, arguments.var)),
        catalog=arguments.catalog or config.catalog,
        schema=arguments.schema or (None if arguments.catalog else config.schema),
        strict=arguments.strict or config.strict,
        exclude=[*config.exclude, *arguments.exclude],
        evaluator=arguments.evaluator,
    )


def _latest_revision(arguments: Namespace) -> Engine:
    """A copy, so that one command answers from one revision, and can change nothing."""
    from policycore.engine.shared.opening import copy_of_latest  # SQLAlchemy is slow to import

    if arguments.file:
        raise RequestError("give -f or --metastore, and not both")
    options = Options(variables=dict(map(variable, arguments.var)), strict=arguments.strict)
    options |= Options(catalog=arguments.catalog, schema=arguments.schema)
    return copy_of_latest(arguments.metastore, arguments.evaluator, options).for_one_thread()


def take_note(
    arguments: Namespace,
    notices: Sequence[Notice],
    problems: Sequence[Problem],
    accepted: Sequence[Problem] = (),
) -> None:
    """Prints what a load had to say on standard error, and has the answer marked."""
    if arguments.command == "sql":  # here a Parquet file is data, and not a skipped source
        notices = [each for each in notices if not each.origin.file.lower().endswith(".parquet")]
    arguments.answer.problems += problems
    arguments.answer.accepted += accepted
    taken = [Notice(each.origin, f"accepted as {each.id}: {each.message}") for each in accepted]
    for line in (
        *digest.notice_lines(notices, arguments.verbose),
        *digest.notice_lines(taken, arguments.verbose),
        *digest.problem_lines(problems, arguments.verbose),
    ):
        print(line, file=sys.stderr)


def variable(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not (name and equals):
        raise RequestError(f"--var takes NAME=VALUE, not {assignment!r}")
    return name, value


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    started, bars = time.monotonic(), list[Any]()

    def show(file: str, line: int, lines: int) -> None:
        if not bars and time.monotonic() - started > _QUIET_SECONDS:
            from rich import progress
            from rich.console import Console

            name = progress.TextColumn("{task.description}", markup=False)
            columns = name, progress.BarColumn(), progress.TaskProgressColumn()
            bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            bars.extend([stack.enter_context(bar), bar.add_task("")])
        if bars:
            bars[0].update(bars[1], description=ascii(file)[1:-1], completed=line, total=lines)

    with ExitStack() as stack:
        yield show if sys.stderr.isatty() else None


def refuse_other_file(path: Path, sort: str, is_of_sort: Callable[[bytes], object]) -> None:
    """Refuse to overwrite a file of another sort, as `--junit *.sql` would do.

    `is_of_sort` is given the file's first bytes.
    """
    if path.suffix.lower() == ".sql":
        raise RequestError(f"{path} is named like SQL and is no {sort}, so it is not written")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_LOOKED_AT)
        if start.strip() and not is_of_sort(start):
            raise RequestError(f"{path} exists and is no {sort}, so it is not replaced")
