"""Lists, tuples, sets and dicts, of which any item may be unknown or missing."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from policycore import limits
from policycore.errors import Refusal
from policycore.sources.python.branches import CONDITION, LOOP, Branches, doubted
from policycore.sources.python.values import (
    Arguments,
    Class,
    File,
    GivenText,
    Instance,
    Maybe,
    RunDoubt,
    Text,
    Unknown,
    either,
    given,
    is_open,
    needs_of,
    opaque,
)

_SCALARS = (str, int, float, type(None), range, PurePosixPath)
# A real run would raise these too. Other errors may come from how we represent values.
_REAL_ERRORS = (LookupError, ValueError, ZeroDivisionError)
_OTHER_ERRORS = (TypeError, AttributeError, ArithmeticError)


class Defaulting(dict[Any, Any]):
    """A `defaultdict`."""

    factory: Any = None


def is_known(m: Branches, value: Any) -> bool:
    """Whether every part of the value is known. The steps spent here bound later work on it."""
    pending, count = [value], 0
    while pending:
        each = pending.pop()
        if isinstance(each, _SCALARS):
            count += 8 + len(each) // 8 if isinstance(each, str) else 8
        elif isinstance(each, list | tuple | set | dict) and type(each) is not Maybe:
            m.spend(1 + len(each) // 8)
            pending += [*each, *each.values()] if isinstance(each, dict) else each
        elif not (type(each) is Instance and each.of and "Enum" in each.of.traits):
            return False
    m.spend_on(count // 8)
    return True


def natively(m: Branches, name: str, function: Callable[..., Any], *operands: Any) -> Any:
    """One of Python's own pure functions, on operands that it can make sense of."""
    try:
        result = function(*operands)
    except _REAL_ERRORS as error:
        if m.handlers:
            m.fail(Unknown("error", f"{type(error).__name__}()"))
        return opaque(name, *operands)
    except _OTHER_ERRORS:
        return opaque(name, *operands)
    if isinstance(result, int) and result.bit_length() > limits.PYTHON_NUMBER_BITS:
        return opaque(name)
    return opaque(name) if isinstance(result, complex) else result


def if_known(m: Branches, name: str, function: Callable[..., Any], *operands: Any) -> Any:
    if is_known(m, operands):
        return natively(m, name, function, *operands)
    m.may_fail()
    return opaque(name, *operands)


def is_definite(items: Any) -> bool:
    """Whether the number of items is known."""
    if isinstance(items, range | str):
        return True
    return Maybe not in map(type, items.values() if isinstance(items, dict) else items)


def some_of(value: Any) -> Maybe:
    """Stands for all the items of an unknown value."""
    item = opaque("item", value, path=f"{getattr(value, 'path', '')}[]")
    return Maybe(item, RunDoubt(LOOP, needs_of(value)), True)


def iterate(m: Branches, value: Any) -> Sequence[Any]:
    """The items, of which some may be `Maybe`."""
    if type(value) is GivenText:  # no one loops over the letters of a name
        return [given(each.strip()) for each in value.split(",") if each.strip()]
    if isinstance(value, str | range):
        return value
    if isinstance(value, list | tuple | set | dict):
        m.spend_on(8 * len(value))
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set):  # in the same order on every run
        return sorted(value, key=lambda each: opaque("", each).name)
    if isinstance(value, dict):
        return view(value, lambda key, _: key)
    if type(value) is File:
        return value.text.splitlines(keepends=True)
    if type(value) is Instance and value.of and "NamedTuple" in value.of.traits:
        return [value.attributes[each] for each in value.of.fields]
    if type(value) is Class and "Enum" in value.traits:
        return [value.attributes[each] for each in value.fields]
    if type(value) is Unknown and value.choices:
        items = (each for one in value.choices if one is not None for each in listed(m, one))
        return doubted(items, RunDoubt(CONDITION, value.needs))
    use_rows(value)
    return [some_of(value)]


