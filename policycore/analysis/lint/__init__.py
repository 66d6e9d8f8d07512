"""Likely mistakes in an estate. docs/lint.md describes each code."""

import re
from collections.abc import Callable, Iterable

from policycore.analysis.lint import grants, misspellings, protections, tagged_data, views
from policycore.analysis.lint.findings import TITLES, Finding
from policycore.explain.edits import SQL, edits_for, format_at
from policycore.metastore.estate import Estate

__all__ = ["TITLES", "Finding", "lint", "reported"]

_STATEMENT = re.compile(r"(?=\S)(?:`[^`]*`|[^`;])+;")

CHECKS: list[Callable[[Estate], Iterable[Finding]]] = [
    grants.behind_a_closed_gate,
    grants.stopped_by_a_binding,
    grants.revokes_without_effect,
    grants.redundant,
    grants.to_individuals,
    grants.to_everyone,
    views.broken,
    views.replaced,
    protections.sensitive_and_unmasked,
    protections.leaking,
    protections.failing,
    protections.idle_policies,
    tagged_data.tagged_into_untagged,
    misspellings.near_a_declared_name,
]


def lint(estate: Estate) -> list[Finding]:
    return reported(estate, (finding for check in CHECKS for finding in check(estate)))


def reported(estate: Estate, findings: Iterable[Finding]) -> list[Finding]:
    """Those that no comment silences, in the order of their places."""
    is_silenced = estate.facts.is_silenced
    kept = sorted({each for each in findings if not is_silenced(each.file, each.line, each.code)})
    return [each if format_at(each.origin) == SQL else _with_edits(estate, each) for each in kept]


def _with_edits(estate: Estate, finding: Finding) -> Finding:
    statements = _STATEMENT.findall(finding.fix) if finding.fix.endswith(";") else []
    edits = (each for each in edits_for(estate, statements) if each.format != SQL)
    return finding._replace(edits=tuple(edits))
