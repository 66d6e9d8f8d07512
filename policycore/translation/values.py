"""A translated expression, and how one is made from others by filling in a template."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum, IntEnum
from math import isinf
from typing import Any
from zlib import crc32

from policycore.delimited import single_quoted
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited
from policycore.translation import types
from policycore.translation.errors import Mistake
from policycore.translation.types import Type

MOST_CHARACTERS = 4 << 20  # of one expression
TYPICAL_SIZE = 32  # bytes, of a stored string or array. sizes.py says what for.

_MOST_BYTES = 1 << 19  # DuckDB works on 2,048 rows at a time
_SHORT = 400  # characters. A longer operand is worked out once, and not written out again.
# Each pattern first passes over what is quoted, so that a user's text in a template stays text.
QUOTED = r"""'[^']*'|"[^"]*\""""
_SLOT = re.compile(rf"{QUOTED}|\{{(\w+)\}}")
_FAIL = re.compile(rf"{QUOTED}|\bfail\(((?:'[^']*')+)\)")
_ENCLOSING = re.compile(r"\blambda\b|\bTRY\(")
_BEYOND_DUCKDB = re.compile(
    r"\(CASE WHEN CAST\('\[NOT_ON_DUCKDB\][^']*' AS BOOLEAN\) THEN NULL END\)"
)
_STRICT = "strict "


class Risk(IntEnum):
    """Whether an expression can reveal anything about DuckDB's plan, and so about hidden data."""

    NONE = 0  # it cannot fail, and the order of the rows means nothing to it
    ON_ROW = 1  # it fails on certain rows, and no optimizer can skip the part that fails
    ANY = 2


class _Varies(Enum):
    VARIES = "varies"


VARIES = _Varies.VARIES


@dataclass(frozen=True, slots=True)
class Value:
    """A translated expression. `sql` can be the operand of any operator, and has the type `type`.

    `constant` is a Python value, if it is known: None for NULL, and a tuple for an array or a
    struct.
    """

    sql: str
    type: Type
    risk: Risk = Risk.NONE
    constant: Any = field(default=VARIES, compare=False)
    has_query: bool = False  # DuckDB takes no subquery in a lambda, or under TRY
    is_random: bool = False
    equates: bool = False  # it is `a = b`, by which tables can be joined
    grows_to: int = field(default=0, compare=False)  # see `size`
    is_literal: bool = False  # written as a constant, and not worked out from some

    @property
    def is_constant(self) -> bool:
        return self.constant is not VARIES

    @property
    def size(self) -> int:
        """About how many bytes it, or the largest part of it, may come to."""
        if isinstance(self.constant, str | bytes):
            return len(self.constant)
        return self.grows_to or (TYPICAL_SIZE if self.type.has_any_size else 1)

    @property
    def can_be_tried(self) -> bool:
        """Whether DuckDB's TRY takes it."""
        return not (self.has_query or self.is_random)


Operand = Value | Sequence[Value] | str | int
NULL = Value("NULL", types.VOID, constant=None)


def boolean(truth: bool) -> Value:
    return Value(str(truth).upper(), types.BOOLEAN, constant=truth)


def integer(whole: int, type_: Type = types.INT) -> Value:
    is_plain = type_ == types.INT and whole >= 0
    return Value(str(whole) if is_plain else f"CAST({whole} AS {type_.sql})", type_, constant=whole)


def number(written: str) -> Value:
    if "e" in written.lower():
        if isinf(real := float(written)):
            raise Mistake(f"the number {cited(written)} is too large")
        return Value(f"CAST('{real!r}' AS DOUBLE)", types.DOUBLE, constant=real)
    exact = Decimal(written)
    if "." not in written and types.BIGINT.fits(exact):
        return integer(int(exact), types.INT if types.INT.fits(exact) else types.BIGINT)
    scale = len(written.partition(".")[2])
    type_ = types.decimal(max(len(exact.as_tuple().digits), scale), scale)
    if type_.precision > types.MOST_DIGITS:
        raise Mistake(f"the number {cited(written)} has more than {types.MOST_DIGITS} digits")
    return Value(f"CAST('{exact:f}' AS {type_.sql})", type_, constant=exact)


