"""List everyone who may do something, or who sees a column unmasked.

  policycore who-can -f governance/ SELECT prod.sales.orders --routes
  policycore who-can -f governance/ MODIFY "TABLES TAGGED 'tier' = 'gold' IN prod"
  policycore who-can -f governance/ --clear prod.sales.customers.email

With no --workspace it covers every one, and says in which. Those who are only a gate away are
listed apart.
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from policycore.analysis.audiences import Question, Way
from policycore.analysis.selection import parse_selector, selector_within
from policycore.cli import listing, options, output
from policycore.decision import requests
from policycore.decision.requests import Context, Request
from policycore.decision.sight import doubt_about
from policycore.decision.suppositions import SOMEONE
from policycore.errors import RequestError, first_few
from policycore.lineage.dependencies import is_routine
from policycore.lineage.graph import ANY
from policycore.lineage.visibility import reading_action
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import only_inherited

_MOST_NAMED = 3
_HEADINGS = {
    True: "A gate away, and the sources do not prove that it is closed:",
    False: "A gate away:",
}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", help="a privilege or an operation, such as SELECT")
    add("resource", nargs="*", help="a securable, a path, or a selector such as TABLES IN prod")
    add("--clear", metavar="COLUMN", help="list who sees it unmasked instead; or a selector")
    listing.configure(parser)
    options.add_context(parser, groups=False)


def run(arguments: Namespace) -> int:
    if bool(arguments.clear) == bool(arguments.resource) or (arguments.clear and arguments.action):
        raise RequestError("give an action and a resource, or else --clear COLUMN")
    with options.engine_to_ask(arguments).estate() as estate:
        resource = arguments.clear or _resource(estate, arguments)
        context = Context(**options.context(arguments))
        question = Question(estate, arguments.action, resource, context)
        audience = question.audience()
        rows = [_row(estate, question, *each, arguments) for each in audience.items()]
        asked = [_request(estate, question, each, ways[0]) for each, ways in audience.items()]
        if len(question.targets) == 1:
            listing.add_protections(estate, rows, asked)
        listing.add_routes(estate, arguments, rows, asked)
        apart = [
            (is_open, _row(estate, question, principal, ways, arguments) | {"lacks": lacks})
            for principal, ways, lacks, is_open in question.apart(audience)
        ]
    titles = ["principal", "kind", *(["sees"] if arguments.clear else [])]
    if arguments.answer.form != "table":
        # Those who are certainly shut out would only be misread as allowed.
        listing.write(arguments, titles, rows + [row for is_open, row in apart if is_open])
        return 0
    listing.write(arguments, titles, rows)
    for is_open, heading in _HEADINGS.items():
        if near := [row for each, row in apart if each == is_open]:
            output.write_styled([[("", "")], [(heading, "yellow")]])
            shown = listing.titles_of(titles, near)
            output.write_table(shown, output.cells(shown, near))
    return 0


def _resource(estate: Estate, arguments: Namespace) -> str:
    """SELECT on a schema means on the tables in it."""
    written, action = " ".join(arguments.resource), requests.resolve_action(arguments.action)
    if parse_selector(written):
        return written
    name = requests.resolve_resource(estate, action, written)
    return (
        selector_within(action, name) if only_inherited(action, estate.kind_of(name)) else written
    )


def _request(estate: Estate, question: Question, principal: str, way: Way) -> Request:
    action = reading_action(estate, way.securable) if question.is_of_sight else question.action
    return Request(
        principal, action, way.securable, min(way.workspaces, default=""), question.compute
    )


def _row(
    estate: Estate, question: Question, principal: str, ways: list[Way], arguments: Namespace
) -> dict[str, Any]:
    kind = "user" if principal == SOMEONE else estate.kind_of_principal(principal) or "recipient"
    row: dict[str, Any] = {"principal": str(principal), "kind": kind.lower()}
    if question.is_of_sight:
        row["sees"] = min(each.sight for each in ways)
        table, workspaces, _, column = ways[0]
        if row["sees"] == "depends" and column != ANY and not is_routine(table):
            workspace = min(workspaces, default="")
            row["doubt"] = doubt_about(estate, principal, workspace, table, column)
    places = list(dict.fromkeys(each.securable for each in ways))
    if places != [*question.targets] or len(places) > 1:
        listed = [each if "/" in each else names.plain(each) for each in places]
        shown = first_few(listed, _MOST_NAMED) if arguments.answer.form == "table" else listed
        row["through" if question.is_of_sight else "on"] = shown
    if len(question.workspaces) > 1:
        found = {workspace for each in ways for workspace in each.workspaces}
        row["workspaces"] = listing.workspace_names(found, len(question.workspaces))
    return row