def listed(m: Branches, value: Any) -> list[Any]:
    items = iterate(m, value)
    if len(items[: limits.PYTHON_ITEMS + 1]) > limits.PYTHON_ITEMS:
        return [some_of(opaque("many"))]
    m.spend_on(8 * len(items))
    return m.made(list(items))


def use_rows(value: Any) -> None:
    """Note that the code uses a result's rows, which shows that its unknown SQL is a query."""
    for each in (value, *value.choices) if type(value) is Unknown else ():
        if type(each) is Unknown and each.rows_of:
            each.rows_of.is_query = True


def each_item(m: Branches, items: Sequence[Any], change: Callable[[Any], Any]) -> list[Any]:
    start, risks = m.steps, m.risks

    def changed(each: Any) -> Any:
        if type(each) is not Maybe:
            return change(each)
        found: list[Any] = []
        m.perhaps(each.doubt, lambda: found.append(change(each.item)))
        return each._replace(item=found[0] if found else opaque("item"))

    results = m.made([])
    for position, each in enumerate(items):
        if m.is_idle(start, risks):
            results.append(changed(the_rest(items, position)))
            break
        results.append(changed(each))
    return results


def the_rest(items: Sequence[Any], start: int) -> Maybe:
    """One item that stands for all from `start`."""
    rest = items[start : start + limits.PYTHON_CHOICES + 1]
    return Maybe(
        either(each.item if type(each) is Maybe else each for each in rest), RunDoubt(LOOP), True
    )


def hashable(m: Branches, key: Any) -> Any:
    if type(key) is Maybe:
        return key._replace(item=hashable(m, key.item))
    if isinstance(key, tuple):
        m.spend(len(key))
        return tuple(hashable(m, each) for each in key)
    return opaque("key", key) if isinstance(key, list | set | dict | slice) else key


def as_set(m: Branches, value: Any) -> set[Any]:
    return m.made({hashable(m, each) for each in listed(m, value)})


def view(mapping: dict[Any, Any], entry: Callable[[Any, Any], Any]) -> list[Any]:
    return [
        value._replace(item=entry(key, value.item)) if type(value) is Maybe else entry(key, value)
        for key, value in mapping.items()
    ]


def unpack(m: Branches, value: Any, count: int) -> list[Any]:
    items = listed(m, value) if not is_open(value) else []
    if len(items) == count and is_definite(items):
        return items
    return [
        item_of(m, value, n) if is_open(value) else opaque("item", value, n) for n in range(count)
    ]


def item_of(m: Branches, container: Any, key: Any) -> Any:
    if is_open(container) or is_open(key):
        m.may_fail()
    if type(container) is Unknown and container.choices:
        found = (item_of(m, each, key) for each in container.choices if _may_hold(each, key))
        return either([*found] or [opaque("item", container, key)], container.needs)
    if type(container) is Class and "Enum" in container.traits:
        container = {each: container.attributes[each] for each in container.fields}
    if isinstance(container, dict):
        return look_up(m, container, hashable(m, key))
    if type(container) is Instance:
        container = iterate(m, container)
    if isinstance(container, list | tuple | str | range) and is_known_key(m, key):
        m.spend_on(0 if isinstance(container, range) else len(container))
        if is_definite(container):
            return natively(m, "item", lambda items, at: items[at], container, key)
        if isinstance(key, slice):
            return doubted(container, RunDoubt(CONDITION))
    if container and isinstance(container, list | tuple):
        if isinstance(key, slice):
            return doubted(container, RunDoubt(CONDITION))
        m.spend_on(16 * len(container))
        items = (each.item if type(each) is Maybe else each for each in container)
        return either(items, needs_of(key))
    if type(container) is not Unknown:
        return opaque("item", container, key)
    use_rows(container)
    result = opaque(container.name, key, path=f"{container.path}[]")
    result.needs, result.arguments = container.needs, Arguments([key], {})
    return result


