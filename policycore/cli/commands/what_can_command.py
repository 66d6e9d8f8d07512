"""List every securable on which a principal may do something, or else all that it holds.

policycore what-can -f governance/ ana@acme.com SELECT --workspace bi
policycore what-can -f governance/ ana@acme.com
"""

from argparse import ArgumentParser, Namespace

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
        principal = resolve_principal(estate, arguments.principal, context.groups)
        if arguments.action is None:
            held = listings.holdings(estate, principal)
            rows = [each._asdict() | {"origin": str(each.origin)} for each in held]
            listing.write(arguments, list(listings.Holding._fields), rows)
        else:
            _, compute = resolve_place(context)
            askers = [Asker(principal, workspace, compute) for workspace in workspaces]
            listing.write(arguments, ["securable"], _rows(estate, arguments, askers))
    return 0


def _rows(estate: Estate, arguments: Namespace, askers: list[Asker]) -> listing.Rows:
    found: dict[str, list[Asker]] = {}
    for asker in askers:
        for each in listings.what_can(estate, asker, arguments.action):
            found.setdefault(each, []).append(asker)
    rows: listing.Rows = [{"securable": each} for each in sorted(found)]
    for row in rows if len(askers) > 1 else ():
        workspaces = [each.workspace for each in found[row["securable"]]]
        row["workspaces"] = listing.workspace_names(workspaces, len(askers))
    asked = [found[each][0].request(estate, arguments.action, each) for each in sorted(found)]
    listing.add_protections(estate, rows, asked)
    listing.add_routes(estate, arguments, rows, asked)
    return rows
