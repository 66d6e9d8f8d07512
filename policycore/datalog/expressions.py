"""Python expressions as text, with those that are known at compile time folded away."""

from collections.abc import Callable, Iterable, Sequence

from policycore.datalog.program import Term, Var

TRUE, FALSE = "True", "False"


def term_code(term: Term) -> str:
    """A constant is always written by `repr`, so that it stays text."""
    return term.name if isinstance(term, Var) else repr(term)


def tuple_code(terms: Sequence[Term]) -> str:
    return term_code(terms[0]) if len(terms) == 1 else f"({', '.join(map(term_code, terms))})"


def negate(code: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(code) or f"not ({code})"


def both(first: str, compile_second: Callable[[], str]) -> str:
    if first == FALSE or (second := compile_second()) == FALSE:
        return FALSE
    return second if first == TRUE else first if second == TRUE else f"{first} and {second}"


def either(alternatives: Iterable[str]) -> str:
    possible = []
    for alternative in alternatives:
        if alternative == TRUE:
            return TRUE
        if alternative != FALSE:
            possible.append(alternative)
    return f"({' or '.join(possible)})" if len(possible) > 1 else "".join(possible) or FALSE
