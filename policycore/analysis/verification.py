"""Compares who holds each privilege by our rules with the workspace's effective permissions."""

from typing import NamedTuple

from policycore.errors import Problem, Refusal
from policycore.language.statements import ListedGrant, Ref
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.privileges import KINDS, OLD_SPELLINGS
from policycore.sources import rest
from policycore.sources.live.workspace import NoSuchObject, Workspace
from policycore.unknowns import split_dots

# The API has no effective permissions for these.
_UNCOMPARED = {"SHARE", "RECIPIENT", "PROVIDER", "GOVERNED TAG"}


class Mismatch(NamedTuple):
    securable: str
    privilege: str
    principal: str
    only_in: str  # "sources" or "workspace"


class Verification(NamedTuple):
    compared: int  # securables
    differences: list[Mismatch]
    problems: list[Problem]


def verify(estate: Estate, workspace: Workspace) -> Verification:
    kinds = {name for name, kind in KINDS.items() if "any" in kind.classes} - _UNCOMPARED
    securables = sorted(estate.facts.securable_names(kinds))
    targets = [
        Ref(estate.kind_of(each), tuple(filter(None, split_dots(names.split(each)[1]))))
        for each in securables
    ]

    def fetch(target: Ref) -> list[ListedGrant]:
        pages = workspace.pages(workspace.path("effective-permissions", target), max_results=0)
        return [grant for page in pages for grant in rest.listed_grants(target, page)]

    differences, problems = [], []
    fetched = workspace.each("comparing", fetch, targets)
    for securable, listed in zip(securables, fetched, strict=True):
        if isinstance(listed, NoSuchObject):
            differences.append(Mismatch(estate.describe(securable), "", "", "sources"))
        elif isinstance(listed, Refusal):
            origin = workspace.origin._replace(address=estate.describe(securable))
            problems.append(listed.at(origin))
        else:
            differences += _compare(estate, securable, listed)
    return Verification(len(securables) - len(problems), differences, problems)


def _compare(estate: Estate, securable: str, listed: list[ListedGrant]) -> list[Mismatch]:
    """The owner is left out, since the workspace lists no privilege that comes of owning."""
    kind, owner, found = estate.kind_of(securable), estate.facts.owner(securable), []
    stored_name = estate.session().stored_name
    held = {
        (privilege, stored_name(grant.grantee))
        for grant in listed
        for privilege in OLD_SPELLINGS.get(grant.target.kind, {}).get(
            grant.privilege, [grant.privilege]
        )
    }
    for privilege in sorted(estate.evaluator.answers("usable", None, kind)):
        including = estate.evaluator.answers("includes", None, privilege)
        ours = set(estate.evaluator.answers("given_or_supposed", securable, privilege, None))
        theirs = {grantee for granted, grantee in held if granted in including}
        for principal in sorted((ours ^ theirs) - {owner}):
            side = "sources" if principal in ours else "workspace"
            found.append(Mismatch(estate.describe(securable), privilege, principal, side))
    return found
