"""The options that commands share, and the engine that they describe."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from policycore.config import read_config
from policycore.decision.estate import EVALUATORS
from policycore.engine import Engine
from policycore.errors import Notice, Problem, RequestError
from policycore.loading import Options, load
from policycore.sources.loader import Progress

_QUIET_SECONDS = 1  # a load that ends sooner shows no progress bar


def add_sources(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("sources", "defaults: [tool.policycore] in pyproject.toml")
    add = group.add_argument
    add("-f", "--file", action="append", metavar="PATH", help="a file or folder; may be repeated")
    add("--var", action="append", default=[], metavar="NAME=VALUE", help="a variable's value")
    add("--catalog", help="the catalog of short names")
    add("--schema", help="the schema of short names")
    add("--keep-going", action="store_true", help="answer in spite of problems in the sources")
    add("--strict", action="store_true", help="refuse names that no source creates")
    add("-v", "--verbose", action="store_true", help="also list the files that are passed over")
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


def table_format(arguments: Namespace) -> str:
    return "json" if arguments.json else "csv" if arguments.csv else "table"


def context(arguments: Namespace) -> dict[str, Any]:
    place = {"workspace": arguments.workspace, "compute": arguments.compute}
    return place | {"groups": arguments.group} if "group" in arguments else place


def load_engine(
    arguments: Namespace, sources: Sequence[str] | None = None, required: bool = True
) -> Engine:
    """The engine for `sources`, or else for `-f`, or else for the configured files."""
    config = read_config()
    paths = (arguments.file or config.files) if sources is None else sources
    if required and not paths:
        raise RequestError("no sources: give -f, or set files under [tool.policycore]")
    options = Options(
        variables=config.variables | dict(map(_variable, arguments.var)),
        catalog=arguments.catalog or config.catalog,
        schema=arguments.schema or (None if arguments.catalog else config.schema),
        keep_going=arguments.keep_going,
        strict=arguments.strict or config.strict,
        evaluator=arguments.evaluator,
    )
    with progress_bar() as options["progress"]:
        engine = load(*paths, **options)
    report(arguments, engine.notices, engine.problems)
    return engine


def report(arguments: Namespace, notices: Sequence[Notice], problems: Sequence[Problem]) -> None:
    """What a load had to say, on standard error."""
    for notice in notices:
        if arguments.verbose or not notice.verbose:
            print(notice, file=sys.stderr)
    if problems:
        warning = f"{len(problems):,} problem(s) passed over; answers may allow too much"
        print(*problems, f"policycore: {warning}", sep="\n", file=sys.stderr)


def _variable(assignment: str) -> tuple[str, str]:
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
