"""Words an engine's error safely. Its own text can quote a view's SQL or a hidden value."""

import re

from policycore.errors import printable

# A translation fails with a constant message. DuckDB quotes it in one of these two ways.
_OURS = re.compile(
    r"Conversion Error: Could not convert string '(\[[A-Z_.]+\] .*?)' to BOOL"
    r'|Binder Error: Could not find key "(\[[A-Z_.]+\] .*?)" in struct',
    re.S,
)
_LONGEST = 500  # characters, since `raise_error` may be given any number

# For each kind of DuckDB's own errors: the words by which it is known, and what is wrong.
_IN_DUCKDB = {
    "Overflow|out of range|Could not cast value": "a number or a date is too large for its type",
    "Conversion Error": "a value cannot be converted to the type that is needed",
    "More than one row returned": "a subquery that stands for a value gave more than one row",
    "Map keys": "a map has a key twice, or a NULL key",
    "[Pp]repared statement|[Pp]arameter": "the parameters that were given do not fit it",
    "NOT NULL constraint": "a column that may not be NULL would be",
    "Constraint Error": "a constraint of the table would be broken",
    "Catalog Error|Catalog .* does not exist": "a table that it reads is not in the database",
    "does not have a column|Could not find key|not found in FROM": "a column is not in the table",
    "Out of Memory": "there is not enough memory",
    "INTERRUPT": "it was interrupted",
}


def in_duckdb(error: Exception) -> str:
    if ours := _OURS.match(text := str(error)):
        return f"The statement failed: {printable((ours[1] or ours[2])[:_LONGEST])}"
    known = (
        f": {said}" for words, said in _IN_DUCKDB.items() if re.search(words, text.split("\n")[0])
    )
    return f"The statement failed in DuckDB{next(known, '')} ({type(error).__name__})."


def in_spark(error: Exception) -> str:
    """Spark names each kind of error, and the name holds nothing of the statement or the data."""
    kind = re.match(r"\[([A-Z_.0-9]+)\]", str(error))
    return (
        f"The statement failed in Spark{f': {kind[1]}' if kind else ''} ({type(error).__name__})."
    )