def is_known_key(m: Branches, key: Any) -> bool:
    return is_known(m, (key.start, key.stop, key.step) if isinstance(key, slice) else key)


def _may_hold(container: Any, key: Any) -> bool:
    is_missing = isinstance(container, dict) and isinstance(key, str) and key not in container
    return container is not None and not is_missing


def look_up(m: Branches, mapping: dict[Any, Any], key: Any, *default: Any) -> Any:
    if _surely_holds(mapping, key):
        return mapping[key]
    if type(mapping) is Defaulting and not default:
        return set_default(m, mapping, key, m.apply(mapping.factory))
    m.spend_on(len(mapping) // 2)
    if not is_known(m, key):
        m.spend_on(16 * len(mapping))
        values = list(mapping.values())
    elif {Unknown, Text}.isdisjoint(map(type, mapping)):
        values = [mapping[key]] if key in mapping else []
    else:
        m.spend_on(8 * len(mapping))
        values = [value for each, value in mapping.items() if is_open(each) or each == key]
    if not values:
        return default[0] if default else if_known(m, "item", {}.__getitem__, key)
    if not default:
        m.may_fail()
    needs = needs_of(key) or next((v.doubt.needs for v in values if type(v) is Maybe), "")
    return either([*(v.item if type(v) is Maybe else v for v in values), *default], needs)


def _surely_holds(mapping: dict[Any, Any], key: Any) -> bool:
    return key in mapping and type(mapping[key]) is not Maybe


def set_default(m: Branches, mapping: dict[Any, Any], key: Any, default: Any) -> Any:
    if not _surely_holds(mapping, key):
        set_item(m, mapping, key, look_up(m, mapping, key, default))
    return mapping[key]


def set_item(m: Branches, container: Any, key: Any, value: Any) -> None:
    m.changing(container)
    if isinstance(container, dict):
        container[hashable(m, key)] = value
    elif is_known_key(m, key) and is_definite(container):
        value = listed(m, value) if isinstance(key, slice) else value
        natively(m, "item", list.__setitem__, container, key, value)
    else:
        container[:] = doubted([*container, value], RunDoubt(CONDITION, needs_of(key)))
    check_size(container)


def update(m: Branches, mapping: dict[Any, Any], other: Any) -> None:
    m.changing(mapping)
    m.spend_on(8 * len(other) if isinstance(other, dict) else 0)
    for entry in view(other, lambda *pair: pair) if isinstance(other, dict) else listed(m, other):
        key, value = unpack(m, entry.item if type(entry) is Maybe else entry, 2)
        key = hashable(m, key)
        if type(entry) is not Maybe:
            mapping[key] = value
            continue
        for each in [k for k in mapping if k == key or is_open(key)]:
            held = mapping[each]
            is_maybe = type(held) is Maybe
            merged = either([held.item if is_maybe else held, value], entry.doubt.needs)
            mapping[each] = held._replace(item=merged) if is_maybe else merged
        mapping.setdefault(key, entry._replace(item=value))


def in_order(m: Branches, value: Any, keywords: dict[str, Any]) -> list[Any] | None:
    """None if the order is not known."""
    items, key = listed(m, value), keywords.get("key")
    keys = items if key is None else each_item(m, items, partial(m.apply, key))
    reverse = keywords.get("reverse", False)
    order = partial(sorted, key=keys.__getitem__, reverse=reverse is True)
    if not is_known(m, [keys, reverse]) or len(keys) != len(items):
        return None
    positions = natively(m, "sorted", order, range(len(items)))
    return None if is_open(positions) else m.made([items[each] for each in positions])


def check_size(container: Any) -> None:
    if len(container) > limits.PYTHON_ITEMS:
        message = f"a list, set or dict in Python may hold {limits.PYTHON_ITEMS:,} items"
        raise Refusal(message, kind="unsupported")
