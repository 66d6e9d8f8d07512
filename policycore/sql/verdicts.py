"""Judges what a table's masks and row filter do for one reader."""

from sqlglot import exp

from .guards import INPUT
from .hiding import exposure
from .identity import resolve_identity
from .inlining import Inliner
from .model import Attached, Exposure, Reader, UnreadableBody
from .parsing import parse
from .qualifying import call_of
from .simplifying import is_always_true
from .syntax import guarded
from .trust import as_vouched, mixes_caller_and_value


class ProtectionJudge:
    """It caches its verdict on each distinct mask, so make a new one when the facts change."""

    def __init__(self, reader: Reader, inliner: Inliner) -> None:
        self._reader = reader
        self._inliner = inliner
        self._verdicts: dict[exp.Expr, Exposure] = {}

    def exposure(self, column: str, mask: Attached | None) -> Exposure:
        """What the reader gets of a column under this mask."""
        if mask is None:
            return "clear"
        try:
            with guarded():
                if (call := mask_call(column, mask)) not in self._verdicts:
                    inlined = self._inliner.inline(call)
                    result = resolve_identity(inlined, self._reader)
                    vouched = as_vouched(result, mixes_caller_and_value(inlined))
                    self._verdicts[call] = exposure(vouched)
                return self._verdicts[call]
        except UnreadableBody:
            return "depends"

    def withholds_rows(self, row_filter: Attached | None) -> bool:
        """Whether this filter may keep any row from the reader."""
        if row_filter is None:
            return False
        try:
            with guarded():
                call = call_of(row_filter.function, _arguments(row_filter))
                resolved = resolve_identity(self._inliner.inline(call), self._reader)
                return not is_always_true(resolved)
        except UnreadableBody:
            return True


def mask_call(column: str, mask: Attached) -> exp.Expr:
    """The call of a mask, with `INPUT` for its column."""
    others = [_marking(column, argument) for argument in _arguments(mask)]
    return call_of(mask.function, [INPUT.copy(), *others])


def _arguments(attached: Attached) -> list[exp.Expr]:
    return [parse("function", text).copy() for text in attached.arguments]


def _marking(column: str, argument: exp.Expr) -> exp.Expr:
    """USING COLUMNS may pass the masked column a second time."""
    is_own = isinstance(argument, exp.Column) and argument.name.lower() == column
    return INPUT.copy() if is_own else argument
