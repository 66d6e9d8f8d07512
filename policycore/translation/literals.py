"""Numbers and byte strings as they are written."""

from decimal import Decimal
from math import isinf

from policycore.sql.syntax import quote
from policycore.translation import types, values
from policycore.translation.errors import Mistake
from policycore.translation.values import Value


def number(written: str) -> Value:
    if "e" in written.lower():
        if isinf(real := float(written)):
            raise Mistake(f"the number {quote(written)} is too large")
        return Value(f"CAST('{real!r}' AS DOUBLE)", types.DOUBLE, constant=real)
    exact = Decimal(written)
    if "." not in written and -(1 << 63) <= exact < 1 << 63:
        is_short = -(1 << 31) <= exact < 1 << 31
        return values.integer(int(exact), types.INT if is_short else types.BIGINT)
    scale = len(written.partition(".")[2])
    type_ = types.decimal(max(len(exact.as_tuple().digits), scale), scale)
    if type_.precision > types.MOST_DIGITS:
        raise Mistake(f"the number {quote(written)} has more than {types.MOST_DIGITS} digits")
    return Value(f"CAST('{exact:f}' AS {type_.sql})", type_, constant=exact)


def binary(digits: str) -> Value:
    try:
        octets = bytes.fromhex("0" * (len(digits) % 2) + digits)
    except ValueError:
        raise Mistake(f"{quote(digits)} is not hexadecimal") from None
    return Value(f"unhex('{octets.hex()}')", types.BINARY, constant=octets)
