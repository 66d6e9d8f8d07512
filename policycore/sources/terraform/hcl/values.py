"""Terraform's values, some of which are not known offline.

A known value is plain Python: None, bool, a number, str, list, dict, or `Set`. Text that is known
in part holds the names of what is missing, as in `sales_<var.env>`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from policycore import limits, unknowns
from policycore.errors import Refusal

NUMBER = re.compile(r"[+-]?(\d{1,100}\.?\d{0,100}|\.\d{1,100})([eE][+-]?\d{1,2})?")


class Fault(Exception):
    """Terraform would stop here too. `try` and `can` catch it. It never quotes a value."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


class Set(list[Any]):
    """Its members in Terraform's order, each once. Make one with `set_of`."""


class TypedList(list[Any]):
    """It has the type `list`. `[...]` makes a tuple, which to Terraform is never equal to one."""


class TypedMap(dict[str, Any]):
    """It has the type `map`. `{...}` makes an object, which is likewise never equal to one."""


@dataclass(frozen=True, slots=True)
class Unresolved:
    name: str  # such as `<var.teams>`
    # What a loop over it is taken to meet, where some of that is known. In `concat(var.admins,
    # ["ops"])` it is `ops`, and one element that stands for all of `var.admins`.
    sample: Any = None
    is_doubtful: bool = False  # the sample is there only if an unknown condition holds


@dataclass(frozen=True, slots=True)
class Lazy:
    """An object whose attributes are worked out when they are asked for, such as a resource."""

    name: str
    get: Callable[[str], Any]
    keys: tuple[str, ...] | None = None  # None if the provider adds attributes of its own


def of_one_type(members: Iterable[Any]) -> TypedList:
    """A list, a set or a map holds one type, so numbers beside text become text."""
    members = TypedList(members)
    if any(isinstance(each, str) for each in members):
        return TypedList(
            text_of(each) if isinstance(each, int | float) else each for each in members
        )
    return members


def map_of(entries: dict[str, Any]) -> TypedMap:
    return TypedMap(zip(entries, of_one_type(entries.values()), strict=True))


def set_of(members: Iterable[Any]) -> Set:
    members = of_one_type(members)
    is_plain = any(all(isinstance(e, kind) for e in members) for kind in (str, int | float))
    return Set(sorted(distinct(members), key=None if is_plain else fingerprint))


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({fingerprint(each): each for each in values}.values())


