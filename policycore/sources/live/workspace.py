"""Read-only requests to a workspace, a few at a time, with every page followed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import quote

from policycore import limits
from policycore.errors import Origin, PolicyError, Refusal
from policycore.language.statements import Ref
from policycore.metastore.privileges import KINDS
from policycore.sources.live.profiles import sign_in
from policycore.sources.loader import Progress
from policycore.sources.records import Record

UNITY_CATALOG = "/api/2.1/unity-catalog"

_SCIM_PAGE = 1000
_T = TypeVar("_T")
_R = TypeVar("_R")


class NoSuchObject(Refusal):
    """The workspace has no such thing."""


class SwitchedOff(Refusal):
    """The workspace lacks a whole feature."""


class Workspace:
    """The SDK signs in, and waits and retries after a 429. Replies are taken as plain JSON,
    because its typed classes turn a privilege that they do not know into None."""

    def __init__(self, profile: str) -> None:
        self._client = sign_in(profile)
        self.host: str = self._client.config.host
        self.origin = Origin(f"<profile {profile}>")
        self.progress: Progress | None = None
        try:
            self.metastore = self.get(f"{UNITY_CATALOG}/metastore_summary")
            self._metastore_id = self.metastore.text("metastore_id")
        except Refusal as refusal:
            raise PolicyError(f"{self.host} (profile {profile}): {refusal.message}") from None

    def get(self, path: str, **query: Any) -> Record:
        from databricks.sdk.errors import NotFound

        headers = {"Accept": "application/json"}
        if (id_ := self._client.config.workspace_id) and id_.lower() != "none":
            headers["X-Databricks-Workspace-Id"] = id_
        try:
            reply = self._client.api_client.do("GET", path, query=query, headers=headers)
        except (OSError, ValueError) as error:  # the SDK's own errors are OSErrors
            sort = NoSuchObject if isinstance(error, NotFound) else Refusal
            if getattr(error, "error_code", None) in ("FEATURE_DISABLED", "ENDPOINT_NOT_FOUND"):
                sort = SwitchedOff
            cause = str(error).partition("\n")[0][:300]  # the rest may quote the request
            raise sort(f"could not read {path}: {cause}") from None
        return Record(reply, self.origin)

    def pages(self, path: str, **query: Any) -> Iterator[Record]:
        """A page may be empty and yet not the last."""
        seen = set()
        while True:
            yield (page := self.get(path, **query))
            if not (token := page.optional("next_page_token")):
                return
            if token in seen:
                raise Refusal(f"could not read {path}: its pages go round in a circle")
            seen.add(token)
            query["page_token"] = token

    def listed(self, path: str, key: str, **query: Any) -> list[Record]:
        return [each for page in self.pages(path, **query) for each in page.records(key)]

    def scim(self, path: str) -> list[Record]:
        found: dict[str, Record] = {}
        start = 1
        while page := self.get(path, startIndex=start, count=_SCIM_PAGE).records("Resources"):
            if all(each.text("id") in found for each in page):
                raise Refusal(f"could not read {path}: its pages go round in a circle")
            found |= {each.text("id"): each for each in page}
            start += len(page)
        return list(found.values())

    def path(self, api: str, target: Ref) -> str:
        """As in `permissions/table/a.b.c`."""
        namespace = KINDS[target.kind].namespace
        is_exact = target.kind == "STORAGE CREDENTIAL" or (api, target.kind) == (
            "policies",
            "MODEL",
        )
        sort = target.kind if is_exact else namespace
        name = escaped(".".join(target.parts) or self._metastore_id)
        return f"{UNITY_CATALOG}/{api}/{sort.lower().replace(' ', '_')}/{name}"

    def each(
        self, label: str, fetch: Callable[[_T], _R], keys: Sequence[_T]
    ) -> Iterator[_R | Refusal]:
        """The result or the refusal for each key, in order."""

        def attempt(key: _T) -> _R | Refusal:
            try:
                return fetch(key)
            except Refusal as refusal:
                return refusal

        pool = ThreadPoolExecutor(limits.CONNECTIONS)
        try:
            for done, result in enumerate(pool.map(attempt, keys), 1):
                if self.progress:
                    self.progress(label, done, len(keys))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)


def escaped(name: str) -> str:
    return quote(name, safe="")
