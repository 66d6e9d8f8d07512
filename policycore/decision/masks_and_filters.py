"""Turns the protections that the rules find into masks and row filters."""

from collections.abc import Callable, Iterable

from policycore.decision.decisions import Mask, RowFilter
from policycore.language.quoting import quote_string
from policycore.metastore import values
from policycore.metastore.estate import Estate

_SET_DIRECTLY = None, None  # in place of a policy's scope and name
_OPEN = None, None, None


def describe_all(
    estate: Estate, found: Iterable[tuple[str, str]], quote_column: Callable[[str], str]
) -> tuple[list[Mask], list[RowFilter]]:
    """The masks and row filters for (table, protection ID) pairs. Equal calls count once."""
    store, answers = estate.store, estate.evaluator.answers
    masks: dict[tuple[str, str], Mask] = {}
    filters: dict[str, RowFilter] = {}
    for table, protection in sorted(found, reverse=True):
        function = store.value("calls", protection)
        source = (store.value("policy", protection) or _SET_DIRECTLY)[1]
        origin = store.origin("calls", protection, function)
        function = function.removeprefix("FUNCTION ")
        declared = values.decode_columns(store.value("columns", table) or "[]")
        count = len(store.bucket("passes", 0, protection))
        for column in sorted(answers("protected_column", table, protection, None)):
            arguments = ["NULL"] * count
            for row in answers("argument", table, protection, column, *_OPEN) if count else ():
                position, form, value = row
                render = {"column": quote_column, "text": quote_string}.get(form, str)
                arguments[int(position)] = render(value)
            if column:
                name = declared[column].name if column in declared else column
                masks[table, column] = Mask(function, tuple(arguments), table, name, source, origin)
            else:
                filters[table] = RowFilter(function, tuple(arguments), table, None, source, origin)
    return list(masks.values()), list(filters.values())
