"""What the masks and the row filter of a table do for one reader."""

from sqlglot import exp

from .constants import constant
from .identity import resolve_identity
from .inlining import Inliner
from .lossy import hidden_operands, parts_add_up
from .model import Attached, Exposure, Reader, UnreadableBody
from .parsing import parse
from .qualifying import call_of, is_unknown_call
from .relations import common_exposure
from .simplifying import is_always_true
from .syntax import guarded
from .trees import bare, branches

# Stands for the masked column, so that one verdict serves every column under the same mask.
_INPUT = exp.Placeholder(this="masked column")


class Protections:
    """Judges masks and filters, each distinct one once."""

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
                others = [_marking(column, argument) for argument in _arguments(mask)]
                call = call_of(mask.function, [_INPUT.copy(), *others])
                if call not in self._verdicts:
                    result = self._resolved(call)
                    understood = not any(map(is_unknown_call, result.walk()))
                    self._verdicts[call] = _exposure(result) if understood else "depends"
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
                return not is_always_true(self._resolved(call))
        except UnreadableBody:
            return True

    def _resolved(self, call: exp.Expr) -> exp.Expr:
        return resolve_identity(self._inliner.inline(call), self._reader)


def _arguments(attached: Attached) -> list[exp.Expr]:
    return [parse("function", text).copy() for text in attached.arguments]


def _marking(column: str, argument: exp.Expr) -> exp.Expr:
    """USING COLUMNS may pass the masked column a second time."""
    is_own = isinstance(argument, exp.Column) and argument.name.lower() == column
    return _INPUT.copy() if is_own else argument


def _exposure(result: exp.Expr) -> Exposure:
    while isinstance(result, exp.Paren | exp.Cast):
        result = result.this
    if result == _INPUT:
        return "clear"
    if isinstance(result, exp.Query):
        return "depends"  # it could look the value up by another column
    if choices := branches(result):
        compares_operand = isinstance(result, exp.Case) and result.this
        return common_exposure(
            _exposure(value)
            for condition, value in choices
            if compares_operand or not _passes_null(condition, value)
        )
    if parts_add_up(result, _INPUT):
        return "depends"
    hidden = set(map(id, hidden_operands(result)))
    shown = (operand for operand in result.iter_expressions() if id(operand) not in hidden)
    return "masked" if all(_exposure(operand) == "masked" for operand in shown) else "depends"


def _passes_null(condition: exp.Expr | None, value: exp.Expr) -> bool:
    """WHEN v IS NULL THEN NULL neither hides nor shows anything."""
    return (
        condition is not None
        and isinstance(test := bare(condition), exp.Is)
        and (bare(test.this), test.expression) == (_INPUT, exp.Null())
        and not test.args.get("negate")
        and (constant(value) is None or bare(value) == _INPUT)
    )
