"""The OVER clause."""

from collections.abc import Mapping
from dataclasses import replace

from sqlglot import exp

from policycore.sql.syntax import cited, to_sql
from policycore.translation import comparisons, types, values
from policycore.translation.context import TranslatorLike
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.rows import Order
from policycore.translation.values import Risk, Value


def specification(
    translator: TranslatorLike, window: exp.Expr, named: Mapping[str, exp.Expr], has_frame: bool
) -> Value:
    """The parentheses after OVER. They are risky if the result depends on the order of ties."""
    seen = set()
    while (name := window.text("alias").lower()) and name not in seen:
        if name not in named or any(map(window.args.get, ("partition_by", "order", "spec"))):
            raise Mistake(f"there is no window {cited(name)}, or it cannot be added to")
        window = named[name]
        seen.add(name)
    partition = [translator.value(each) for each in window.args.get("partition_by") or ()]
    for each in partition:
        comparisons.require_comparable(each.type)
    order = [
        translator.order(each) for each in (window.args.get("order") or exp.Order()).expressions
    ]
    clauses = [
        f"{words} {', '.join(each.sql for each in listed)}"
        for words, listed in (("PARTITION BY", partition), ("ORDER BY", list(map(spelled, order))))
        if listed
    ]
    risk = Risk.NONE
    if has_frame and (frame := window.args.get("spec")):
        kind = frame.text("kind").upper()
        start, end = (_bound(translator, frame, side, kind, order) for side in ("start", "end"))
        if kind not in ("ROWS", "RANGE") or frame.args.get("exclude"):
            raise Untranslatable(f"the frame {cited(to_sql(frame))}")
        clauses.append(f"{kind} BETWEEN {start} AND {end}")
        steady = ("UNBOUNDED", "CURRENT") if kind == "RANGE" else ("UNBOUNDED",)
        risk = Risk.NONE if start.startswith(steady) and end.startswith(steady) else Risk.ANY
    operands = [*partition, *(each.value for each in order)]
    return values.made_of(f"({' '.join(clauses)})", types.UNKNOWN, operands, risk)


def spelled(order: Order) -> Value:
    return replace(order.value, sql=f"{order.value.sql} {order.direction}")


def _bound(
    translator: TranslatorLike, frame: exp.Expr, side: str, kind: str, order: list[Order]
) -> str:
    distance, direction = frame.args.get(side), frame.text(f"{side}_side").upper()
    if distance is None or (isinstance(distance, str) and distance.upper() == "CURRENT ROW"):
        return "CURRENT ROW"
    if direction not in ("PRECEDING", "FOLLOWING"):
        raise Mistake("a frame's end is PRECEDING, FOLLOWING or CURRENT ROW")
    if isinstance(distance, str):
        return f"UNBOUNDED {direction}"
    value = translator.value(distance)
    if distance.find(exp.Column, exp.Query):
        raise Mistake("the length of a frame must be a constant")
    if kind == "RANGE" and order and order[0].value.type == types.DATE and value.type.is_integer:
        return f"to_days({value.sql}) {direction}"
    if kind == "RANGE" and order and order[0].value.type.is_integer and not value.type.is_integer:
        raise Untranslatable("a frame of integers whose length has a fraction")
    return f"{value.sql} {direction}"
