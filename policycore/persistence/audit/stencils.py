"""Writes the line of a decision without building its record, which takes longer than deciding.

The lines of like decisions differ only in who asked, about what, and when. So one record is built
with marks in those places, and its line is the stencil for all the others.
"""

import re
import secrets
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import Any

from policycore.decision.requests import Request
from policycore.persistence.audit.records import Arguments, Recorder, Verdict, Visit, as_line

_MARK = secrets.token_hex(16)  # random, so that no caller's text can pass for a mark
_BLANKS, _OF_A_VISIT = 7, 6  # in the order in which `line_of` fills them
# Names that a record gives as they are, and that need no escape in JSON.
_is_plain = re.compile(r"[\w.@+-]++", re.ASCII).fullmatch
_needs_no_escape = re.compile(r"[ !#-\[\]-~]*+").fullmatch

# The fixed parts of a line, and a function that picks from the blanks and these in their order.
_Stencil = tuple[tuple[str, ...], Callable[[tuple[str, ...]], tuple[str, ...]]]


def line_of(recorder: Recorder, request: Request, verdict: Verdict, more: Arguments) -> bytes:
    """The same as `as_line(recorder.decision(request, verdict, more))`."""
    who, action, securable, workspace, compute = request
    visitor: tuple[str, ...] = ()
    if v := recorder.visit:
        visitor = v.address, v.user_agent, v.x_request_id, v.caller, v.token_id, v.id
    if not _is_plain(who + securable) or (visitor and not _needs_no_escape("".join(visitor))):
        return as_line(recorder.decision(request, verdict, more))
    fixed, arrange = _stencil(recorder.method, action, workspace, compute, verdict, more, bool(v))
    recorder.count += 1
    count, revision = f"{recorder.count}", f"{recorder.revision}"
    blanks = who, securable, count, revision, recorder.id, recorder.date, recorder.time
    return "".join(arrange(blanks + visitor + fixed)).encode()


@lru_cache(maxsize=4096)
def _stencil(
    method: str,
    action: str,
    workspace: str,
    compute: str,
    verdict: Verdict,
    more: Arguments,
    is_visit: bool,
) -> _Stencil:
    marks: list[Any] = [f"{_MARK}{number:x}" for number in range(_BLANKS + _OF_A_VISIT * is_visit)]
    recorder = Recorder(method, 0)
    who, securable, count, recorder.revision, recorder.id, recorder.date, recorder.time = marks[
        :_BLANKS
    ]
    if is_visit:
        visit = recorder.visit = Visit(*marks[_BLANKS:-3])
        visit.caller, visit.token_id, visit.id = marks[-3:]
    record = recorder.decision(Request(who, action, securable, workspace, compute), verdict, more)
    record["event_id"] = recorder.event_id(count)
    fixed, order = list[str](), list[int]()
    for position, part in enumerate(re.split(f"{_MARK}(.)", as_line(record).decode())):
        if position % 2:
            order.append(int(part, 16))
        else:
            order.append(len(marks) + len(fixed))
            fixed.append(part)
    return tuple(fixed), itemgetter(*order)
