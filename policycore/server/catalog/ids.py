"""The IDs of securables. They are worked out, and so are the same in every worker and restart.

An ID is a UUID made of three hashes: of the catalog, the schema and the whole of the name under
which the securable was created. So `find` need look into only one catalog and one schema.
"""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from uuid import UUID

from policycore.metastore import names
from policycore.metastore.estate import Estate, until_changed
from policycore.server import ordered

_PART = 3  # bytes for the catalog, and for the schema


@lru_cache(maxsize=1 << 16)
def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def from_name(first_name: str) -> str:
    _, *inner_first = names.with_containers(first_name.partition("/")[0])
    start = b"".join(_hash(each)[:_PART] for each in reversed(inner_first))
    return str(UUID(bytes=(start + _hash(first_name))[:16], version=5))


def of(estate: Estate, securable: str) -> str:
    return from_name(estate.facts.first_name(securable))


METASTORE = from_name(names.METASTORE)


def find(estate: Estate, given: str, namespace: str) -> str | None:
    """The table or volume that has this ID now."""
    try:
        wanted = UUID(given)
    except ValueError:
        return None
    renamed = _renamed(estate).get(str(wanted))
    found = [renamed] if renamed else _beside(estate, wanted.bytes, namespace)
    fitting = (each for each in found if names.split(each)[0] == namespace)
    return next((each for each in fitting if of(estate, each) == str(wanted)), None)


def _beside(estate: Estate, wanted: bytes, namespace: str) -> Iterator[str]:
    for catalog in ordered.children(estate, None, "CATALOG"):
        if _hash(catalog)[:_PART] == wanted[:_PART]:
            for schema in ordered.children(estate, catalog, "SCHEMA"):
                if _hash(schema)[:_PART] == wanted[_PART : 2 * _PART]:
                    yield from ordered.children(estate, schema, namespace)


@until_changed
def _renamed(estate: Estate) -> dict[str, str]:
    return {from_name(first): now for first, now in estate.facts.renamed_securables().items()}
