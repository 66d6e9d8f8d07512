"""Changes to what a schema or catalog holds and no source names.

Most repositories grant on schemas, and leave the tables in them to jobs.
"""

from functools import cache

from policycore.analysis.census import IT, WHERE, WHO, Census, RuleQuestion
from policycore.analysis.diff.comparison import Lines, Shifted, as_shifted, gathered


def unlisted_shifts(census: Census, containers: list[str]) -> Lines:
    estates = census.estates
    contents = estates[0].evaluator.ask("contents", None, None)

    @cache
    def privileges(container: str) -> list[str]:
        """Where either side lists what the container holds, the change shows on those objects."""
        if not estates[1].kind_of(container):  # what it held went with it
            return []
        sides = [each.evaluator for each in estates if each.kind_of(container)]
        found = [p for c, p in contents if all(e.holds("unlisted", container, c) for e in sides)]
        # A new container that comes with its contents is told of through them.
        return sorted(found) if len(sides) == 2 or len(found) == len(contents) else []

    def questions(container: str) -> tuple[RuleQuestion, ...]:
        return tuple(("reaches_unlisted", (WHO, p, IT, WHERE)) for p in privileges(container))

    def shifted(principal: str, container: str, workspace: str) -> Shifted | None:
        old, new = (
            {
                privilege
                for privilege in privileges(container)
                if each.evaluator.holds(
                    "reaches_unlisted", principal, privilege, container, workspace
                )
            }
            for each in estates
        )
        return as_shifted([("gain", sorted(new - old)), ("loss", sorted(old - new))])

    survey = census.survey(shifted, questions)
    return gathered(census, ((each, survey(each)) for each in filter(privileges, containers)))
