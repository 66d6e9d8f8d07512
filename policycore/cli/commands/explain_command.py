"""Say why a request is allowed or denied, and give the smallest fix.

policycore explain -f governance/ ana@acme.com SELECT prod.sales.orders --workspace bi
policycore explain -f governance/ ana@acme.com --query "SELECT * FROM prod.sales.orders"
"""

from argparse import ArgumentParser, Namespace

from policycore.cli import options, output
from policycore.errors import RequestError
from policycore.explain.explanation import Explanation, lines
from policycore.rewriting.results import QueryExplanation


def configure(parser: ArgumentParser) -> None:
    options.add_question(parser, "principal")
    add = parser.add_argument
    add("action", nargs="?", help="a privilege or an operation: SELECT, USE_SCHEMA, DROP, ...")
    add("resource", nargs="?", help="prod.sales.orders, 'EXTERNAL LOCATION raw', s3://path, ...")
    add("--query", metavar="SQL", help="in place of those two: all that a statement lacks")
    options.add_sources(parser)
    options.add_context(parser)


def run(arguments: Namespace) -> int:
    principal, action, resource = arguments.principal, arguments.action, arguments.resource
    is_of_query = arguments.query is not None
    if (is_of_query and action is not None) or (not is_of_query and resource is None):
        raise RequestError("give either an action and a resource, or --query")
    engine, context = options.engine_to_ask(arguments), options.context(arguments)
    why: Explanation | QueryExplanation
    if is_of_query:
        why = engine.explain_query(principal, arguments.query, **context)
    else:
        why = engine.explain(principal, action, resource, **context)
    if arguments.json:
        arguments.answer.write_json(why.to_dict())
    elif isinstance(why, Explanation):
        arguments.answer.start_text()
        output.write_tree(lines(why))
    else:
        arguments.answer.write_text(str(why))
    return 0 if why.allowed else 1
