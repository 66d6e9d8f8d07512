"""List every securable on which a principal may do something, or else all that it holds.

policycore what-can -f governance/ ana@acme.com SELECT --workspace bi
policycore what-can -f governance/ ana@acme.com
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from policycore.analysis import listings, selection
from policycore.cli import listing, options
from policycore.decision.requests import Asker, Context, resolve_place, resolve_principal
from policycore.metastore.estate import Estate


def configure(parser: ArgumentParser) -> None:
    options.add_question(parser, "principal")
    parser.add_argument("action", nargs="?", help="a privilege or an operation, such as SELECT")
    listing.configure(parser)
    options.add_context(parser)


def run(arguments: Namespace) -> int:
    context = Context(**options.context(arguments))
    with options.engine_to_ask(arguments).estate() as estate:
        # An empty list for a misspelt name would read as "nothing".
        if context.groups is None:
            selection.principal(estate, arguments.principal)
        workspaces = selection.asked_workspaces(estate, context.workspace)
        if arguments.action is None:
            principal = resolve_principal(estate, arguments.principal, context.groups)
            held = listings.holdings(estate, principal)
            rows = [each._asdict() | {"origin": str(each.origin)} for each in held]
            listing.write(arguments, list(listings.Holding._fields), rows)
        else:
            listing.write(arguments, ["securable"], _rows(estate, arguments, context, workspaces))
    return 0


def _rows(
    estate: Estate, arguments: Namespace, context: Context, workspaces: list[str]
) -> list[dict[str, Any]]:
    principal = resolve_principal(estate, arguments.principal, context.groups)
    asker = Asker(principal, *resolve_place(context))
    found: dict[str, list[str]] = {}
    for workspace in workspaces:
        for each in listings.what_can(
            estate, asker._replace(workspace=workspace), arguments.action
        ):
            found.setdefault(each, []).append(workspace)
    rows: list[dict[str, Any]] = [{"securable": each} for each in sorted(found)]
    for row in rows if len(workspaces) > 1 else ():
        row["workspaces"] = listing.workspace_names(found[row["securable"]], workspaces)
    asked = [
        asker._replace(workspace=found[each][0]).request(estate, arguments.action, each)
        for each in sorted(found)
    ]
    listing.add_protections(estate, rows, asked)
    listing.add_routes(estate, arguments, rows, asked)
    return rows
