"""Builds SQL that goes down into a nested value, one DuckDB lambda within another.

DuckDB binds the body of a lambda twice, so each level of bodies doubles the time that it takes.
Where there is a choice, work a value out first and then pass it on.
"""

from collections.abc import Callable, Sequence
from zlib import crc32

from policycore.translation import types, values
from policycore.translation.context import fields_of
from policycore.translation.types import Type
from policycore.translation.values import Risk, Value, made_of

Body = Callable[[Value], Value]


def inline(template: str, type_: Type, /, **operands: Value | str | int) -> Value:
    """As `values.fill`, but each operand stays where it is written, so a CASE can guard it."""
    slots = {name: v.sql if isinstance(v, Value) else str(v) for name, v in operands.items()}
    used = [v for name, v in operands.items() if isinstance(v, Value) and f"{{{name}}}" in template]
    sql = values.substituted(values.prepared(template, operands), slots)
    return made_of(f"({sql})", type_, used, Risk.ANY if "fail(" in template else Risk.NONE)


def each(items: Value, body: Body) -> Value:
    """An array of what `body` makes of each element."""
    name = f"_e{crc32(items.sql.encode(errors='replace')):x}"  # no other list's variable has it
    found = body(Value(name, items.type.element))
    sql = f"list_transform({items.sql}, lambda {name}: {found.sql})"
    return made_of(sql, types.array(found.type), [items, found])


def let(value: Value, body: Body) -> Value:
    """What `body` makes of a value, which is worked out once."""
    if value.sql.isidentifier():
        return body(value)
    found = each(made_of(f"list_value({value.sql})", types.array(value.type), [value]), body)
    return made_of(f"{found.sql}[1]", found.type.element, [found])


def let_both(first: Value, second: Value, body: Callable[[Value, Value], Value]) -> Value:
    """One `let` within another would put the second value in a lambda, which takes no subquery."""
    pair = types.struct([("a", first.type), ("b", second.type)])
    both = inline("struct_pack(a := {a}, b := {b})", pair, a=first, b=second)
    return let(both, lambda v: body(fields_of(v, ["a"]), fields_of(v, ["b"])))


def listed(items: Sequence[Value], element: Type) -> Value:
    """DuckDB's parser is slow on `[...]` within `[...]`, so this is a call."""
    return values.fill("list_value({items})", types.array(element), items=items)


def within(template: str, type_: Type, value: Value, /, **operands: Value | str | int) -> Value:
    """A template that names the value as `{v}`, as often as it likes."""
    return let(value, lambda v: inline(template, type_, v=v, **operands))


def fail_if_null(found: Value, message: str) -> Value:
    """Fails where `found` is NULL. Not by coalesce, from which DuckDB may drop the failure."""
    template = f"CASE WHEN {{v}} IS NULL THEN fail('{message}') ELSE {{v}} END"
    return within(template, found.type, found)


def joined(texts: Value, separator: str = "") -> Value:
    """An array of strings as one string, without its NULLs. A NULL array gives an empty string."""
    template = "coalesce(list_aggregate({texts}, 'string_agg', {separator}), '')"
    return inline(template, types.STRING, texts=texts, separator=values.text(separator))
