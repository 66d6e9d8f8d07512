"""Python's built-in functions. Each takes the evaluator and the call's arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

from policycore import limits
from policycore.sources.python import containers, methods, objects, texts
from policycore.sources.python.branches import LOOP, Branches, doubted
from policycore.sources.python.containers import each_item, if_known, is_definite, listed
from policycore.sources.python.values import (
    Arguments,
    Class,
    Instance,
    Maybe,
    Method,
    RunDoubt,
    Unknown,
    either,
    is_open,
    is_text,
    needs_of,
    opaque,
    truth,
)

Model = Callable[[Any, Arguments], Any]

_TYPES = {each.__name__: each for each in (str, int, float, bool, list, tuple, set, dict)}


def _pure(function: Any, m: Branches, arguments: Arguments) -> Any:
    if arguments.keywords:
        return opaque(function.__name__, *arguments.values())
    return if_known(m, function.__name__, function, *arguments.positional)


def _round(m: Branches, arguments: Arguments) -> Any:
    digits = arguments.get(1)
    is_huge = isinstance(digits, int) and abs(digits) > limits.PYTHON_NUMBER_BITS
    return opaque("round") if is_huge else _pure(round, m, arguments)


def _len(m: Branches, arguments: Arguments) -> Any:
    value = arguments.get(0)
    containers.use_rows(value)
    if isinstance(value, list | tuple | set | dict):
        m.spend_on(len(value))
    if isinstance(value, str | range | list | tuple | set | dict) and is_definite(value):
        return containers.natively(m, "len", len, value)
    return opaque("len", value)


def _bool(_: Branches, arguments: Arguments) -> Any:
    known = truth(arguments.get(0))
    return opaque("bool", arguments.get(0)) if known is None else known


def _list(m: Branches, arguments: Arguments) -> list[Any]:
    return listed(m, arguments.get(0, default=()))


def new_dict(m: Branches, arguments: Arguments, mapping: dict[Any, Any] | None = None) -> Any:
    made = m.made({} if mapping is None else mapping)
    methods.call_method(m, made, "update", arguments)
    return made


def _from_keys(m: Branches, arguments: Arguments) -> Any:
    pairs = each_item(m, _list(m, arguments), lambda key: (key, arguments.get(1)))
    return new_dict(m, Arguments([pairs], {}))


def _sorted(m: Branches, arguments: Arguments) -> list[Any]:
    return containers.in_order(m, arguments.get(0), arguments.keywords) or _list(m, arguments)


def _extreme(is_greatest: bool, m: Branches, arguments: Arguments) -> Any:
    items = arguments.positional if len(arguments.positional) > 1 else arguments.get(0)
    ordered = containers.in_order(m, items, {**arguments.keywords, "reverse": is_greatest})
    if ordered == [] and "default" in arguments.keywords:
        return arguments.keywords["default"]
    return ordered[0] if ordered else opaque("max" if is_greatest else "min", items)


def _enumerate(m: Branches, arguments: Arguments) -> list[Any]:
    items, start = _list(m, arguments), arguments.get(1, "start", 0)
    if is_definite(items) and isinstance(start, int):
        return list(enumerate(items, start))
    return each_item(m, items, lambda each: (opaque("index", each), each))


def _zip(m: Branches, arguments: Arguments) -> list[Any]:
    columns = [listed(m, each) for each in arguments.positional]
    if all(map(is_definite, columns)):
        return list(zip(*columns, strict=False))
    row = tuple(containers.item_of(m, each, opaque("index")) for each in columns)
    return [Maybe(row, RunDoubt(LOOP, needs_of(*arguments.positional)), True)]


def mapped(m: Branches, arguments: Arguments) -> list[Any]:
    function, *columns = arguments.positional or [None]
    rows = listed(m, columns[0]) if len(columns) == 1 else _zip(m, Arguments(columns, {}))
    return each_item(m, rows, lambda row: m.apply(function, *(row if columns[1:] else [row])))


def _filter(m: Branches, arguments: Arguments) -> list[Any]:
    test, items = arguments.get(0), listed(m, arguments.get(1))
    answers = items if test is None else each_item(m, items, partial(m.apply, test))
    if len(answers) < len(items):
        return doubted(items, RunDoubt(LOOP))
    kept: list[Any] = []
    for item, answer in zip(items, answers, strict=True):
        known = truth(answer.item if type(answer) is Maybe else answer)
        if known is not False:
            kept += [item] if known else doubted([item], RunDoubt(LOOP, needs_of(answer)))
    return kept


def _quantified(decides: bool, m: Branches, arguments: Arguments) -> Any:
    """`any` is decided by a true item, and `all` by a false one."""
    answer: Any = not decides
    for each in _list(m, arguments):
        item = each.item if type(each) is Maybe else each
        if (known := truth(item)) is decides and type(each) is not Maybe:
            return decides
        if known is decides or known is None:
            answer = opaque("any" if decides else "all", item)
    return answer


def _next(m: Branches, arguments: Arguments) -> Any:
    """Iterators are held as lists."""
    items, defaults = arguments.get(0), arguments.positional[1:]
    if not isinstance(items, list):
        return opaque("next", items)
    if not is_definite(items):
        return either([*(each.item if type(each) is Maybe else each for each in items), *defaults])
    if items or not defaults:
        return m.apply(Method(items, "pop"), 0)
    return defaults[0]


def _sum(m: Branches, arguments: Arguments) -> Any:
    if isinstance(start := arguments.get(1, "start", 0), list):
        return start + chained(m, arguments)
    return if_known(m, "sum", lambda items: sum(items, start), _numbers(_list(m, arguments)))


def _numbers(items: list[Any]) -> Any:
    return items if all(isinstance(each, int | float) for each in items) else opaque("sum", items)


def chained(m: Branches, arguments: Arguments) -> list[Any]:
    found: list[Any] = []
    for each in _list(m, arguments):
        is_maybe = type(each) is Maybe
        found += doubted(listed(m, each.item), each.doubt) if is_maybe else listed(m, each)
    return found


def _isinstance(_: Branches, arguments: Arguments) -> Any:
    value, kinds = arguments.get(0), arguments.get(1)
    answers = {_is_a(value, each) for each in (kinds if isinstance(kinds, tuple) else [kinds])}
    return True in answers or (None in answers and opaque("isinstance", value))


def _is_a(value: Any, kind: Any) -> bool | None:
    if is_open(value):
        return getattr(kind, "path", "") == "str" if is_text(value) else None
    if type(kind) is Class:
        return type(value) is Instance and value.of is not None and kind in value.of.lineage
    native = _TYPES.get(getattr(kind, "path", ""))
    return isinstance(value, native) if native and type(value) is not Instance else None


def _getattr(m: Branches, arguments: Arguments) -> Any:
    value, name = arguments.get(0), arguments.get(1)
    if not isinstance(name, str):
        return opaque("getattr", value, name)
    found = objects.attribute(m, value, name)
    is_missing = type(value) is Instance and type(found) is Unknown and found.path == f".{name}"
    return arguments.get(2, default=found) if is_missing else found


def _setattr(m: Branches, arguments: Arguments) -> None:
    if isinstance(owner := arguments.get(0), Instance | Class):
        containers.set_item(m, owner.attributes, arguments.get(1), arguments.get(2))


def as_dict(m: Branches, arguments: Arguments) -> Any:
    value = arguments.get(0)
    return m.made(dict(value.attributes)) if type(value) is Instance else opaque("vars", value)


def _of_str(name: str, m: Branches, arguments: Arguments) -> Any:
    """As in `map(str.lower, names)`."""
    method = objects.attribute(m, arguments.get(0), name)
    return m.call(method, arguments._replace(positional=arguments.positional[1:]))


BUILTINS: dict[str, Model] = {
    **{each.__name__: partial(_pure, each) for each in (int, float, abs, range, divmod, ord, chr)},
    **{f"str.{name}": partial(_of_str, name) for name in texts.METHODS},
    "round": _round,
    "len": _len,
    "bool": _bool,
    "str": lambda m, arguments: texts.formatted(m, arguments.get(0, default=""), "s"),
    "repr": lambda m, arguments: texts.formatted(m, arguments.get(0), "r"),
    "format": lambda m, given: texts.formatted(m, given.get(0), "", given.get(1, default="")),
    "list": _list,
    "iter": _list,
    "tuple": lambda m, arguments: tuple(_list(m, arguments)),
    "set": lambda m, arguments: containers.as_set(m, _list(m, arguments)),
    "frozenset": lambda m, arguments: containers.as_set(m, _list(m, arguments)),
    "dict": new_dict,
    "dict.fromkeys": _from_keys,
    "sorted": _sorted,
    "reversed": lambda m, arguments: _list(m, arguments)[::-1],
    "min": partial(_extreme, False),
    "max": partial(_extreme, True),
    "enumerate": _enumerate,
    "zip": _zip,
    "map": mapped,
    "filter": _filter,
    "any": partial(_quantified, True),
    "all": partial(_quantified, False),
    "next": _next,
    "sum": _sum,
    "isinstance": _isinstance,
    "getattr": _getattr,
    "setattr": _setattr,
    "vars": as_dict,
}
