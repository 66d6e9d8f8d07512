"""Bodies as trees. The trees are cached and shared: copy one before you change it."""

from functools import lru_cache

from sqlglot import exp

from .metrics import metric_query
from .model import Body, UnreadableBody
from .procedures import ProcedureStep, procedure_steps
from .syntax import Fragment, cited
from .verbatim import Verbatim

_CACHED_PARSES = 2048


@lru_cache(maxsize=_CACHED_PARSES)
def parse(language: str, text: str, verbatim: bool = False) -> exp.Expr:
    """The tree of a view, a write or a SQL function. Ask for `verbatim` if it is to be run."""
    fragment = Verbatim if verbatim else Fragment
    if language == "query":
        return fragment.of(text).query()
    if language == "function":
        return fragment.of(text).expression()
    if language == "write":
        return fragment.of(text).statement()
    if language == "metrics":
        return metric_query(text, fragment)
    raise UnreadableBody(f"a body in {cited(language)} cannot be analysed")


def steps(body: Body) -> tuple[ProcedureStep, ...]:
    """All that a body may run, beginning with the defaults of its parameters."""
    defaults = tuple(parse("function", default) for default in body.defaults if default)
    if body.language == "python":
        return defaults
    if body.language == "procedure":
        return defaults + _parse_procedure(body.text)
    return (*defaults, parse(body.language, body.text))


@lru_cache(maxsize=_CACHED_PARSES)
def _parse_procedure(text: str) -> tuple[ProcedureStep, ...]:
    return tuple(procedure_steps(text))
