"""Gives a text file as plain UTF-8, the one form that DuckDB reads well."""

import bz2
import codecs
import gzip
import lzma
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from policycore import limits
from policycore.enforce.data.folders import split_name
from policycore.errors import Refusal, RequestError
from policycore.sources.decoding import decode
from policycore.sources.disk import read_bytes

_PIECE_BYTES = 1 << 20


def plain_files(paths: Sequence[Path], scratch: Path) -> list[Path]:
    """Each file itself, or a copy in the scratch folder."""
    packed = sum(path.stat().st_size for path in paths if split_name(path)[2])
    room = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * packed)
    plain = []
    for path in paths:
        unpacked = path
        if packing := split_name(path)[2]:
            unpacked = _unpacked(path, packing, scratch, room)
            room -= unpacked.stat().st_size
        try:
            plain.append(unpacked if _is_plain(unpacked) else _recoded(unpacked, scratch))
        except Refusal as refusal:
            raise RequestError(f"{path}: {refusal.message}. {refusal.advice}".strip()) from None
    return plain


def _unpacked(path: Path, packing: str, scratch: Path, room: int) -> Path:
    with NamedTemporaryFile(dir=scratch, delete=False) as copy:
        for piece in _pieces(path, packing):
            if (room := room - copy.write(piece)) < 0:
                raise RequestError(
                    f"{path}: a table's files may unpack to {limits.UNPACKED_RATIO} times their"
                    f" size, or to {limits.UNPACKED_BYTES >> 20} MB. If you trust it, unpack it."
                )
    return Path(copy.name)


def _pieces(path: Path, packing: str) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(_open(path, packing, stack))
            while piece := file.read(_PIECE_BYTES):
                yield piece
    except RequestError:
        raise
    except Exception as error:  # each library has its own kinds for damage, and some have several
        raise RequestError(
            f"{path}: cannot unpack it as {packing}: {type(error).__name__}"
        ) from None


def _open(path: Path, packing: str, stack: ExitStack) -> Any:
    if packing == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(path))
        members = [each for each in archive.namelist() if not each.startswith("__MACOSX/")]
        if len(members) != 1:
            raise RequestError(f"{path} must hold one file, and holds {len(members)}")
        return archive.open(members[0])
    if packing == ".zst":
        return zstd().open(path)
    return {".gz": gzip, ".bz2": bz2, ".xz": lzma}[packing].open(path)


def zstd() -> Any:
    """The module that Python has had since 3.14."""
    try:
        return import_module(
            "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        )
    except ImportError:
        raise RequestError("a .zst file needs this: pip install 'policycore[duckdb]'") from None


def _is_plain(path: Path) -> bool:
    """Whether a file is UTF-8 with no byte order mark. It is read in pieces, to save memory."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        piece = file.read(_PIECE_BYTES)
        if piece.startswith(codecs.BOM_UTF8) or b"\0" in piece[:64]:
            return False
        try:
            while piece:
                decoder.decode(piece)
                piece = file.read(_PIECE_BYTES)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return True


def _recoded(path: Path, scratch: Path) -> Path:
    with NamedTemporaryFile(dir=scratch, delete=False) as copy:
        copy.write(decode(read_bytes(path)).encode())
    return Path(copy.name)
