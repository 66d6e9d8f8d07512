"""The methods of lists, tuples, sets and dicts."""

from typing import Any

from policycore.sources.python.branches import CONDITION, Branches, doubted
from policycore.sources.python.containers import (
    as_set,
    check_size,
    hashable,
    in_order,
    is_definite,
    is_known,
    iterate,
    listed,
    look_up,
    natively,
    set_default,
    update,
    view,
)
from policycore.sources.python.values import (
    Arguments,
    RunDoubt,
    either,
    is_open,
    needs_of,
    opaque,
)

_MUTATORS = {
    *("insert", "pop", "popitem", "remove", "discard", "clear", "reverse"),
    *("difference_update", "intersection_update"),
}
_READERS = {
    *("index", "count", "union", "intersection", "difference", "symmetric_difference"),
    *("issubset", "issuperset", "isdisjoint"),
}
METHODS = {
    *("append", "add", "extend", "update", "sort", "copy", "get", "setdefault"),
    *("keys", "values", "items", *_MUTATORS, *_READERS),
}


def call_method(m: Branches, receiver: Any, name: str, arguments: Arguments) -> Any:
    match receiver, name:
        case (list(), "append" | "extend") | (set(), "add" | "update"):
            added = arguments.positional
            if name in ("extend", "update"):
                added = [item for each in added for item in listed(m, each)]
            m.changing(receiver)
            if isinstance(receiver, list):
                receiver += added
            else:
                receiver.update(hashable(m, each) for each in added)
            check_size(receiver)
            return None
        case list(), "sort":
            m.changing(receiver)
            receiver[:] = in_order(m, receiver, arguments.keywords) or receiver
            return None
        case list() | set() | dict(), "copy":
            m.spend_on(len(receiver))
            return m.made(receiver.copy())
        case dict(), _ if name not in ("clear", "popitem"):
            return _dict_method(m, receiver, name, arguments)
    return _other_method(m, receiver, name, arguments)


def _dict_method(m: Branches, mapping: dict[Any, Any], name: str, arguments: Arguments) -> Any:
    if name in ("keys", "values", "items"):
        m.spend_on(8 * len(mapping))
        return view(
            mapping, lambda k, v: k if name == "keys" else v if name == "values" else (k, v)
        )
    if name == "update":
        for other in (*arguments.positional, arguments.keywords):
            update(m, mapping, other)
        return None
    key = hashable(m, arguments.get(0))
    if name == "setdefault":
        return set_default(m, mapping, key, arguments.get(1))
    must_hold = name == "pop" and len(arguments.positional) < 2
    found = look_up(m, mapping, key, *([] if must_hold else [arguments.get(1)]))
    if name == "pop":
        m.changing(mapping)
        if mapping.pop(key, mapping) is mapping and is_open(key):
            doubt = RunDoubt(CONDITION, needs_of(key))
            mapping.update(zip(mapping, doubted(mapping.values(), doubt), strict=True))
    return found


def _other_method(m: Branches, receiver: Any, name: str, arguments: Arguments) -> Any:
    first = arguments.get(0)
    if not hasattr(receiver, name) or name not in _MUTATORS | _READERS:
        return opaque(name, receiver)
    if name in _MUTATORS:
        m.changing(receiver)
    m.spend_on(len(receiver))
    if isinstance(receiver, set) and name == "pop":  # which item it gives differs between runs
        is_clear = False
    elif name in ("insert", "pop", "popitem"):
        is_clear = is_definite(receiver) and is_known(m, first)
    else:
        is_clear = name in ("clear", "reverse") or is_known(m, [receiver, arguments.positional])
    if is_clear and not any(isinstance(each, range) for each in arguments.positional):
        return natively(m, name, getattr(receiver, name), *arguments.positional)
    doubt = RunDoubt(CONDITION, needs_of(first))
    items = doubted(iterate(m, receiver), doubt)
    if name == "union":
        return as_set(
            m, [each for one in (receiver, *arguments.positional) for each in listed(m, one)]
        )
    if name in ("intersection", "difference"):
        return set(items)
    if name == "insert":
        receiver += arguments.positional[1:]
    elif name in _MUTATORS and not isinstance(receiver, dict):
        receiver.clear()
        (receiver.extend if isinstance(receiver, list) else receiver.update)(items)
    return either(each.item for each in items) if name == "pop" else opaque(name, receiver, first)
