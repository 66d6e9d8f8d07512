"""Writes rows that come from the facts as a query, so that any engine can give them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from policycore.rewriting.dialects import Dialect
from policycore.rewriting.results import QueryRefused, quoted_for
from policycore.sql.model import TypedName

MOST_ROWS = 100_000

Row = Mapping[str, object]  # by column. One that is left out is NULL.


def select(
    subject: str, columns: Sequence[TypedName], rows: Iterable[Row], dialect: Dialect
) -> str:
    """The SQL that yields the rows. `subject` names them in the error if there are too many."""
    rows = list(islice(rows, MOST_ROWS + 1))
    if len(rows) > MOST_ROWS:
        raise QueryRefused(f"{subject} would have more than {MOST_ROWS:,} rows.")
    filled = [name for name, _ in columns if any(row.get(name) is not None for row in rows)]
    filled = filled or [columns[0].name]
    outputs = ", ".join(
        f"CAST({f'c{filled.index(name)}' if rows and name in filled else 'NULL'}"
        f" AS {type_}) AS {quoted_for(name, dialect.name)}"
        for name, type_ in columns
    )
    if not rows:
        return f"SELECT {outputs} WHERE FALSE"

    def cell(value: object) -> str:
        return "NULL" if value is None else dialect.string(str(value))

    listed = ", ".join(f"({', '.join(cell(row.get(each)) for each in filled)})" for row in rows)
    aliases = ", ".join(f"c{number}" for number in range(len(filled)))
    return f"SELECT {outputs} FROM (VALUES {listed}) AS facts({aliases})"
