"""The access model: the rule files, loaded once, and an empty metastore under them."""

from functools import cache

from policycore.datalog.loader import load_program
from policycore.datalog.program import Computation, Program
from policycore.datalog.store import Store
from policycore.errors import Origin
from policycore.metastore import paths, privileges, values
from policycore.metastore.names import EVERYONE, METASTORE, system_view_rows

BUILT_IN = Origin("<built in>")

COMPUTATIONS: dict[str, Computation] = {
    "listed": values.listed_rows,
    "term": values.term_rows,
    "tag_test": values.tag_test_rows,
    "vouched_name": values.vouched_name_rows,
    "vouched_group": values.vouched_group_rows,
    "system_view": system_view_rows,
    "prefix": paths.prefix_rows,
    "volume_in": paths.volume_rows,
    "wildcard_in": paths.wildcard_rows,
}


@cache
def program() -> Program:
    files = sorted(privileges.RULES_FOLDER.rglob("*.dl"))
    texts = {
        file.relative_to(privileges.RULES_FOLDER.parent).as_posix(): file.read_text("utf-8")
        for file in files
    }
    return load_program(texts, privileges.constants(), COMPUTATIONS)


@cache
def gates() -> dict[str, str]:
    """The privilege that is the gate of each kind of container."""
    return {row[0]: row[1] for row in program().predicates["gate"].rows}


def only_inherited(action: str, kind: str | None) -> str:
    """SELECT on a schema is denied to all, also to those who were granted just that."""
    if kind and action in privileges.GRANTABLE[kind] and kind not in kinds_by_action()[action]:
        return f"no one can {action} on a {kind.lower()} itself: ask about what it holds"
    return ""


@cache
def kinds_by_action() -> dict[str, list[str]]:
    """Every action, with the kinds that it may be asked of, in the order of the table."""
    rows = {name: predicate.rows for name, predicate in program().predicates.items()}
    pairs = [(action, group) for action, group, *_ in rows["usable"] + rows["operation"]]
    pairs += [(action, kind) for action, kind, _ in rows["legacy_operation"]]
    pairs += [(action, "legacy") for (action,) in rows["legacy_owner_action"]]
    classes: dict[str, set[str]] = {}
    for action, group in pairs:
        classes.setdefault(action, set()).add(group)
    return {
        action: [name for name, kind in privileges.KINDS.items() if kind.classes & groups]
        for action, groups in classes.items()
    }


def empty_store() -> Store:
    store = Store(program())
    store.add("kind", (METASTORE, METASTORE), BUILT_IN)
    store.add("principal", (EVERYONE, "GROUP"), BUILT_IN)
    store.add("folded", (EVERYONE, EVERYONE), BUILT_IN)
    store.commit()
    return store
