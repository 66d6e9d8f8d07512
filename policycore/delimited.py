"""Text between a pair of quote marks, in which the mark itself is written twice.

`language/quoting.py` builds on these to write names for policycore's own parser.
"""


def backticked(name: str) -> str:
    """An identifier of Databricks SQL."""
    return "`" + name.replace("`", "``") + "`"


def unbackticked(identifier: str) -> str:
    """The name that an identifier stands for, whether or not it has backticks."""
    is_quoted = len(identifier) > 1 and identifier[0] == identifier[-1] == "`"
    return identifier[1:-1].replace("``", "`") if is_quoted else identifier


def double_quoted(text: str) -> str:
    """An identifier of DuckDB, or a cell of CSV."""
    return '"' + text.replace('"', '""') + '"'


def single_quoted(text: str) -> str:
    """A string of DuckDB, in which a backslash is an ordinary character."""
    return "'" + text.replace("'", "''") + "'"
