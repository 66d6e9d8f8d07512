"""A prohibition on all the tables in a scope also speaks of those that jobs will put there."""

from collections.abc import Iterator, Sequence

from policycore.analysis import selection
from policycore.analysis.census import Census
from policycore.language.assertions import Selector
from policycore.metastore.estate import Estate


def reached_containers(
    estate: Estate, selector: Selector, action: str, people: set[str], workspaces: Sequence[str]
) -> Iterator[tuple[str, list[str]]]:
    """Each container whose contents no source names, with those who could use them."""
    containers = selection.with_unlisted(estate, selector, action)
    if not containers:
        return

    def reaches(principal: str, container: str) -> bool | None:
        holds = estate.evaluator.holds
        asked = (holds("reaches_unlisted", principal, action, container, w) for w in workspaces)
        return any(asked) or None

    census = Census([estate], "serverless")
    survey, concerned = census.survey(reaches), census.people(people)
    for container in containers:
        if found := survey(container).get(True, 0) & concerned:
            yield container, census.names_in(found)
