"""The files that options write. With `--junit *.sql`, the shell hands one of the user's own."""

from collections.abc import Callable
from pathlib import Path

from policycore.errors import RequestError

_LOOKED_AT = 256  # bytes


def refuse_other_file(path: Path, sort: str, is_of_sort: Callable[[bytes], object]) -> None:
    """Only a file of the same sort is written to. `is_of_sort` judges by how it starts."""
    if path.suffix.lower() == ".sql":
        raise RequestError(f"{path} is named like SQL and is no {sort}, so it is not written")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_LOOKED_AT)
        if start.strip() and not is_of_sort(start):
            raise RequestError(f"{path} exists and is no {sort}, so it is not replaced")
