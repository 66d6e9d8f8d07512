"""Checks the login and the groups that a caller vouches for with `groups=`.

A name that no source knows is fine, since an identity provider has many. Another spelling of a
known name is refused: the policies that restrict the known name would not apply to it.
"""

import unicodedata
from collections.abc import Iterator

from policycore.errors import RequestError
from policycore.metastore import names
from policycore.metastore.facts import Facts


def check_login(facts: Facts, login: str) -> None:
    kind = facts.principal_kind(login)
    if kind == "GROUP" or login.startswith(names.RECIPIENT):
        raise RequestError(f"groups= is for a user or service principal, and {login} is neither")
    if kind == "PRINCIPAL":  # whoever logged in under this name would get the group's grants
        raise RequestError(
            f"groups= is for a user or service principal, and {login} may be a group."
            " If it is a user, declare it with CREATE USER."
        )
    if kind is None:
        _check_unknown(facts, login, "principal")
        for application_id in facts.displayed_as(login):
            raise RequestError(f"{login} is a display name. Use its ID, {application_id}.")


def check_group(facts: Facts, group: str) -> None:
    if facts.principal_kind(group) is None:
        _check_unknown(facts, group, "group")


def _check_unknown(facts: Facts, name: str, noun: str) -> None:
    for spelling in _spellings(name):
        twins = [spelling] if facts.principal_kind(spelling) else []
        for twin in twins or facts.spelled_like(spelling):
            raise RequestError(
                f"the {noun} {name!a} is not known, and differs little from {twin!a}"
            )
    if name != name.strip():
        raise RequestError(f"the {noun} {name[:80]!r} has a blank at one end")


def _spellings(name: str) -> Iterator[str]:
    """Without quotes, stray blanks or invisible characters, in each case and Unicode form."""
    if not name.isascii():
        name = "".join(each for each in name if unicodedata.category(each) != "Cf")
    bare = " ".join(name.strip().strip("`'\"").split())
    for spelling in (bare, bare.lower()):
        yield spelling
        if not spelling.isascii():
            yield from (unicodedata.normalize(form, spelling) for form in ("NFC", "NFD", "NFKC"))