def binary(digits: str) -> Value:
    try:
        octets = bytes.fromhex("0" * (len(digits) % 2) + digits)
    except ValueError:
        raise Mistake(f"{cited(digits)} is not hexadecimal") from None
    return Value(f"unhex('{octets.hex()}')", types.BINARY, constant=octets)


def text(string: str) -> Value:
    """The one way in which a user's text gets into the SQL."""
    first, *rest = map(single_quoted, string.split("\0"))
    sql = f"({' || chr(0) || '.join([first, *rest])})" if rest else first
    return Value(sql, types.STRING, constant=string)


def null(type_: Type) -> Value:
    return (
        NULL if type_ == types.VOID else Value(f"CAST(NULL AS {type_.sql})", type_, constant=None)
    )


def failure(message: str) -> str:
    """SQL that fails with a message, which is SQL too, and fits in a branch of any type.

    DuckDB's own `error` would not do: TRY does not take it, and nor does a hash join.
    """
    return f"(CASE WHEN CAST({message} AS BOOLEAN) THEN NULL END)"


def has_message(value: Value) -> bool:
    """Whether it may fail with a message of ours."""
    return "CAST('[" in value.sql


def made_of(sql: str, type_: Type, operands: Iterable[Value], risk: Risk = Risk.NONE) -> Value:
    """A value whose SQL holds that of the operands. `risk` is what it adds of its own."""
    if len(sql) > MOST_CHARACTERS:
        raise UnreadableBody("the statement expands to too much SQL")
    has_query, is_random, sizes = False, False, []
    # An optimizer may skip an operand of most operators. Callers pass ON_ROW where it cannot.
    least = Risk.ON_ROW if risk == Risk.ON_ROW else Risk.ANY
    for each in operands:
        risk = max(risk, each.risk, least) if each.risk else risk
        has_query |= each.has_query
        is_random |= each.is_random
        sizes.append(each.size)
    size = sum(sizes) if type_.has_any_size else max(sizes, default=0)
    return sized(Value(sql, type_, risk, VARIES, has_query, is_random), size)


def sized(value: Value, size: int) -> Value:
    if size <= value.size:
        return value
    return replace(value, grows_to=size, risk=Risk.ANY if size > _MOST_BYTES else value.risk)


def fill(template: str, type_: Type, risk: Risk = Risk.NONE, /, **operands: Operand) -> Value:
    """A template of DuckDB SQL, with each `{name}` filled in.

    An operand is a Value, a list of them, or SQL of our own as a str or int. In the template:
    - a leading `strict ` makes the result NULL if any Value is;
    - `fail('[CODE] Message.')` raises an error, which is shown to the user;
    - the variable of a lambda begins with `_`, so that it can hide no column.
    """
    template = prepared(template, operands)
    values = {name: each for name, each in operands.items() if isinstance(each, Value)}
    every = list(values.values())
    slots = {name: each.sql for name, each in values.items()}
    for name, each in operands.items():
        if isinstance(each, str | int):
            slots[name] = str(each)
        elif not isinstance(each, Value):
            every += each
            slots[name] = ", ".join(one.sql for one in each)
    is_enclosing = bool(_ENCLOSING.search(template))
    bound = [
        name for name, each in values.items() if _must_bind(template, name, each, is_enclosing)
    ]
    if not bound:
        return made_of(substituted(template, slots), type_, every, risk)
    if any(each.has_query for each in every):
        bound = list(values)  # lists of values stay as they are, and DuckDB may turn them down
    variable, packed = _packed({name: values[name] for name in bound})
    body = substituted(template, slots | {name: f"{variable}['{name}']" for name in bound})
    return made_of(
        f"list_transform(list_value({packed}), lambda {variable}: {body})[1]", type_, every, risk
    )


