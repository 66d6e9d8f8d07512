"""Finds misspelt names in restrictions, such as a REVOKE, which would then restrict nothing.

The search runs when a load or a call of `execute` ends.
"""

import re
from collections.abc import Iterator

from policycore.errors import Origin, Problem
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.facts import Facts
from policycore.suggestions import Speller, nearest
from policycore.unknowns import how_to_give, unknowns_in

Name = tuple[str, str]  # "securable", "principal" or "workspace", and the stored name

# These statements take something away, so on a name that is new they do nothing at all.
_REMOVALS = (
    *(s.Revoke, s.Drop, s.DropPrincipal, s.DropWorkspace, s.SetActive, s.Unbind),
    *(s.AlterGroup, s.AlterAccount, s.AlterWorkspace, s.AlterShare),
)
_DIGITS = re.compile(r"\d")
_MOST_GUESSES = 100  # searches for a name two letters away; each reads every known name


class Suspects:
    """Names that may be typos, since only restricting statements have mentioned them so far."""

    def __init__(self) -> None:
        self.found: dict[Name, tuple[type, Origin]] = {}
        self.is_final = False  # every source has been read, so no later one can declare a name

    def add(self, name: Name, statement_type: type, origin: Origin) -> None:
        self.found.setdefault(name, (statement_type, origin))

    def named_again(self, name: Name, statement_type: type) -> None:
        # A typo is easily copied into a second REVOKE, so only another sort of statement counts.
        if name in self.found and self.found[name][0] is not statement_type:
            del self.found[name]

    def problems(self, facts: Facts) -> Iterator[Problem]:
        spellers: dict[object, Speller] = {}
        doubted = {name for name, (type_, _) in self.found.items() if type_ is not s.SetTags}
        for number, ((sort, name), (statement_type, origin)) in enumerate(self.found.items()):
            if sort == "securable" and (
                name in names.BUILT_IN_CATALOGS or _is_used_tag(facts, name)
            ):
                continue
            is_loaded_tag = statement_type is s.SetTags and not self.is_final
            if is_loaded_tag and not _has_tested_tag(facts, name):
                continue
            shown = names.plain(name) if sort == "securable" else name
            if (missing := unknowns_in(shown)) and not is_loaded_tag:
                message = f"this restricts {shown}, which has no value and which nothing else names"
                advice = f"Give it one, with {how_to_give(missing[0])}."
                yield Problem(origin, "unsupported", message, advice)
                continue
            place = (names.parent_of(name), names.split(name)[0]) if sort == "securable" else sort
            if place not in spellers:
                others = (n for n in facts.peers(sort, name) if (sort, n) not in doubted)
                spellers[place] = Speller(others)
            near, distance = spellers[place].one_slip_from(name), "one letter"
            if not near and self.is_final and number < _MOST_GUESSES:
                near, distance = _two_slips_from(sort, name, spellers[place].known), "two letters"
            if near and is_loaded_tag and not _is_likely_meant(facts, name, near):
                continue
            advice = f"Correct it, or declare {shown}."
            if near:
                meant = names.plain(near) if sort == "securable" else near
                message = f"nothing else names {shown}, and it is {distance} from {meant}"
                yield Problem(origin, "refused", message, advice)
            elif self.is_final and statement_type in _REMOVALS:
                message = f"nothing else names {shown}, so this would take nothing away"
                yield Problem(origin, "refused", message, advice)


def _two_slips_from(sort: str, name: str, known: list[str]) -> str | None:
    """The known name two letters away. Only a securable's last part counts toward its length."""
    start = name.rfind(".") + 1 if sort == "securable" else 0
    near = nearest(name[start:], [each[start:] for each in known if each.startswith(name[:start])])
    return near and name[:start] + near


def _has_tested_tag(facts: Facts, securable: str) -> bool:
    """A tag that a policy tests is a restriction. Other tags on unknown names are common."""
    tags = (facts.tags(securable), *facts.column_tags(securable).values())
    return any(facts.policies_testing(f"GOVERNED TAG {key}") for each in tags for key in each)


def _is_likely_meant(facts: Facts, name: str, near: str) -> bool:
    """Tables often come in a numbered series, of which a fragment creates only some."""
    return not facts.is_assumed(near) and _DIGITS.sub("", name) != _DIGITS.sub("", near)


def _is_used_tag(facts: Facts, securable: str) -> bool:
    namespace, key = names.split(securable)
    return namespace == "GOVERNED TAG" and facts.is_tag_in_use(key)
