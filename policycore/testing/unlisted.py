"""A prohibition on all the tables in a scope also speaks of those that jobs will put there."""

from collections.abc import Iterator, Sequence

from policycore.analysis import selection
from policycore.analysis.census import IT, WHERE, WHO, Census
from policycore.language.assertions import Selector
from policycore.metastore.estate import Estate


def reached_containers(
    estate: Estate, selector: Selector, action: str, people: set[str], workspaces: Sequence[str]
) -> Iterator[tuple[str, list[str]]]:
    """Each container whose contents no source names, with those who could use them."""
    containers = selection.with_unlisted(estate, selector, action)
    if not containers:
        return
    census = Census([estate], workspaces)
    reaching = census.those_with(("reaches_unlisted", (WHO, action, IT, WHERE)))
    concerned = census.people(people)
    for container in containers:
        if found := reaching(container) & concerned:
            yield container, census.names_in(found)
