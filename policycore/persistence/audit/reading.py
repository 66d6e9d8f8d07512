"""Reads a log back, a line at a time."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson

from policycore import limits
from policycore.decision.requests import Request
from policycore.errors import LoadError, Notice, Origin, Problem
from policycore.metastore import values
from policycore.persistence import schema
from policycore.persistence.audit.records import OK, SERVICE, START, Record
from policycore.persistence.errors import Unreadable

_LINE_BYTES = limits.FILE_BYTES // 4  # the record of a change lists every fact that it touched
_MOST_NOTICES = 20
_CUT_RECORD = re.compile(  # any part of the start of a line, and then the end or another line
    b"|".join(
        [re.escape(START), *(re.escape(START[:n]) + rb"(\{|$)" for n in range(1, len(START)))]
    )
)
_USES = ("check", "sees", "rewrite", "execute")  # asking why is not using


class Entry(NamedTuple):
    origin: Origin
    record: Record


class AuditLog:
    """The records of some files. Bad input is a `LoadError` that names file and line."""

    def __init__(self, *paths: str | Path) -> None:
        self.paths = [Path(each) for each in paths]
        self.notices: list[Notice] = []  # of records that were cut short

    def __iter__(self) -> Iterator[Entry]:
        for path in self.paths:
            try:
                with path.open("rb") as file:
                    lines = iter(partial(file.readline, _LINE_BYTES), b"")
                    for number, line in enumerate(lines, 1):
                        origin = Origin(str(path), number)
                        if (record := self._parse(line, origin)) is not None:
                            yield Entry(origin, record)
            except OSError as error:
                raise _refusal(Origin(str(path)), f"cannot read it: {error.strerror}") from None

    def uses(self) -> Iterator[Request]:
        """Each request that was allowed so that someone could act on it."""
        for origin, record in self:
            try:
                with schema.decoding():
                    request = _use(record)
            except Unreadable as error:
                raise _refusal(origin, f"cannot read this record: {error}") from None
            if request is not None:
                yield request

    def _parse(self, line: bytes, origin: Origin) -> Record | None:
        if len(line) >= _LINE_BYTES:
            raise _refusal(origin, f"a record may hold {_LINE_BYTES >> 20} MB")
        if not (line := line.removeprefix(b"\xef\xbb\xbf").strip()):
            return None
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            if not _CUT_RECORD.match(line):
                raise _refusal(origin, "this is not a line of JSON") from None
            # A full disk leaves the start of a record, and the next one follows on the same line.
            # The call of a cut record failed, so no answer or change is missing from the log.
            if len(self.notices) < _MOST_NOTICES:
                self.notices.append(Notice(origin, "a record that was cut short is passed over"))
            start = line.rfind(START)
            return self._parse(line[start:], origin) if start > 0 else None
        if not isinstance(record, dict) or record.get("service_name") != SERVICE:
            raise _refusal(origin, "this is not a record of policycore's audit log")
        return record


def _use(record: Record) -> Request | None:
    asked, is_allowed = record["request_params"], record["response"]["status_code"] == OK
    if not (is_allowed and record["action_name"] in _USES and "securable" in asked):
        return None
    fields = [asked[name] for name in ("action", "securable", "workspace", "compute")]
    principal = record["user_identity"]["email"]
    schema.check_types([principal, *fields], str)
    if "groups" in asked:
        schema.check_types(groups := orjson.loads(asked["groups"]), str)
        principal = values.vouch(principal, groups)
    return Request(principal, *fields)


def _refusal(origin: Origin, message: str) -> LoadError:
    return LoadError([Problem(origin, "syntax" if origin.line else "refused", message)])
