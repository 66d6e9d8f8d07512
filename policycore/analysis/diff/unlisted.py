"""Changes to what a schema or catalog holds and no source names.

Most repositories grant on schemas, and leave the tables in them to jobs.
"""

from collections.abc import Sequence
from functools import cache

from policycore.analysis.census import Census
from policycore.analysis.diff.comparison import Lines, as_shifts, gathered, workspaces_of
from policycore.analysis.diff.report import Direction, Shift
from policycore.metastore.estate import Estate


def unlisted_shifts(estates: Sequence[Estate], census: Census, containers: list[str]) -> Lines:
    contents = estates[0].store.program.predicates["contents"].rows
    workspaces = workspaces_of(estates)

    def shifts(principal: str, container: str) -> tuple[Shift, ...] | None:
        # Where either side lists what it holds, the change shows on those objects.
        privileges = [privilege for _, privilege in unlisted_on_both_sides(container)]
        found: dict[tuple[Direction, tuple[str, ...]], list[str]] = {}
        for workspace in workspaces:
            old, new = (
                {
                    p
                    for p in privileges
                    if holds("reaches_unlisted", principal, p, container, workspace)
                }
                for holds in (each.evaluator.holds for each in estates)
            )
            changed: tuple[tuple[Direction, set[str]], ...] = (
                ("gain", new - old),
                ("loss", old - new),
            )
            for direction, access in changed:
                if access:
                    found.setdefault((direction, tuple(sorted(access))), []).append(workspace)
        return as_shifts(found, workspaces)

    @cache
    def unlisted_on_both_sides(container: str) -> tuple[tuple[str, ...], ...]:
        if not estates[1].kind_of(container):  # what it held went with it
            return ()
        sides = [each.evaluator for each in estates if each.kind_of(container)]
        found = [r for r in contents if all(e.holds("unlisted", container, r[0]) for e in sides)]
        # A new container that comes with its contents is told of through them.
        return tuple(found) if len(sides) == 2 or len(found) == len(contents) else ()

    # The census does not know what is unlisted, so containers that differ in that are asked apart.
    survey_of = cache(lambda _unlisted: census.survey(shifts))
    asked = filter(unlisted_on_both_sides, containers)
    return gathered((each, survey_of(unlisted_on_both_sides(each))(each)) for each in asked)
