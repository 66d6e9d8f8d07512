"""Show what a table, view or column is made from, and what is made from it.

policycore lineage -f examples/shop shop.sales.customers.email
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from policycore.cli import options, output
from policycore.errors import PermissionDenied


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", help="catalog.schema.table, or catalog.schema.table.column")
    add("--as", dest="principal", help="mask what this principal cannot browse")
    add("-w", "--workspace", help="without one, what is isolated is out of the principal's reach")
    only = parser.add_mutually_exclusive_group().add_argument
    only("--upstream", action="store_true", help="only what it is made from")
    only("--downstream", action="store_true", help="only what is made from it")
    add("--mermaid", action="store_true", help="print a Mermaid flowchart")
    options.add_sources(parser)


def run(arguments: Namespace) -> int:
    engine = options.engine_to_ask(arguments)
    asker = {} if arguments.principal is None else {"principal": arguments.principal}
    try:
        lineage = engine.lineage(arguments.name, workspace=arguments.workspace, **asker)
    except PermissionDenied as denial:
        arguments.answer.write_denial(denial)
        return 1
    if arguments.upstream:
        lineage = replace(lineage, downstream=())
    if arguments.downstream:
        lineage = replace(lineage, upstream=())
    if arguments.json:
        arguments.answer.write_json(lineage.to_dict())
    elif arguments.mermaid:
        warning = arguments.answer.warning  # a title, since a comment would not be drawn
        output.write(f'---\ntitle: "{warning}"\n---\n' * bool(warning) + lineage.to_mermaid())
    else:
        arguments.answer.write_text(str(lineage))
    return 0
