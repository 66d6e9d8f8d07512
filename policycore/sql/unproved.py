"""Explains why a mask, or a view's column, is not proved to hide its input, and so is `depends`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain

from sqlglot import exp

from . import names
from .guards import reads_input
from .hiding import exposure, hides_among_others, is_meant_as_a_mask, with_input
from .model import Attached, Doubt, Reader, UnreadableBody
from .qualifying import called_function, qualified
from .syntax import guarded
from .tracing import Tracer, tables_read
from .trees import vouched_for
from .trust import as_vouched, hiding_alone, mixes_caller_and_value
from .verdicts import mask_call
from .witnesses import witness


class DoubtFinder:
    """Finds doubts for one reader. It caches them, so make a new one when the facts change.

    With `every_branch`, it looks at each branch that some caller could take.
    """

    def __init__(self, reader: Reader, *, every_branch: bool = False) -> None:
        self._reader = reader
        self._tracer = Tracer(reader, every_branch=every_branch)
        self._of_call = cache(self._of_expression)

    def of_column(self, table: str, column: str) -> Doubt | None:
        """None unless the column is `depends` for a reason other than who the caller is."""
        column = column.lower()
        if self._reader.view(table) is None:
            mask = self._reader.masks(table).get(column)
            is_open = self._tracer.protections.exposure(column, mask) == "depends"
            return self.of_mask(column, mask) if mask and is_open else None
        with suppress(UnreadableBody), guarded():
            value = self._tracer.relation(table)[0].get(column)
            if value and value.exposure == "depends":
                sources = [each for each in sorted(value.sources or ()) if each[0] != table]
                inherited = (self.of_column(*each) for each in sources)
                return next(filter(None, chain(inherited, self._of_view(table, column))), None)
        return None

    def of_mask(self, column: str, mask: Attached) -> Doubt | None:
        with suppress(UnreadableBody), guarded():
            return self._of_call(mask_call(column, mask), mask.function, mask.function)
        return None

    def _of_view(self, view: str, column: str) -> Iterator[Doubt | None]:
        """Finds the column's expression in the view, or in the views below that define it."""
        pending, seen = [(view, column)], set()
        while pending:
            view, column = place = pending.pop()
            if place in seen or not (body := self._reader.view(view)) or body.language != "query":
                continue
            seen.add(place)
            tree = qualified(body)
            outputs = (each for select in tree.find_all(exp.Select) for each in select.expressions)
            named = [each.unalias() for each in outputs if each.alias_or_name.lower() == column]
            for output in filter(is_meant_as_a_mask, named):
                function = next(filter(None, map(called_function, output.walk())), None)
                subject = function or f"the column {column} of {view}"
                for used in _shown_columns(output):
                    yield self._of_call(with_input(output, used), subject, function, in_view=True)
            passed = [each.name.lower() for each in named if isinstance(each, exp.Column)]
            names_below = passed if named else [column]
            pending += [(source, name) for source in tables_read(body) for name in names_below]

    def _of_expression(
        self, expression: exp.Expr, subject: str, function: str | None, in_view: bool = False
    ) -> Doubt | None:
        if function and self._reader.function(function) is None:
            return None  # no one can vouch for a body that the sources do not give
        inlined = self._tracer.inline(expression)
        is_mixed = mixes_caller_and_value(inlined)
        result = as_vouched(self._tracer.resolve(inlined), is_mixed)
        hiding = hiding_alone(result, is_mixed)
        is_sound = hides_among_others(hiding, "clear") if in_view else exposure(hiding) == "masked"
        if not is_sound and reads_input(hiding):
            found = witness(hiding)
            # Trust settles nothing where the branch rests on a function that cannot be read.
            would_help = exposure(as_vouched(vouched_for(hiding), is_mixed)) == "masked"
            return Doubt(subject, found, function) if found or would_help else None
        if names.tests_caller(result) or exposure(result) == "masked":
            return None
        return (found := witness(result)) and Doubt(subject, found, function, is_meant=True)


def _shown_columns(output: exp.Expr) -> list[exp.Column]:
    """The columns that an output reads. Those that it only tests come last."""
    columns = sorted(
        output.find_all(exp.Column), key=lambda c: bool(c.find_ancestor(exp.Predicate))
    )
    return list(dict.fromkeys(columns))
