"""Turns the protections that the rules find into masks and row filters."""

from collections.abc import Callable, Iterable, Iterator

from policycore.decision.decisions import Mask, Protection, RowFilter
from policycore.decision.estate import Estate
from policycore.language.quoting import quote_string
from policycore.metastore import names, values


def describe_all(
    estate: Estate, found: Iterable[tuple[str, str]], quote_column: Callable[[str], str]
) -> Iterator[Protection]:
    """`found` holds (table, protection) pairs. Two that are the same call count once."""
    seen = set()
    for table, protection in sorted(found):
        for each in _describe(estate, table, protection, quote_column):
            if (table, each.column) not in seen:
                seen.add((table, each.column))
                yield each


def _describe(
    estate: Estate, table: str, protection: str, quote_column: Callable[[str], str]
) -> Iterator[Protection]:
    store, evaluator = estate.store, estate.evaluator
    function = store.value("calls", protection)
    origin = store.origin("calls", protection, function)
    function = names.plain(function)
    policy = (store.value("policy", protection) or (None, None))[1]
    declared = values.decode_columns(store.value("columns", table) or "[]")
    count = len(store.with_value("passes", 0, protection))
    render = {"column": quote_column, "text": quote_string, "constant": str}
    for column in sorted(evaluator.answers("protected_column", table, protection, None)):
        arguments = ["NULL"] * count
        if count:
            passed = evaluator.answers("argument", table, protection, column, None, None, None)
            for position, form, value in passed:
                arguments[int(position)] = render[form](value)
        if not column:
            yield RowFilter(function, tuple(arguments), table, None, policy, origin)
        else:
            name = declared[column].name if column in declared else column
            yield Mask(function, tuple(arguments), table, name, policy, origin)
