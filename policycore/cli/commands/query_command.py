"""Ask a question in Datalog, over the facts and the predicates of the access model.

policycore query -f governance/ "granted(Table, 'MODIFY', Group) & member(User, Group)"
policycore query --predicates
"""

from argparse import ArgumentParser, Namespace

from policycore.cli import options
from policycore.errors import RequestError
from policycore.metastore.model import program


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("datalog", nargs="?", help="any `head <= body` rules, and then a goal")
    parser.add_argument("--predicates", action="store_true", help="list what can be asked")
    options.add_table_format(parser)
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    if arguments.predicates:
        rows = [
            {"predicate": each.signature, "role": each.role, "meaning": each.description}
            for _, each in sorted(program().predicates.items())
        ]
    elif arguments.datalog is None:
        raise RequestError("give a query, or --predicates")
    else:
        rows = options.engine_to_ask(arguments).query(arguments.datalog)
    is_marked_csv = arguments.csv and arguments.answer.problems and not rows
    if (rows and rows[0]) or arguments.json or is_marked_csv:
        titles = list(next(iter(rows), ()))
        arguments.answer.write_rows(titles, rows)
    elif rows or not arguments.csv:
        arguments.answer.write_text("yes" if rows else "no answers")
    return 0