def prepared(template: str, operands: Mapping[str, Operand]) -> str:
    """A template without our shorthands."""
    template = template.strip()
    if template.startswith(_STRICT):
        template = template.removeprefix(_STRICT)
        tests = [
            f"{{{name}}} IS NULL"
            for name, each in operands.items()
            if isinstance(each, Value) and each.constant in (None, VARIES)
        ]
        if tests:
            template = f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {template} END"
    return _FAIL.sub(lambda found: failure(found[1]) if found[1] else found[0], template)


def substituted(template: str, slots: Mapping[str, str]) -> str:
    return _SLOT.sub(lambda found: slots.get(found[1], found[0]), template)


def _must_bind(template: str, name: str, operand: Value, is_enclosing: bool) -> bool:
    """Whether an operand has to be worked out once, before the rest of the template."""
    uses = template.count(f"{{{name}}}")
    is_long = len(operand.sql) > _SHORT
    if is_enclosing and uses and (operand.risk or not operand.can_be_tried or is_long):
        return True  # or TRY would swallow its failure, and a lambda would repeat it
    return uses > 1 and (is_long or operand.is_random)


def typed(template: str, type_: Type, risk: Risk = Risk.NONE, /, **operands: Operand) -> Value:
    """As `fill`, where DuckDB may give the result another type than Spark does."""
    value = fill(template, type_, risk, **operands)
    is_castable = not type_.holds("unknown") and type_ != types.VOID
    return replace(
        value, sql=f"CAST({value.sql} AS {type_.sql})" if is_castable else f"({value.sql})"
    )


def worked_out(value: Value) -> Value:
    """The same value, marked as computed. Spark types a literal more narrowly beside a decimal."""
    return replace(value, is_literal=False)


def using(body: Callable[..., Value], /, **operands: Value) -> Value:
    """`body(**operands)`, with each long or random operand worked out only once."""
    long = {
        name: each for name, each in operands.items() if len(each.sql) > _SHORT or each.is_random
    }
    long = {name: each for name, each in long.items() if not each.is_constant}
    if long:
        variable, packed = _packed(long)
        bound = {
            name: Value(f"{variable}['{name}']", each.type, grows_to=each.size)
            for name, each in long.items()
        }
        found = body(**operands | bound)
        if not found.has_query:
            sql = f"list_transform(list_value({packed}), lambda {variable}: {found.sql})[1]"
            return made_of(sql, found.type, [found, *long.values()])
        if any(each.is_random for each in long.values()):
            raise UnreadableBody("a random value cannot be compared with a subquery here")
    return body(**operands)


def _packed(operands: Mapping[str, Value]) -> tuple[str, str]:
    """A struct of some operands, and a name for it. The same operands get the same name."""
    packed = "{" + ", ".join(f"'{name}': {each.sql}" for name, each in operands.items()) + "}"
    return f"_v{crc32(packed.encode(errors='replace')):x}", packed


def or_null(attempt: Value, /, **operands: Value) -> Value:
    """For the `try_` functions: NULL where Spark would fail. The attempt's SQL is a template."""
    if not attempt.risk:
        return fill(attempt.sql, attempt.type, **operands)
    if not (beyond := _BEYOND_DUCKDB.search(attempt.sql)):
        return fill(f"TRY({attempt.sql})", attempt.type, **operands)
    # Where Spark has a value and DuckDB has none, NULL would be a wrong answer.
    ours = f"TRY(list_value({attempt.sql}))"
    is_beyond = f"{ours} IS NULL AND {_BEYOND_DUCKDB.sub('NULL', ours)} IS NOT NULL"
    template = f"CASE WHEN {is_beyond} THEN {beyond[0]} ELSE {ours}[1] END"
    return fill(template, attempt.type, Risk.ANY, **operands)


def tried(sql: str) -> str:
    """SQL that gives NULL for a row on which this fails."""
    return f"TRY({opaque(sql)})"


def opaque(sql: str) -> str:
    """Wraps SQL in a lambda, so that DuckDB's statistics cannot skip the part that fails."""
    return f"list_transform([TRUE], lambda _row: {sql})[1]"
