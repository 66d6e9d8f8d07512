"""A first test file, which states a little of what holds today."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from policycore.errors import LoadError
from policycore.language.quoting import quote
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import gates
from policycore.metastore.objects import Grant
from policycore.metastore.privileges import ALL
from policycore.testing.runner import Suite

_HEADING = "-- What holds today. Change it to what must hold, and run `policycore test`.\n"
_MOST_TRIED = 30
_MOST_KEPT = 3


def starter_test(estate: Estate) -> str:
    """Each assertion is run before it is kept. Empty if none passes."""
    titled = (
        ("those who were granted access have it", _allowances(estate)),
        ("not everyone can add a schema", _prohibitions(estate)),
    )
    tests = []
    for title, candidates in titled:
        passing = (each for each in islice(candidates, _MOST_TRIED) if _passes(estate, each))
        if kept := [*islice(passing, _MOST_KEPT)]:
            tests.append("\n".join([f"\nTEST '{title}';", *kept, ""]))
    return _HEADING + "".join(tests) if tests else ""


def _allowances(estate: Estate) -> Iterator[str]:
    """One for each grantee. Names that are known come first, since they will not change."""
    facts, seen = estate.facts, set()
    for securable, privilege, grantee, _ in sorted(facts.grants(), key=_is_unknown):
        if grantee not in seen and not names.in_catalog(securable, "samples"):
            seen.add(grantee)
            # SELECT on a container is for its tables, so for a container the gate is tested.
            action = gates().get(estate.kind_of(securable), privilege)
            action = "DESCRIBE" if action == ALL else action
            roots = estate.evaluator.answers("root", securable, None)
            workspaces = [each for root in roots for each in facts.bound_workspaces(root)]
            place = f" IN WORKSPACE {quote(min(workspaces))}" if workspaces else ""
            yield f"ASSERT {quote(grantee)} CAN {action} ON {estate.as_sql(securable)}{place};"


def _prohibitions(estate: Estate) -> Iterator[str]:
    catalogs = estate.facts.securable_names(["CATALOG"])
    for name in sorted({*catalogs} - {*names.BUILT_IN_CATALOGS}, key=lambda e: ("<" in e, e)):
        if not estate.facts.is_isolated(name):  # which would pass for that reason alone
            yield f"ASSERT {quote(names.EVERYONE)} CANNOT CREATE SCHEMA ON {estate.as_sql(name)};"


def _is_unknown(grant: Grant) -> bool:
    return "<" in "".join(grant[:3])


def _passes(estate: Estate, assertion: str) -> bool:
    try:
        return not any(each.failures for each in Suite(Path(), estate, assertion).run_all())
    except LoadError:
        return False
