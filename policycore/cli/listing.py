"""What `who-can` and `what-can` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterator
from typing import Any

from policycore.cli import options
from policycore.decision.decider import Decider
from policycore.decision.requests import Request
from policycore.explain.explanation import Ground
from policycore.explain.reasons import Narrator
from policycore.metastore.estate import Estate

Rows = list[dict[str, Any]]

# Each is a column only if some row has something to say in it.
_OPTIONAL = ("on", "through", "workspaces", "masked", "filtered", "lacks", "doubt", "routes")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--routes", action="store_true", help="show the grants and groups behind each")
    options.add_table_format(parser)
    options.add_sources(parser)


def add_protections(estate: Estate, rows: Rows, requests: list[Request]) -> None:
    for row, decision in zip(rows, map(Decider(estate).decide, requests), strict=True):
        row["masked"] = list(decision.masks)
        row["filtered"] = [each.function for each in decision.row_filters]


def add_routes(estate: Estate, arguments: Namespace, rows: Rows, requests: list[Request]) -> None:
    narrator = Narrator(estate)
    for row, request in zip(rows, requests, strict=True) if arguments.routes else ():
        row["routes"] = list(dict.fromkeys(_stated(tuple(narrator.routes(request.goal)))))


def workspace_names(found: Collection[str], asked: int) -> list[str]:
    return ["all"] if len(found) == asked else [e or "(none given)" for e in sorted(found)]


def titles_of(always: list[str], rows: Rows) -> list[str]:
    more = (each for each in _OPTIONAL if each not in always)
    return always + [title for title in more if any(row.get(title) for row in rows)]


def write(arguments: Namespace, titles: list[str], rows: Rows) -> None:
    arguments.answer.write_rows(titles_of(titles, rows), rows)


def _stated(routes: tuple[tuple[Ground, ...], ...]) -> Iterator[str]:
    for ground in (ground for route in routes for ground in route):
        yield from [f"{ground.text} ({ground.origin})"] if ground.origin else _stated(ground.routes)
