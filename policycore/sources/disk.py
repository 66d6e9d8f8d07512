"""Every question that a load puts to the disk, so that all of them can be recorded and asked again.

A load is decided by its options and by the answers that it gets here. The cache of loads rests on
that, so no reader looks at the disk or the environment in any other way. A test keeps it so.
"""

import errno
import glob
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from policycore import limits
from policycore.errors import Refusal

AnyPath = str | os.PathLike[str]
Question = tuple[str, ...]  # the name of an `observed` function, and its arguments

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")

_FAILURES = (OSError, ValueError, Refusal)  # each is an answer too
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_PIECE_BYTES = 1 << 16
_OPEN_STREAMS = ("/dev/stdin", "/dev/fd/")  # reading one may use it up, even if it is a file
_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages"}


class Recording:
    def __init__(self) -> None:
        self.answers: dict[Question, bytes] = {}  # a digest of each, in the order of asking
        self.is_repeatable = True  # not after a pipe was read, or a question got a second answer

    def add(self, question: Question, answer: object) -> None:
        digest = _digest(answer)
        self.is_repeatable &= self.answers.setdefault(question, digest) == digest


_recording: ContextVar[Recording | None] = ContextVar("recording", default=None)
_FUNCTIONS: dict[str, Callable[..., object]] = {}


@contextmanager
def recorded() -> Iterator[Recording]:
    token = _recording.set(recording := Recording())
    try:
        yield recording
    finally:
        _recording.reset(token)


def observed(function: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
    """Makes a question of a function of paths and strings. Asked again, it gets only strings."""
    name = function.__name__
    _FUNCTIONS[name] = function

    @wraps(function)
    def ask(*arguments: Any, **named: Any) -> _Answer:
        assert not named
        if (recording := _recording.get()) is None:
            return function(*arguments, **named)
        question = (name, *map(os.fspath, arguments))
        try:
            answer = function(*arguments, **named)
        except _FAILURES as failure:
            recording.add(question, failure)
            raise
        recording.add(question, answer)
        return answer

    return ask


def ask_again(question: Question) -> bytes:
    """The digest of today's answer."""
    name, *arguments = question
    if name == "read_bytes" and _is_special(*arguments):
        return b""  # a pipe now stands in the file's place, and only the load may use it up
    try:
        return _digest(_FUNCTIONS[name](*arguments))
    except _FAILURES as failure:
        return _digest(failure)


def _digest(answer: object) -> bytes:
    if isinstance(answer, bytes):
        return b"content" + hashlib.sha256(answer).digest()
    text = f"{type(answer)}{answer}" if isinstance(answer, Exception) else answer
    return hashlib.sha256(ascii(text).encode()).digest()


def _is_special(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@observed
def read_bytes(path: AnyPath) -> bytes:
    """Read in pieces up to the limit, since a pipe or device gives no size and may never end."""
    pieces, size = list[bytes](), 0
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if recording := _recording.get():
            is_stream = os.fspath(path).startswith(_OPEN_STREAMS)
            recording.is_repeatable &= stat.S_ISREG(status.st_mode) and not is_stream
        while max(size, status.st_size) <= limits.FILE_BYTES:
            if not (piece := file.read(max(status.st_size - size, _PIECE_BYTES))):
                return b"".join(pieces)
            pieces.append(piece)
            size += len(piece)
    raise Refusal(f"a file may hold {limits.FILE_BYTES >> 20:,} MB", kind="unsupported")


@observed
def kind_of(path: AnyPath) -> str:
    """What the path leads to: a file, a folder, something other, nothing, or unknown."""
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        return "nothing" if error.errno in _NOT_THERE else "unknown"
    except ValueError:
        return "nothing"
    return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "other"


def is_file(path: AnyPath) -> bool:
    return kind_of(path) == "file"


def is_folder(path: AnyPath) -> bool:
    return kind_of(path) == "folder"


def exists(path: AnyPath) -> bool:
    return kind_of(path) not in ("nothing", "unknown")


@observed
def size_of(path: AnyPath) -> int:
    return os.path.getsize(path)


@observed
def real_name(path: AnyPath) -> str:
    """The whole path, with every link followed."""
    return os.path.realpath(path)


def resolved(path: AnyPath) -> Path:
    return Path(real_name(path))


@observed
def are_same(one: AnyPath, other: AnyPath) -> bool:
    return os.path.samefile(one, other)


@observed
def home() -> str:
    return os.path.expanduser("~")


@observed
def names_in(folder: AnyPath) -> list[str]:
    return sorted(os.listdir(folder))


@observed
def names_matching(folder: AnyPath, pattern: str) -> list[str]:
    """Paths from the folder. Hidden files match, and `**` is no more than `*`."""
    return sorted(glob.glob(pattern, root_dir=folder, include_hidden=True))


def matching(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder / name for name in names_matching(folder, pattern))


@observed
def folders_below(folder: AnyPath) -> list[str]:
    """The folder and all that it holds, hidden or not. No link is followed."""
    return sorted(each for each, _, _ in os.walk(folder))


@observed
def files_below(folder: AnyPath) -> list[tuple[str, list[str]]]:
    """Each folder with the names of its files. What is hidden or is for tools is left out."""

    def refuse(error: OSError) -> None:
        raise Refusal(f"cannot read {error.filename}: {error.strerror}")

    found: dict[str, tuple[str, list[str]]] = {}
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in found or ("pyvenv.cfg" in files and found):
            folders.clear()
            continue
        found[real] = parent, sorted(name for name in files if name[0] != ".")
        folders[:] = sorted(name for name in folders if not is_for_tools(name))
    return [each for each in found.values() if each[1]]


def is_for_tools(folder: str) -> bool:
    return folder[0] == "." or folder in _TOOL_FOLDERS
