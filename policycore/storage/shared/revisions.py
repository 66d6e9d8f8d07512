"""One entry of the history, and its changes as bytes."""

from datetime import datetime
from typing import NamedTuple

import orjson

from policycore.datalog.store import Change
from policycore.storage import schema
from policycore.storage.errors import StorageError


class Revision(NamedTuple):
    """Who changed what, and when."""

    number: int
    time: datetime
    principal: str | None  # None for trusted statements
    process: str  # user@host:pid
    statements: str  # without comments, literals or the values of parameters
    changes: list[Change]  # the facts that were added and removed, in order


def encode_changes(changes: list[Change]) -> bytes:
    relations = {name: schema.columns_of(name) for name in {each.relation for each in changes}}
    document = {"version": schema.VERSION, "relations": relations, "changes": changes}
    try:
        return orjson.dumps(document, default=list, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise StorageError(f"a name cannot be stored: {error}") from None


def decode_changes(content: bytes) -> list[Change]:
    with schema.decoding():
        document, changes = orjson.loads(content), []
        schema.check_version(document.get("version"))
        relations = document["relations"]
        for relation, columns in relations.items():
            schema.check_relation(relation, columns)
        for added, relation, row, origin in document["changes"]:
            schema.check_types(row, str)
            if type(added) is not bool or len(row) != len(relations[relation]):
                raise ValueError(f"a change of {relation} is incomplete")
            changes.append(Change(added, relation, tuple(row), schema.origin_from(origin)))
        return changes
