"""Say whether a principal may do something, and which masks and row filter apply.

policycore check -f governance/ ana@acme.com SELECT prod.sales.orders --workspace bi
"""

from argparse import ArgumentParser, Namespace

from policycore.cli import options, output
from policycore.decision.requests import Context, resolve
from policycore.explain.explainer import outline
from policycore.explain.explanation import verdict_lines
from policycore.explain.reasons import Narrator


def configure(parser: ArgumentParser) -> None:
    options.add_question(parser, "principal", "action", "resource")
    options.add_sources(parser)
    options.add_context(parser)


def run(arguments: Namespace) -> int:
    engine, context = options.engine_to_ask(arguments), options.context(arguments)
    question = arguments.principal, arguments.action, arguments.resource
    decision = engine.check(*question, **context)
    with engine.estate() as estate:
        request, narrator = resolve(estate, *question, Context(**context)), Narrator(estate)
        why = outline(estate, request, decision)
        failures = [] if decision.allowed else narrator.failures(request.goal)
        why.reasons = [narrator.reason(each, hints=False) for each in failures]
    if arguments.json:
        reasons = {"reasons": [each.text for each in why.reasons], "problems": []}
        arguments.answer.write_json(why.request_dict() | decision.to_dict() | reasons)
    else:
        arguments.answer.start_text()
        output.write_tree(verdict_lines(why))
    return 0 if decision.allowed else 1
