"""Guards the files that options write: `--junit *.sql` would overwrite one of the user's own."""

from collections.abc import Callable
from pathlib import Path

from policycore.errors import RequestError

_LOOKED_AT = 256  # bytes


def refuse_other_file(path: Path, sort: str, is_of_sort: Callable[[bytes], object]) -> None:
    """Refuse to overwrite a file of another sort. `is_of_sort` is given its first bytes."""
    if path.suffix.lower() == ".sql":
        raise RequestError(f"{path} is named like SQL and is no {sort}, so it is not written")
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_LOOKED_AT)
        if start.strip() and not is_of_sort(start):
            raise RequestError(f"{path} exists and is no {sort}, so it is not replaced")
