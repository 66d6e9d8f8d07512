"""Say why a request is allowed or denied, and give the smallest fix.

policycore explain -f governance/ ana@acme.com SELECT prod.sales.orders --workspace bi
"""

from argparse import ArgumentParser, Namespace

from policycore.cli import options, output
from policycore.explain import tree


def configure(parser: ArgumentParser) -> None:
    options.add_question(parser, "principal", "action", "resource")
    options.add_sources(parser)
    options.add_context(parser)


def run(arguments: Namespace) -> int:
    question = arguments.principal, arguments.action, arguments.resource
    why = options.load_engine(arguments).explain(*question, **options.context(arguments))
    if arguments.json:
        output.write_json(why.to_dict())
    else:
        output.write_styled(tree.lines(why))
    return 0 if why.allowed else 1
