"""Which sources may become a shared metastore. Every process will take it for the whole truth."""

from itertools import chain

from policycore.engine.engine import Engine
from policycore.errors import LoadError, Origin, Problem, RequestError
from policycore.unknowns import how_to_give, unknowns_in


def settled(sources: Engine) -> Engine:
    """A copy of sources that have no problem and lack no value, or else an error."""
    if not isinstance(sources, Engine):
        raise RequestError("the sources are an engine, such as policycore.load('governance/')")
    copy = sources.fork()
    if copy.problems:
        raise LoadError(copy.problems)
    refuse_unknown_values(copy)
    return copy


def refuse_unknown_values(sources: Engine) -> None:
    """A mask on `<var.env>.hr.pay` would protect nothing that anyone asks about."""
    first: dict[str, Origin] = {}
    with sources.estate() as estate:
        for relation in estate.store.layout.keys() - {"comment"}:  # prose, and may hold anything
            facts = estate.store.origins(relation)
            if unknowns_in(" ".join(chain.from_iterable(facts))):
                for row, origin in facts.items():
                    for value in unknowns_in(" ".join(row)):
                        first[value] = min(origin, first.get(value, origin))
    if first:
        raise LoadError(sorted(_problem(*each) for each in first.items()))


def _problem(value: str, origin: Origin) -> Problem:
    message = f"{value} has no value, and a shared metastore holds only real ones"
    return Problem(origin, "refused", message, f"Give it one, with {how_to_give(value)}.")
