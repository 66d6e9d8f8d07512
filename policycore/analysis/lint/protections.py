"""Findings about tags, masks, filters and policies."""

import re
from collections.abc import Iterator
from functools import cache

from policycore.analysis.census import Census
from policycore.analysis.lint.findings import Finding
from policycore.datalog.proofs import Fact
from policycore.decision.decisions import Mask
from policycore.decision.masks_and_filters import describe_all
from policycore.decision.reader import EstateReader
from policycore.decision.suppositions import supposing
from policycore.decision.unproven_masks import advice as advice_on
from policycore.decision.unproven_masks import fault
from policycore.delimited import backticked
from policycore.errors import Origin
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

    for (table, column, key, value), origin in estate.store.origins("column_tag").items():
        is_at_risk = is_sensitive(key, value) and holds("is_a", table, "stored")
        if is_at_risk and column not in masked_columns(table):
            elsewhere = " in these files" * estate.store.has("assumed", table)
            message = f"{table}.{column} is tagged {key}, and no mask{elsewhere} covers it"
            advice = "Set a mask on it, or create a policy that matches the tag."
            yield Finding(origin, "PC401", message, advice)


def leaking(estate: Estate) -> Iterator[Finding]:
    """One finding for each function, and only where a value was seen to come back."""
    ask = estate.evaluator.answers
    uses = {
        each: table for table in _maybe_protected(estate) for each in ask("protects", table, None)
    }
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
            origin = _kind_origin(estate, f"FUNCTION {mask.function}")
            yield Finding(origin, "PC405", f"the mask {fault(doubt)}", advice_on(doubt))


def _sort_of(mask: Mask) -> tuple[str, ...]:
    """Which other columns it is given makes no difference."""
    return mask.function, *(each for each in mask.arguments if not each.startswith("`"))


def failing(estate: Estate) -> Iterator[Finding]:
    """Reads that fail for someone. Two policies that no one is subject to do not conflict."""
    holds = estate.evaluator.holds
    troubled = [table for table in _maybe_protected(estate) if holds("might_fail_closed", table)]
    if not troubled:
        return
    estate = supposing(estate, "nothing")  # no clash is blamed on what a group's members may be
    holds, census, narrator = estate.evaluator.holds, Census([estate]), Narrator(estate)
    survey = census.survey(
        lambda principal, table: holds("fails_closed", principal, table, "") or None
    )
    for table in troubled:
        if people := survey(table).get(True, 0):
            for failure in narrator.obstacles(
                Fact("fails_closed", (census.first(people), table, ""))
            ):
                text = narrator.wording.say(failure.fact, "blocks" if failure.blocks else "unmet")
                message = f"{people.bit_count():,} principal(s) cannot read {table}: {text}"
                places = [_origin(estate, each) for each in failure.fact.row]
                origin = max(filter(None, places), default=_kind_origin(estate, table))
                yield Finding(
                    origin, "PC402", message, "Drop one, narrow it with EXCEPT, or mend it."
                )


def idle_policies(estate: Estate) -> Iterator[Finding]:
    store, ask = estate.store, estate.evaluator.answers
    policies = store.origins("policy")
    in_use = {
        each for t in _maybe_protected(estate) if policies for each in ask("protects", t, None)
    }
    for (scope, name, policy), origin in policies.items():
        is_protective = store.value("calls", policy)
        if policy not in in_use and (is_protective or not ask("targets", policy, None)):
            elsewhere = " in these files" * store.has("assumed", scope)
            message = f"policy {name} on {estate.describe(scope)} matches nothing{elsewhere}"
            yield Finding(
                origin, "PC403", message, "Check its tags and values, or tag what it is for."
            )


def _maybe_protected(estate: Estate) -> list[str]:
    store, holds = estate.store, estate.evaluator.holds
    if not (store.origins("policy") or store.origins("attached")):
        return []
    tables = (name for name, _ in store.origins("kind") if holds("may_be_protected", name))
    return sorted(name for name in tables if holds("is_a", name, "stored"))


def _origin(estate: Estate, protection: str) -> Origin | None:
    function = estate.store.value("calls", protection)
    return estate.store.origin("calls", protection, function) if function else None


def _kind_origin(estate: Estate, securable: str) -> Origin:
    origin: Origin = estate.store.origin("kind", securable, estate.kind_of(securable))
    return origin
