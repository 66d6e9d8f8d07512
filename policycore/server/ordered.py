"""Securables and principals in a fixed order, so that a listing can go on where a page ended."""

from bisect import bisect_left
from collections.abc import Iterator

from policycore.metastore import names
from policycore.metastore.estate import Estate, until_changed
from policycore.metastore.privileges import KINDS
from policycore.unknowns import split_dots

_CONTAINERS = "CATALOG", "SCHEMA"


@until_changed
def children(estate: Estate, container: str | None, namespace: str) -> list[str]:
    """Those of one namespace that lie directly in the container, or with None in no container."""
    kind_of, listed = estate.kind_of, estate.facts.children(container)
    return sorted(each for each in listed if KINDS[kind_of(each)].namespace == namespace)


@until_changed
def principals(estate: Estate, kinds: tuple[str, ...]) -> list[str]:
    kind_of = estate.kind_of_principal
    return sorted(each for each in estate.facts.principal_names() if kind_of(each) in kinds)


def place(securable: str) -> list[str]:
    """What `securables` sorts by."""
    return split_dots(names.plain(securable))


def securables(estate: Estate, namespace: str, after: str) -> Iterator[str]:
    """Those of one namespace that come after a name, or with "" all. They are found as needed."""
    start = place(after) if after else []
    depth = names.depth(names.default_kind(namespace))
    levels = [*_CONTAINERS[: max(0, depth - 1)], namespace]

    def below(container: str | None, level: int) -> Iterator[str]:
        listed = children(estate, container, levels[level])
        for each in listed[bisect_left(listed, start[: level + 1], key=place) :]:
            if level + 1 < len(levels):
                yield from below(each, level + 1)
            elif each != after:
                yield each

    return below(None, 0)
