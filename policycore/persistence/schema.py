"""Whether facts that were stored earlier, perhaps by another version, fit today's rules.

Snapshots and revisions name each relation with its columns. One that is absent is empty.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from policycore.errors import Origin
from policycore.metastore.model import program
from policycore.persistence.errors import Unreadable

VERSION = 1  # of snapshots and of revisions. To change a relation's columns, raise it and migrate.
_UPGRADE = "Upgrade policycore."


def columns_of(relation: str) -> list[str]:
    return list(program().predicates[relation].columns)


def check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise Unreadable("it is damaged: it has no format version")
    if version > VERSION:
        raise Unreadable(f"its format, version {version}, is newer than {VERSION}. {_UPGRADE}")


def check_relation(relation: str, columns: list[str]) -> None:
    """Facts that we cannot place may be what denies access, so they are never passed over."""
    known = program().predicates.get(relation)
    if known is None or known.role != "fact" or columns != columns_of(relation):
        signature = f"{relation}({', '.join(columns)})"
        raise Unreadable(f"it holds facts that this version does not know: {signature}. {_UPGRADE}")


def check_types(values: object, expected: type) -> None:
    if not isinstance(values, list | tuple) or not {expected}.issuperset(map(type, values)):
        raise ValueError(f"expected a list of {expected.__name__}")


def origin_from(fields: list[Any]) -> Origin:
    if list(map(type, fields)) != [str, int, int, str]:
        raise ValueError("expected a file, a line, a column and an address")
    return Origin(*fields)


@contextmanager
def decoding() -> Iterator[None]:
    """JSON of the wrong shape fails in many ways, which all mean the same."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise Unreadable(f"it is damaged: its content has the wrong shape ({error})") from None
