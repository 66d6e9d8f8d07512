"""A table of `group,member` rows, since SQL repositories hold no memberships."""

import csv
import re
from collections.abc import Iterator

from policycore.errors import Origin, Problem
from policycore.language.parser import Item
from policycore.language.statements import AlterGroup, Member

_HEADER = re.compile(
    r"""(?im)^(?=.*\bgroup(?:[ _]?name)?["' ]*(?:[,;\t|]|$))"""
    r"""(?=.*\bmember(?:[ _]?name)?["' ]*(?:[,;\t|]|$)).*?([,;\t|]).*$"""
)
_FIRST_ROW = re.compile(r"\s*[^,;\t|@\n]+([,;\t|])[^,;\t|\n]+@[^,;\t|\n]+$", re.MULTILINE)


def is_memberships(text: str) -> bool:
    return bool(_HEADER.search(text, 0, 4096) or _FIRST_ROW.match(text))


def read_memberships(text: str, file: str) -> Iterator[Item]:
    header = _HEADER.search(text, 0, 4096)
    start = header or _FIRST_ROW.match(text)
    assert start is not None
    skipped = text.count("\n", 0, start.start())
    rows = csv.reader(text[start.start() :].split("\n"), delimiter=start[1], skipinitialspace=True)
    titles = [re.sub(r"[ _]?name$", "", c.strip().lower()) for c in next(rows)] if header else None
    titles = titles or ["group", "member"]
    for row in rows:
        origin = Origin(file, skipped + rows.line_num, 1)
        cells = dict(zip(titles, map(str.strip, row), strict=False))
        if not any(map(str.strip, row)):
            continue
        if not (cells.get("group") and cells.get("member")) or any(row[len(titles) :]):
            yield Problem(origin, "syntax", "a row holds one group and one member")
        else:
            yield AlterGroup(cells["group"], True, (Member("", cells["member"]),), origin=origin)
