"""Ad-hoc queries, run by pyDatalog.

pyDatalog executes its text as Python. So the user's text is only parsed and checked, and what
pyDatalog loads is printed anew from the checked rules.
"""

from policycore.datalog.loader import load_program, read_clauses
from policycore.datalog.program import EQUAL, Literal, Program, Rule, RuleError, Term, Var
from policycore.datalog.reference import ReferenceEvaluator
from policycore.datalog.store import Store
from policycore.errors import RequestError

_ANSWER = "query_answer"
_FILE = "<query>"
_MOST_CHARACTERS = 20_000
# pyDatalog gives these strings other meanings, so they reach it as rows of `query_constant`.
_MANGLED = {"True": "Text_1", "False": "Text_2", "??": "Text_3"}


def run_query(store: Store, text: str) -> list[dict[str, str]]:
    """Any number of `head <= body` rules, and then a goal. Each answer maps its variables."""
    try:
        if not isinstance(text, str) or len(text) > _MOST_CHARACTERS:
            raise RuleError(_FILE, f"a query is a string of up to {_MOST_CHARACTERS:,} characters")
        *rules, goal = list(read_clauses(_FILE, text.strip())) or [Rule(Literal("none", ()), ())]
        if goal.head.predicate or not all(each.head.predicate and each.body for each in rules):
            raise RuleError(_FILE, "write any rules first, and end with one goal")
        terms = (term for literal in goal.body for term in literal.terms)
        variables = list(dict.fromkeys(term for term in terms if isinstance(term, Var)))
        rules.append(goal._replace(head=Literal(_ANSWER, ("yes", *variables))))
        program = _extended(store.program, rules)
    except RuleError as error:
        raise RequestError(str(error)) from None
    rows = ReferenceEvaluator(store, program).ask(_ANSWER, *[None] * (len(variables) + 1))
    return [{v.name: value for v, value in zip(variables, row[1:], strict=True)} for row in rows]


def _extended(base: Program, rules: list[Rule]) -> Program:
    """The rules keep their line numbers, for error messages; their declarations follow them."""
    lines: dict[int, list[str]] = {}
    for rule in rules:
        lines.setdefault(int(rule.where.rpartition(":")[2]), []).append(_printed(rule))
    text = ["; ".join(lines.get(number, ())) for number in range(1, max(lines) + 1)]
    for name, arity in {rule.head.predicate: len(rule.head.terms) for rule in rules}.items():
        text.append(f"#: rule {name}({', '.join(f'C{n}' for n in range(arity))})")
    text.append("#: constant query_constant(Name, Value)")
    constants = {**base.constants, "query_constant": [(v, text) for text, v in _MANGLED.items()]}
    return load_program({**base.texts, _FILE: "\n".join(text)}, constants, base.computations)


def _printed(rule: Rule) -> str:
    def term(each: Term) -> str:
        return each.name if isinstance(each, Var) else _MANGLED.get(each, ascii(each))

    def literal(each: Literal) -> str:
        if each.predicate == EQUAL:
            return f"({(' != ' if each.negated else ' == ').join(map(term, each.terms))})"
        return f"{'~' * each.negated}{each.predicate}({', '.join(map(term, each.terms))})"

    body, terms = (
        list(map(literal, rule.body)),
        {t for e in (rule.head, *rule.body) for t in e.terms},
    )
    lookups = [f"query_constant({v!r}, {v})" for text, v in _MANGLED.items() if text in terms]
    body[rule.recursive : rule.recursive] = lookups  # a recursive call must stay first
    return f"{literal(rule.head)} <= ({' & '.join(body)})"
