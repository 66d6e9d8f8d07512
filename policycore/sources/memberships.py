"""A table of `group,member` rows, since SQL repositories hold no memberships."""

import re

from policycore.errors import Origin, Refusal
from policycore.language.statements import AlterGroup, Member
from policycore.sources import sheets
from policycore.sources.inventory import Inventory
from policycore.sources.records import Record

GROUP_TITLES = ("group", "groupname")
MEMBER_TITLES = ("member", "membername", "user", "username")

_KINDS = {"USER": "USER", "GROUP": "GROUP", "SERVICEPRINCIPAL": "SERVICE PRINCIPAL", "": ""}
_FIRST_ROW = re.compile(r"[\s,;|]*[^,;\t|@\n]+([,;\t|])[^,;\t|\n]+@[^,;\t|\n]+[,;\t|]*$", re.M)


def headless(text: str, file: str) -> sheets.Sheet | None:
    """Without a header, the table is known by an email address in its second column."""
    if not (first := _FIRST_ROW.match(text, 0, 4096)):
        return None
    titles = ["group", "member"]
    return sheets.Sheet(titles, Origin(file, 1), sheets.delimited(text, file, first[1], titles, 0))


def read_membership(inventory: Inventory, row: Record) -> None:
    kind = _KINDS.get(sheets.title(row.optional("membertype", "type")).upper())
    if kind is None:
        raise Refusal("a member's type is user, group or service principal", kind="syntax")
    # Text pasted from a web page has no-break spaces, which would make a group that looks the same.
    group, member = (row.text(*each).replace("\xa0", " ") for each in (GROUP_TITLES, MEMBER_TITLES))
    inventory.add(AlterGroup(group, True, (Member(kind, member),)), row.origin)
