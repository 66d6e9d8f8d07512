"""Why something is not translated. Each message is one line, for whoever wrote the SQL."""

from policycore.sql.model import UnreadableBody


class Untranslatable(UnreadableBody):
    """Spark may well run it, but DuckDB cannot be made to give the same value."""

    def __init__(self, subject: str) -> None:
        super().__init__(f"DuckDB has nothing like {subject}")


class Mistake(UnreadableBody):
    """Spark would not run it either: a misspelt column, say, or an argument of the wrong type."""


class NeedsTypes(UnreadableBody):
    def __init__(self, subject: str) -> None:
        super().__init__(
            f"{subject} depends on types that no source gives; declare the table's columns, pass"
            " columns_of=, or CAST the value"
        )
