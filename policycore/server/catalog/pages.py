"""The API's way to page: `max_results` and `page_token` in, `next_page_token` out."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from fastapi import Depends, Request

from policycore.server.paging import Pager, Size


async def _pager(request: Request, max_results: Size = 0, page_token: str = "") -> Pager:
    where = ("catalog_name", "schema_name", "parent", "principal")
    question = [
        request.url.path.partition("/unity-catalog/")[2],
        *map(request.query_params.get, where),
    ]
    return Pager(question, max_results, page_token)


Paging = Annotated[Pager, Depends(_pager)]


def page(
    pager: Pager, key: str, rest: Iterable[str], describe: Callable[[str], object]
) -> dict[str, Any]:
    """`rest` is all that the caller may see and no earlier page has shown."""
    shown, token = pager.cut(rest)
    return {key: list(map(describe, shown))} | ({"next_page_token": token} if token else {})