def text_of(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case int() | float():
            return str(tidy(value))
        case Unresolved():
            return value.name
    raise Fault(f"text is wanted, not {noun_of(value)}")


def number_of(value: Any) -> int | float:
    if isinstance(value, str) and NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdigit() else tidy(float(value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Fault(f"a number is wanted, not {noun_of(value)}")
    return value


def whole_number_of(value: Any) -> int:
    if not isinstance(number := tidy(number_of(value)), int):
        raise Fault("a whole number is wanted")
    return number


def tidy(number: int | float) -> int | float:
    """Terraform has one type of number, so 2.0 is 2."""
    if abs(number) >= 1e100:
        raise Refusal("a number may have 100 digits", kind="unsupported")
    return int(number) if isinstance(number, float) and number.is_integer() else number


def truth_of(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if value not in ("true", "false"):
        raise Fault(f"true or false is wanted, not {noun_of(value)}")
    return bool(value == "true")


def list_of(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise Fault(f"a list is wanted, not {noun_of(value)}")
    return value


def dict_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Lazy) and value.keys is not None:
        return {key: value.get(key) for key in value.keys}
    if not isinstance(value, dict):
        raise Fault(f"a map is wanted, not {noun_of(value)}")
    return value


def noun_of(value: Any) -> str:
    nouns = {str: "text", bool: "a truth value", type(None): "null"}
    nouns |= {list: "a list", TypedList: "a list", Set: "a set"}
    return nouns.get(type(value), "a number" if isinstance(value, int | float) else "an object")


def pairs_of(collection: Any) -> list[tuple[Any, Any]]:
    """The keys and values that a loop meets, in its order."""
    if isinstance(collection, Set):
        return [(each, each) for each in collection]
    if isinstance(collection, list):
        return list(enumerate(collection))
    return sorted(dict_of(collection).items())


def part_of(value: Unresolved, key: str) -> Unresolved:
    return Unresolved(unknowns.part_of(value.name, key))


def sample_of(value: Unresolved, shape: type = dict) -> Any:
    """The sample, or else a collection with one element that stands for every one."""
    if isinstance(value.sample, list | dict):
        return value.sample
    element = Unresolved(unknowns.each_of(value.name))
    return {element.name: element} if shape is dict else [element]


def leaves(value: Any) -> Iterator[Any]:
    """Every part in a fixed order: what is no collection, the keys, and marks for the brackets.

    A few lines can build a huge value out of shared parts. Whatever looks into a whole value comes
    through here first, and so is stopped in time.
    """
    pending = [value]
    for _ in range(limits.TERRAFORM_VALUES):
        if not pending:
            return
        if isinstance(part := pending.pop(), dict):
            pending += [..., *(each for pair in sorted(part.items()) for each in pair)]
            yield dict
        elif isinstance(part, list):
            pending += [..., *part]
            yield Set if isinstance(part, Set) else list
        else:
            yield part
    raise too_large()


def size_of(value: Any) -> int:
    """The number of parts in a value. One with too many is refused."""
    return sum(1 for _ in leaves(value))


def too_large() -> Refusal:
    return Refusal(f"a value may have {limits.TERRAFORM_VALUES:,} parts", kind="unsupported")


def checked_text(pieces: Iterable[str]) -> str:
    pieces = list(pieces)
    check_length(sum(map(len, pieces)))
    return "".join(pieces)


def check_length(length: int) -> None:
    if length > limits.TEXT_CHARACTERS:
        message = f"a text may have {limits.TEXT_CHARACTERS:,} characters"
        raise Refusal(message, kind="unsupported")


def unknown_in(value: Any) -> str | None:
    """The name of an unknown part, if there is one."""
    for part in leaves(value) if isinstance(value, list | dict) else (value,):
        if isinstance(part, Unresolved | Lazy):
            return part.name
        if isinstance(part, str) and (found := unknowns.unknowns_in(part)):
            return found[0]
    return None


def fingerprint(value: Any) -> str:
    """A digest that is equal for equal values, on every run.

    INVARIANT: it goes into stored names, and includes the full name of the class `Set`. Do not
    rename or move that class.
    """
    if isinstance(value, str):
        return f'"{value}'
    digest = blake2b(digest_size=12)
    for part in leaves(value):
        shown = part.name if isinstance(part, Unresolved | Lazy) else part
        digest.update(ascii(tidy(shown) if type(shown) is float else shown).encode() + b",")
    return digest.hexdigest()


def derived(how: str, *inputs: Any, sample: Any = None, is_doubtful: bool = False) -> Unresolved:
    """A value that is made from unknown ones. Its name changes whenever an input does."""
    base = next(filter(None, map(unknown_in, inputs)), None) or unknowns.unknown(f"function.{how}")
    is_plain = len(inputs) == 1 and isinstance(inputs[0], Unresolved) and "+" not in base
    mark = how if is_plain else f"{how}-{fingerprint(list(inputs))[:8]}"
    is_doubtful |= any(isinstance(each, Unresolved) and each.is_doubtful for each in inputs)
    return Unresolved(unknowns.made_from(base, mark), sample, is_doubtful)


def equal(left: Any, right: Any) -> bool | None:
    """Whether two values are equal. None if that depends on unknown values."""
    if isinstance(left, Unresolved) or isinstance(right, Unresolved):
        return True if left == right else None
    if left is None or right is None:
        return left is right
    if isinstance(left, list | dict) and isinstance(right, list | dict) and not (left and right):
        return not (left or right) and fingerprint(left) == fingerprint(right)
    if type(left) is type(right) is int:
        return left == right
    if fingerprint(left) == fingerprint(right):
        return True
    if isinstance(left, str) and isinstance(right, str):
        return None if unknowns.could_match(left, right) else False
    return None if unknown_in([left, right]) else False
