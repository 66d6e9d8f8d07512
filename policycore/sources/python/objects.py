"""Attributes, and the classes that the repository defines."""

from pathlib import PurePosixPath
from typing import Any

from policycore.sources.python import containers, methods, texts
from policycore.sources.python.branches import Branches
from policycore.sources.python.values import (
    Arguments,
    Bindings,
    Class,
    File,
    Function,
    Instance,
    Method,
    Partial,
    Text,
    Unknown,
    either,
    fit_name,
    needs_of,
    opaque,
)

_WITH_FIELDS = {"dataclass", "NamedTuple", "BaseModel", "BaseSettings"}
_OF_A_PATH = {"parent", "name", "stem", "suffix", "parts"}
_LONGEST_PATH = 240
_ABSENT = object()


class EnumMember(str):
    """A member of an enumeration of strings."""

    name: str


def attribute(m: Branches, value: Any, name: str) -> Any:
    if type(value) is Unknown:
        return _of_unknown(m, value, name)
    if isinstance(value, str | Text) and name in texts.METHODS:
        return Method(value, name)
    if isinstance(value, list | tuple | set | dict) and name in methods.METHODS:
        return Method(value, name)
    if type(value) is EnumMember and name in ("name", "value"):
        return value.name if name == "name" else str(value)
    if isinstance(value, PurePosixPath):
        if name == "parents":
            return list(value.parents)
        return getattr(value, name) if name in _OF_A_PATH else Method(value, name)
    if type(value) is File:
        return Method(value, name)
    if type(value) is Instance and name in value.attributes:
        return value.attributes[name]
    owner = value if type(value) is Class else value.of if type(value) is Instance else None
    found = inherited(m, owner.lineage, value, name) if owner else _ABSENT
    return opaque(name, value, path=f".{name}") if found is _ABSENT else found


def _of_unknown(m: Branches, value: Unknown, name: str) -> Any:
    if value.is_text and name in texts.METHODS:
        return Method(value, name)
    choices = [each for each in value.choices if each is not None]
    if not all(type(each) is Unknown or isinstance(each, str | Text) for each in choices):
        return either((attribute(m, each, name) for each in choices), value.needs)
    if choices and name in texts.METHODS and any(isinstance(each, str | Text) for each in choices):
        return either((attribute(m, each, name) for each in choices), value.needs)
    path = value.path or next((each.path for each in choices if type(each) is Unknown), "")
    if len(path) > _LONGEST_PATH:  # its start tells what it is, and its end what is done to it
        path = path[: _LONGEST_PATH // 3] + path[-_LONGEST_PATH // 3 :]
    result = Unknown(fit_name(f"{value.name}.{name}"), f"{path}.{name}")
    result.needs = needs_of(value) if name in texts.METHODS else ""
    result.arguments, result.query, result.made_of = value.arguments, value.query, (name, value)
    if name == "collect":  # which is also how some make a statement run
        result.rows_of = value.rows_of
    else:
        containers.use_rows(value)
    return result


def inherited(m: Branches, lineage: list[Class], receiver: Any, name: str) -> Any:
    found = next((each.attributes[name] for each in lineage if name in each.attributes), _ABSENT)
    if type(found) is not Function or found.binding == "staticmethod":
        return found
    if found.binding == "classmethod":
        return Partial(found, Arguments([getattr(receiver, "of", receiver)], {}))
    if type(receiver) is Class:
        return found
    if found.binding == "property":
        return m.apply(found, receiver)
    return Partial(found, Arguments([receiver], {}))


def of_base(m: Branches, owner: Class, receiver: Any, name: str) -> Any:
    """The value of `super().name`."""
    of = receiver.of if type(receiver) is Instance else None
    lineage = of.lineage if of and owner in of.lineage else owner.lineage
    found = inherited(m, lineage[lineage.index(owner) + 1 :], receiver, name)
    return opaque(name, path=f"super().{name}") if found is _ABSENT else found


def defines(value: Any, name: str) -> bool:
    owner = value.of if type(value) is Instance else None
    return owner is not None and any(name in each.attributes for each in owner.lineage)


def new_class(name: str, bases: list[Any], attributes: Bindings, fields: list[str]) -> Class:
    made = Class(name, [], attributes, [], set())
    own = [each for each in bases if type(each) is Class]
    # A base comes after every class that is made from it.
    later_first = dict.fromkeys(c for each in reversed(own) for c in reversed(each.lineage))
    made.lineage = [made, *reversed(later_first)]
    made.fields = list(dict.fromkeys([*(f for each in own for f in each.fields), *fields]))
    made.traits = {each.path.rpartition(".")[2] for each in bases if type(each) is Unknown}
    made.traits.update(*(each.traits for each in own))
    for each in attributes.values():
        if type(each) is Function:
            each.owner = made
    if made.traits & {"Enum", "StrEnum", "IntEnum"}:
        _make_members(made)
    return made


def _make_members(enumeration: Class) -> None:
    is_of_strings = bool(enumeration.traits & {"str", "StrEnum"})
    enumeration.traits.add("Enum")
    enumeration.fields = []
    for name, value in enumeration.attributes.items():
        if name.startswith("_") or type(value) is Function:
            continue
        member: Any = Instance(enumeration, Bindings(name=name, value=value))
        if is_of_strings and isinstance(value, str):
            member = EnumMember(value)
            member.name = name
        enumeration.attributes[name] = member
        enumeration.fields.append(name)


def instantiate(m: Branches, of: Class, arguments: Arguments) -> Any:
    if "Enum" in of.traits:
        by_value = {
            containers.hashable(m, attribute(m, each, "value")): each
            for each in containers.iterate(m, of)
        }
        return containers.item_of(m, by_value, arguments.get(0))
    if "TypedDict" in of.traits:
        return m.made(dict(arguments.keywords))
    made = Instance(of, m.made(Bindings()))
    if defines(made, "__init__"):
        m.call(attribute(m, made, "__init__"), arguments)
    elif of.traits & _WITH_FIELDS:
        for position, name in enumerate(of.fields):
            value = arguments.get(position, name, _ABSENT)
            made.attributes[name] = _default(m, of, name) if value is _ABSENT else value
        if defines(made, "__post_init__"):
            m.apply(attribute(m, made, "__post_init__"))
    return made


def _default(m: Branches, of: Class, name: str) -> Any:
    value = attribute(m, of, name)
    if type(value) is Unknown and value.arguments and value.path.lower().endswith("field()"):
        factory = value.arguments.keywords.get("default_factory")
        return m.apply(factory) if factory else value.arguments.get(0, "default", value)
    return value
