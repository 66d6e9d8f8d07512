"""Translates one call of a built-in function, by the table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from policycore.translation import registry, signatures, sizes, types, values
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.signatures import Argument, Lambda
from policycore.translation.types import Type
from policycore.translation.values import Operand, Risk, Value

_AGGREGATE = re.compile(rf"{values.QUOTED}|@(\w+)\(")
_OWN_FILTER = " FILTER (WHERE "


class Composer(Protocol):
    """The part of the expression translator that a call needs."""

    depth: int  # how many lambdas lie round it

    def composed(self, sql: str, operands: Mapping[str, Value]) -> Value:
        """Translates Databricks SQL of our own, in which the operands are named like columns."""


@dataclass
class CallSite:
    """What a function's translation is told about the call, besides its arguments."""

    name: str
    evaluator: Composer
    labels: Sequence[str | None] = ()  # of each argument: its alias, or its column's name
    is_distinct: bool = False
    condition: Value | None = None  # of FILTER
    order: Sequence[Value] = ()  # of WITHIN GROUP, each with its direction
    over: Value | None = None
    # Puts one aggregate in the step that groups, or one window function in its step.
    set_aside: Callable[[Value], Value] | None = None
    bodies: list[Value] = field(default_factory=list, init=False)  # of its lambdas, so far
    _variables: int = field(default=0, init=False)

    def spark(self, sql: str, /, **operands: Value) -> Value:
        """Translates Databricks SQL, in which each operand is named like a column."""
        return self.evaluator.composed(sql, operands)

    def variable(self, type_: Type) -> Value:
        """A variable for a DuckDB lambda, with a name that no enclosing lambda uses."""
        self._variables += 1
        return Value(f"_p{self.evaluator.depth}_{self._variables}", type_)

    def body(self, function: Lambda, *arguments: Value) -> Value:
        """Translates a user's lambda, applied to as many of these values as it takes."""
        if function.arity > len(arguments):
            raise Mistake(f"the lambda of {self.name} has too many variables")
        found = function.body(*arguments[: function.arity])
        if found.has_query:
            raise Untranslatable("a subquery in a lambda")
        self.bodies.append(found)
        return found

    def aggregate(
        self, template: str, type_: Type, risk: Risk = Risk.NONE, /, **operands: Operand
    ) -> Value:
        """As `values.typed`, where each `@name(...)` is an aggregate or a window function.

        `risk` is that of those functions. The rest of the template is risky only if it has `fail`.
        """
        if not (risk or self.over):
            operands = {name: _failing_by_row(each) for name, each in operands.items()}
        results: dict[str, Value] = {}
        while found := _first_aggregate(template):
            end = _closing(template, found.end())
            arguments, condition = template[found.end() : end - 1], ""
            if template.startswith(_OWN_FILTER, end):
                start = end + len(_OWN_FILTER)
                end = _closing(template, start)
                condition = template[start : end - 1]
            slot = f"result{len(results)}"
            results[slot] = self._one_aggregate(found[1], arguments, condition, risk, operands)
            template = f"{template[: found.start()]}{{{slot}}}{template[end:]}"
        rest = {name: each for name, each in operands.items() if f"{{{name}}}" in template}
        risk = Risk.ANY if "fail(" in template else Risk.NONE
        return values.typed(template, type_, risk, **rest, **results)

    def _one_aggregate(
        self, name: str, arguments: str, condition: str, risk: Risk, operands: Mapping[str, Operand]
    ) -> Value:
        assert self.set_aside, f"{self.name} is not listed as an aggregate or a window function"
        slots, used = {}, [*self.order, *filter(None, [self.condition, self.over])]
        for key, each in operands.items():
            listed = [each] if isinstance(each, Value) else each
            if isinstance(listed, str | int):
                slots[key] = str(listed)
                continue
            slots[key] = ", ".join(one.sql for one in listed)
            used += listed if f"{{{key}}}" in arguments + condition else []
            is_varying = not all(one.is_constant for one in listed)
            if self.is_distinct and is_varying and f"{{{key}}}" not in arguments.split(", "):
                raise Untranslatable(f"{self.name} with DISTINCT")
        if any(each.is_random for each in used) and f"{arguments}{condition}".count("{") > 1:
            raise Untranslatable(f"{self.name} of a random value; work it out in a subquery")
        arguments, condition = (
            values.substituted(values.prepared(each, {}), slots) for each in (arguments, condition)
        )
        order = f" ORDER BY {', '.join(each.sql for each in self.order)}" if self.order else ""
        sql = f"{name}({'DISTINCT ' * self.is_distinct}{arguments}{order})"
        if self.condition and condition:  # the user's comes first, and may guard ours
            condition = f"CASE WHEN {self.condition.sql} THEN {condition} END"
        if condition := condition or (self.condition.sql if self.condition else ""):
            sql += f"{_OWN_FILTER}{condition})"
        sql += f" OVER {self.over.sql}" if self.over else ""
        if name == "sum" and any(each.risk for each in used):
            risk = max(risk, Risk.ON_ROW)  # a sum needs the value of every row
        return self.set_aside(values.made_of(sql, types.UNKNOWN, used, risk))


def translate(
    call: CallSite, positional: Sequence[Argument], named: Mapping[str, Value] | None = None
) -> Value:
    result = _by_overload(call, signatures.match(call.name, positional, named or {}, call.spark))
    given = [each for each in (*positional, *(named or {}).values()) if isinstance(each, Value)]
    return sizes.of_call(call.name, given, call.bodies, result)


def _by_overload(call: CallSite, match: signatures.Resolution) -> Value:
    overload, arguments, variables = match
    if not isinstance(overload.body, str):
        return overload.body(call, **arguments)
    if overload.section == registry.COMPOSED:
        return call.spark(overload.body, **arguments)
    build = call.aggregate if _first_aggregate(overload.body) else values.typed
    spelled = {name: type_.sql for name, type_ in variables.items()}
    result = signatures.filled(overload.result, variables)
    return build(overload.body, result, registry.RISKS[overload.section], **arguments, **spelled)


def _failing_by_row(operand: Operand) -> Operand:
    """Lowers an operand's risk to ON_ROW, so that its rows need no seal before the aggregate.

    Only if overflow is its one way to fail. Otherwise the message would tell which row came first.
    """
    if not isinstance(operand, Value) or operand.risk != Risk.ANY or not operand.can_be_tried:
        return operand
    if values.has_message(operand):
        return operand
    return replace(operand, sql=values.opaque(operand.sql), risk=Risk.ON_ROW)


def _first_aggregate(template: str) -> re.Match[str] | None:
    return next((found for found in _AGGREGATE.finditer(template) if found[1]), None)


def _closing(sql: str, start: int) -> int:
    """The position after the parenthesis that closes the one before `start`."""
    depth = 1
    for found in re.finditer(rf"{values.QUOTED}|[()]", sql[start:]):
        depth += (found[0] == "(") - (found[0] == ")")
        if not depth:
            return start + found.end()
    raise AssertionError(f"a template has an open parenthesis: {sql}")
