"""Which sources may become a shared metastore. Every process will take it for the whole truth."""

from itertools import chain

from policycore.errors import LoadError, Origin, Problem
from policycore.metastore.estate import Estate
from policycore.unknowns import how_to_give, unknowns_in


def settled(sources: Estate) -> Estate:
    """The sources, if they have no problem and lack no value. Otherwise it raises."""
    if sources.problems:
        raise LoadError(sources.problems)
    refuse_unknown_values(sources)
    return sources


def refuse_unknown_values(sources: Estate) -> None:
    """A mask on `<var.env>.hr.pay` would protect nothing that anyone asks about."""
    first: dict[str, Origin] = {}
    for relation in sources.store.layout.keys() - {"comment"}:  # prose, and may hold anything
        facts = sources.store.origins(relation)
        if unknowns_in(" ".join(chain.from_iterable(facts))):
            for row, origin in facts.items():
                for value in unknowns_in(" ".join(row)):
                    first[value] = min(origin, first.get(value, origin))
    if first:
        raise LoadError(sorted(_problem(*each) for each in first.items()))


def _problem(value: str, origin: Origin) -> Problem:
    message = f"{value} has no value, and a shared metastore holds only real ones"
    return Problem(origin, "refused", message, f"Give it one, with {how_to_give(value)}.")
