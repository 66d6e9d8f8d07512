"""The files of the cache. Any `OSError` from here only means that there is no cache."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

MOST_BYTES = 1 << 30
MOST_ENTRIES = 200


def path() -> Path:
    """Hidden, so that a load of a folder above it does not take the entries for sources."""
    try:
        return platformdirs.user_cache_path("policycore") / ".loads"
    except RuntimeError as error:  # a container's user may have no home
        raise OSError(error) from None


@contextmanager
def opened(name: str) -> Iterator[tuple[BinaryIO, int]]:
    """An entry and its size. Whoever else could have written it would decide who has access."""
    with (path() / name).open("rb") as file:
        status = os.fstat(file.fileno())
        if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
            raise PermissionError(f"{name} is not this user's alone")
        yield file, status.st_size


def mark_used(name: str) -> None:
    with suppress(OSError):  # a folder that is read-only still serves
        os.utime(path() / name)


def write(name: str, content: bytes) -> None:
    """Whole or not at all. It is not forced to disk, as an entry that a crash cuts is not used."""
    if len(content) > MOST_BYTES:
        return
    folder = path()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _make_room(folder, name, len(content))
    handle, draft = tempfile.mkstemp(dir=folder)  # readable by its owner alone
    try:
        with open(handle, "wb") as file:
            file.write(content)
        os.replace(draft, folder / name)
    finally:
        Path(draft).unlink(missing_ok=True)


def _make_room(folder: Path, name: str, needed: int) -> None:
    """Removes what has gone unused for longest, the drafts of killed processes among it."""
    others = []
    for each in folder.iterdir():
        with suppress(FileNotFoundError):  # another process is at work here too
            if each.name != name:
                others.append(((status := each.stat()).st_mtime, status.st_size, each))
    for number, (_, size, each) in enumerate(sorted(others, reverse=True), 2):
        needed += size
        if needed > MOST_BYTES or number > MOST_ENTRIES:
            each.unlink(missing_ok=True)
