"""Pages of a sorted listing. A token holds the last item shown, so any worker can go on from it."""

import base64
import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated

import orjson
from pydantic import Field

from policycore import limits
from policycore.server.refusals import Refused

USUAL_SIZE = 1000
Size = Annotated[int, Field(ge=0, le=limits.PAGE_ITEMS)]  # 0 leaves it to the server


class Pager:
    def __init__(self, question: object, size: int | None, token: str | None) -> None:
        """`question` tells this listing from any other, and can be written as JSON."""
        self.size = size or USUAL_SIZE
        asked = orjson.dumps(question, option=orjson.OPT_SORT_KEYS)
        self._mark = hashlib.sha256(asked).digest()[:6]
        self.after = self._last_shown(token) if token else ""

    def rest_of(self, ordered: Sequence[str]) -> Iterator[str]:
        """Those that no earlier page has passed."""
        start = bisect_right(ordered, self.after)
        return map(ordered.__getitem__, range(start, len(ordered)))

    def cut(self, rest: Iterable[str]) -> tuple[list[str], str]:
        """This page, and the token of the next or else "".

        `rest` holds only what the caller may see, so no token or short page hints at anything else.
        """
        page = list(islice(rest, self.size + 1))
        if len(page) <= self.size:
            return page, ""
        return page[:-1], base64.urlsafe_b64encode(self._mark + page[-2].encode()).decode()

    def _last_shown(self, token: str) -> str:
        try:
            if (content := base64.urlsafe_b64decode(token)).startswith(self._mark):
                return content.removeprefix(self._mark).decode()
        except ValueError:
            pass
        raise Refused(400, "the page token is not one that this very request was given")
