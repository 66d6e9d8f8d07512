"""Findings about tags, masks, filters and policies."""

import re
from collections.abc import Iterator
from functools import cache

from policycore.analysis.census import IT, WHERE, WHO, Census
from policycore.analysis.lint.findings import Finding
from policycore.datalog.proofs import Fact
from policycore.decision.decisions import Mask
from policycore.decision.masks_and_filters import describe_all
from policycore.decision.reader import EstateReader
from policycore.decision.suppositions import supposing
from policycore.decision.unproven_masks import advice as advice_on
from policycore.decision.unproven_masks import fault
from policycore.delimited import backticked
from policycore.explain.reasons import Narrator
from policycore.metastore.estate import Estate
from policycore.sql.model import Attached

_SENSITIVE = re.compile(
    r"(?i)^class\.|(?<![a-z])(pii|phi|pci|ssn|gdpr|sensitive|confidential|restricted|secret)(?![a-z])"
)
_NEGATIVE = re.compile(r"(?i)false|no|none|public|(non|not)[ _-]?\w+")


def is_sensitive(key: str, value: str) -> bool:
    return bool(_SENSITIVE.search(key) or _SENSITIVE.search(value)) and not _NEGATIVE.fullmatch(
        value
    )


def sensitive_and_unmasked(estate: Estate) -> Iterator[Finding]:
    ask, holds = estate.evaluator.answers, estate.evaluator.holds

    @cache
    def masked_columns(table: str) -> set[str]:
        protections = ask("protects", table, None)
        return {
            column for each in protections for column in ask("protected_column", table, each, None)
        }

    for table, column, key, value, origin in estate.facts.all_column_tags():
        is_at_risk = is_sensitive(key, value) and holds("is_a", table, "stored")
        if is_at_risk and column not in masked_columns(table):
            elsewhere = " in these files" * estate.facts.is_assumed(table)
            message = f"{table}.{column} is tagged {key}, and no mask{elsewhere} covers it"
            advice = "Set a mask on it, or create a policy that matches the tag."
            yield Finding(origin, "PC401", message, advice)


def leaking(estate: Estate) -> Iterator[Finding]:
    """One finding for each function, and only where a value was seen to come back."""
    uses = _protections_in_use(estate)
    masks = (
        mask
        for protection, table in uses.items()
        for mask in describe_all(estate, [(table, protection)], backticked)[0]
    )
    calls = {_sort_of(mask): mask for mask in masks}
    if not calls:
        return
    from policycore.sql.unproved import DoubtFinder  # sqlglot is slow to import

    doubts, reported = DoubtFinder(EstateReader(estate, "", ""), every_branch=True), set()
    for mask in calls.values():
        call = Attached(mask.function, mask.arguments)
        doubt = mask.function not in reported and doubts.of_mask(str(mask.column).lower(), call)
        if doubt and doubt.witness and not doubt.is_meant:
            reported.add(mask.function)
            origin = estate.facts.created_at(f"FUNCTION {mask.function}")
            yield Finding(origin, "PC405", f"the mask {fault(doubt)}", advice_on(doubt))


def _sort_of(mask: Mask) -> tuple[str, ...]:
    """Which other columns it is given makes no difference."""
    return mask.function, *(each for each in mask.arguments if not each.startswith("`"))


def failing(estate: Estate) -> Iterator[Finding]:
    """Reads that fail for someone. Two policies that no one is subject to do not conflict."""
    if not (tables := _protectable(estate)):
        return
    estate = supposing(estate, "nothing")  # no clash is blamed on what a group's members may be
    facts, census, narrator = estate.facts, Census([estate], [""]), Narrator(estate)
    failing_on = census.those_with(("fails_closed", (WHO, IT, WHERE)))
    for table in tables:
        if people := failing_on(table):
            first, _ = census.crowd.first(people)
            for failure in narrator.obstacles(Fact("fails_closed", (first, table, ""))):
                text = narrator.wording.say(failure.fact, "blocks" if failure.blocks else "unmet")
                message = f"{people.bit_count():,} principal(s) cannot read {table}: {text}"
                named = [facts.protection(e) for e in failure.fact.row if facts.function_of(e)]
                origin = max((each.origin for each in named), default=facts.created_at(table))
                advice = "Drop one, narrow it with EXCEPT, or mend it."
                yield Finding(origin, "PC402", message, advice)


def idle_policies(estate: Estate) -> Iterator[Finding]:
    policies = estate.facts.policies()
    in_use = _protections_in_use(estate) if policies else {}
    for policy in policies:
        if policy.id in in_use:
            continue
        if policy.function or not estate.evaluator.answers("targets", policy.id, None):
            elsewhere = " in these files" * estate.facts.is_assumed(policy.securable)
            scope = estate.describe(policy.securable)
            message = f"policy {policy.name} on {scope} matches nothing{elsewhere}"
            advice = "Check its tags and values, or tag what it is for."
            yield Finding(policy.origin, "PC403", message, advice)


def _protectable(estate: Estate) -> list[str]:
    """The tables that store rows, or none if the estate has no mask, filter or policy."""
    facts = estate.facts
    if not (facts.policies() or facts.direct_protections()):
        return []
    return sorted(facts.securable_names(estate.evaluator.answers("in_class", None, "stored")))


def _protections_in_use(estate: Estate) -> dict[str, str]:
    """Each mask and filter, with one of the tables that it protects."""
    ask = estate.evaluator.answers
    return {each: table for table in _protectable(estate) for each in ask("protects", table, None)}
