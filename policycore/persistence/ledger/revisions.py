"""One entry of the history, and its changes as bytes."""

from datetime import datetime
from typing import Any, NamedTuple

import orjson

from policycore.datalog.store import Change
from policycore.persistence import schema
from policycore.persistence.errors import StorageError

APPLY = "APPLY"  # the `statements` of a revision that `apply` made; no statement reads so
# A reader that does not know `about` would go on with the old defaults for short names, or without
# `strict`. So a revision that changes them names them as a relation, which that reader refuses.
_SETTINGS = {"settings": ["Catalog", "Schema", "Strict"]}


class Revision(NamedTuple):
    """Who changed what, and when."""

    number: int
    time: datetime
    principal: str | None  # None for trusted statements
    process: str  # user@host:pid
    statements: str  # without comments, literals or the values of parameters
    changes: list[Change]  # the facts that were added and removed, in order


class Restatement(NamedTuple):
    """What `apply` takes over from the sources, besides the facts that change."""

    about: dict[str, Any]  # as in a snapshot
    moved: list[Change]  # facts that stay, with the places where they are now stated
    changes_settings: bool = False


def encode_changes(changes: list[Change], restatement: Restatement | None = None) -> bytes:
    relations = {name: schema.columns_of(name) for name in {each.relation for each in changes}}
    document = {"version": schema.VERSION, "relations": relations, "changes": changes}
    if restatement:
        document |= {"about": restatement.about, "moved": restatement.moved}
        relations |= _SETTINGS if restatement.changes_settings else {}
    try:
        return orjson.dumps(document, default=list, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise StorageError(f"a name cannot be stored: {error}") from None


def decode_changes(content: bytes) -> list[Change]:
    with schema.decoding():
        document = orjson.loads(content)
        schema.check_version(document.get("version"))
        relations = document["relations"]
        for relation, columns in relations.items():
            if {relation: columns} != _SETTINGS:
                schema.check_relation(relation, columns)
        return _changes(document["changes"], relations)


def decode_restatement(content: bytes) -> Restatement:
    with schema.decoding():
        document = orjson.loads(content)
        relations = {name: schema.columns_of(name) for name in {e[1] for e in document["moved"]}}
        return Restatement(document["about"], _changes(document["moved"], relations))


def _changes(listed: list[Any], relations: dict[str, list[str]]) -> list[Change]:
    changes = []
    for added, relation, row, origin in listed:
        schema.check_types(row, str)
        if type(added) is not bool or len(row) != len(relations[relation]) or relation in _SETTINGS:
            raise ValueError(f"a change of {relation} is incomplete")
        changes.append(Change(added, relation, tuple(row), schema.origin_from(origin)))
    return changes
