"""Tells a mask's author why nothing proves that it hides its input, and what to do."""

from collections.abc import Collection

from policycore.language.quoting import quote_string, trust_comment
from policycore.sql.model import Doubt, Reader


def doubts_by_column(reader: Reader, table: str, columns: Collection[str]) -> dict[str, str]:
    """A message for each of these columns whose mask is not proved to hide it."""
    if not columns:
        return {}
    from policycore.sql.unproved import DoubtFinder  # sqlglot is slow to import

    doubts = DoubtFinder(reader)
    found = {column: doubts.of_column(table, column) for column in columns}
    return {column: f"{fault(each)}. {advice(each)}" for column, each in found.items() if each}


def fault(doubt: Doubt) -> str:
    if doubt.witness is None:
        return f"nothing proves that {doubt.subject} hides every value"
    value, result = map(_shown, doubt.witness)
    how = "as it is" if value == result else f"as {result}"
    return f"{doubt.subject} can hand back its whole input: {value} comes back {how}"


def advice(doubt: Doubt) -> str:
    if doubt.is_meant:
        return "It lets the value through, which no one can vouch for."
    if doubt.function is None:
        return "Hide it in a function, which its author can vouch for."
    hope = "the column holds no such value" if doubt.witness else "it does"
    return f"If {hope}, vouch for it with the line: {trust_comment(doubt.function)}"


def _shown(value: object) -> str:
    return quote_string(value) if isinstance(value, str) else str(value).upper()
