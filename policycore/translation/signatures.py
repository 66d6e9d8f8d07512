"""Picks the overload that fits a call, and applies Spark's implicit casts to the arguments."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from policycore.translation import casts, registry, types, untyped
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.registry import Overload, Parameter
from policycore.translation.types import Type
from policycore.translation.values import Value

# What each cast costs. The overload that needs the least is taken, and of equals the first.
_OF_NULL, _BETWEEN_TIMES, _FROM_STRING, _NARROWING, _TO_STRING = 1, 10, 20, 30, 50
_BOUNDS: dict[str, tuple[Callable[[Type], bool], Type]] = {
    "N": (lambda type_: type_.is_number, types.DOUBLE),
    "I": (lambda type_: type_.is_integer, types.INT),
    "D": (lambda type_: type_.name == "decimal", types.VOID),
}
# As a parameter, each of these takes its whole family of types as they are.
_FAMILIES = ("decimal", "time", "year_month", "day_time", "array", "map", "struct")


class Lambda(NamedTuple):
    """A user's lambda. `body` translates it, given what its variables stand for."""

    arity: int
    body: Callable[..., Value]


Argument = Value | Lambda


class Resolution(NamedTuple):
    overload: Overload
    arguments: dict[str, Any]  # by parameter: a Value, a list of them, or a Lambda
    variables: dict[str, Type]


class _Fit(NamedTuple):
    cost: int
    overload: Overload
    pairs: list[tuple[Parameter, Argument]]
    variables: dict[str, Type]


def match(
    name: str,
    positional: Sequence[Argument],
    named: Mapping[str, Value],
    default: Callable[[str], Value],
) -> Resolution:
    """`default` translates the SQL of a parameter's default."""
    if not (overloads := registry.overloads(name)):
        raise Untranslatable(f"the function {name}")
    given = [each for each in (*positional, *named.values()) if isinstance(each, Value)]
    if any(each.type.holds("collated") for each in given):
        raise Untranslatable("a collation other than UTF8_BINARY")
    fits = [
        fit
        for overload in overloads
        if (pairs := _paired(overload, positional, named, default)) is not None
        and (fit := _fit(overload, pairs))
    ]
    if not fits:
        if any(each.type.holds("unknown") for each in given):
            raise NeedsTypes(name)
        listed = ", ".join(each.type.shown for each in given)
        raise Mistake(f"{name} does not take ({listed}), or does not on DuckDB")
    best = min(fits, key=lambda fit: fit.cost)
    arguments: dict[str, Any] = {p.name: [] for p in best.overload.parameters if p.is_repeated}
    for position, (parameter, argument) in enumerate(best.pairs):
        if isinstance(argument, Value):
            rivals = {fit.pairs[position][0].pattern for fit in fits if len(fit.pairs) > position}
            to = filled(parameter.pattern, best.variables, argument.type)
            is_guess = argument.type == types.UNKNOWN != to and len(rivals) > 1
            argument = untyped.insisting(argument, to) if is_guess else casts.cast(argument, to)
            if parameter.is_constant and not argument.is_constant:
                raise Untranslatable(f"{name} with a {parameter.name} that is not a constant")
        if parameter.is_repeated:
            arguments[parameter.name].append(argument)
        else:
            arguments[parameter.name] = argument
    return Resolution(best.overload, arguments, best.variables)


def filled(pattern: Type, variables: Mapping[str, Type], given: Type = types.VOID) -> Type:
    """The type that a pattern stands for, where a value of the type `given` is passed."""
    if pattern.name == "any" or (_is_family(pattern) and given.name == pattern.name):
        return given
    if _is_variable(pattern):
        return variables[pattern.name]
    within = given.parts if given.name == pattern.name else [types.VOID] * len(pattern.parts)
    parts = (filled(each, variables, had) for each, had in zip(pattern.parts, within, strict=True))
    return replace(pattern, parts=tuple(parts))


def _paired(
    overload: Overload,
    positional: Sequence[Argument],
    named: Mapping[str, Value],
    default: Callable[[str], Value],
) -> list[tuple[Parameter, Argument]] | None:
    pairs, rest = list[tuple[Parameter, Argument]](), list(positional)
    unused = {name.lower().replace("_", ""): value for name, value in named.items()}
    for parameter in overload.parameters:
        if parameter.is_repeated:
            pairs, rest = pairs + [(parameter, each) for each in rest], []
        elif rest:
            pairs.append((parameter, rest.pop(0)))
        elif value := unused.pop(parameter.name.replace("_", ""), None):
            pairs.append((parameter, value))
        elif parameter.default:
            pairs.append((parameter, default(parameter.default)))
        else:
            return None
    return None if rest or unused else pairs


def _fit(overload: Overload, pairs: list[tuple[Parameter, Argument]]) -> _Fit | None:
    seen: defaultdict[str, list[Type]] = defaultdict(list)
    total = 0
    for parameter, argument in pairs:
        if isinstance(argument, Lambda) != (parameter.pattern.name == "lambda"):
            return None
        if isinstance(argument, Value):
            if (cost := _cost(argument.type, parameter.pattern, seen)) is None:
                return None
            total += cost
    variables = {}
    for name, found in seen.items():
        is_within, fallback = _BOUNDS.get(name, (lambda _: True, types.VOID))
        found = [fallback if each == types.STRING and name in _BOUNDS else each for each in found]
        if (joint := types.common(found, strings_too=False)) is None:
            return None
        variables[name] = fallback if joint == types.VOID else joint
        if not is_within(variables[name]):
            return None
    return _Fit(total, overload, pairs, variables)


def _cost(given: Type, pattern: Type, seen: defaultdict[str, list[Type]]) -> int | None:
    """The cost of passing a type for a pattern, or None. `seen` collects each variable's types."""
    if pattern.name == "any" or given == pattern:
        return 0
    if _is_variable(pattern):
        seen[pattern.name].append(given)
        is_read_as_number = given == types.STRING and pattern.name in _BOUNDS
        return None if given.holds("unknown") else _FROM_STRING if is_read_as_number else 0
    if pattern.parts:
        is_alike = given.name == pattern.name and len(given.parts) == len(pattern.parts)
        if not is_alike and given != types.VOID:
            return None
        within = given.parts or [types.VOID] * len(pattern.parts)
        costs = [_cost(had, each, seen) for had, each in zip(within, pattern.parts, strict=True)]
        return None if None in costs else sum(filter(None, costs))
    if _is_family(pattern):
        if given.name == pattern.name:
            return 0
        if pattern.name in ("decimal", "array", "map", "struct"):
            return None
    return None if pattern == types.UNKNOWN else _cost_of_cast(given, pattern)


def _cost_of_cast(given: Type, to: Type) -> int | None:
    if given in (types.VOID, types.UNKNOWN):
        return _OF_NULL
    if given.is_number and to.is_number:
        steps = types.NUMBERS.index(to.name) - types.NUMBERS.index(given.name)
        is_lossy = steps < 0 or to == types.FLOAT
        return _NARROWING - steps if is_lossy else steps
    if given.name in types.MOMENTS and to.name in types.MOMENTS:
        return _BETWEEN_TIMES
    if given.parts or given == types.VARIANT or to == types.VARIANT:
        return None
    if given == types.STRING:
        return None if to.name in types.INTERVAL_UNITS else _FROM_STRING
    return _TO_STRING if to == types.STRING else None


def _is_variable(pattern: Type) -> bool:
    return pattern.name.isupper()


def _is_family(pattern: Type) -> bool:
    is_sized = pattern.name == "decimal" and pattern.precision
    return pattern.name in _FAMILIES and not pattern.parts and not is_sized
