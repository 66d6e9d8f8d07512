"""What a load depends on besides its sources: our code and rules, the libraries, and Python."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import policycore
from policycore.metastore.privileges import RULES_FOLDER

_OWN_FOLDERS = dict.fromkeys((Path(policycore.__file__).parent, RULES_FOLDER))
_BYTECODE = "__pycache__"
_DISTRIBUTIONS = (".dist-info", ".egg-info")  # named with their versions
_TICK, _COARSE_TICK = 0.02, 2  # seconds by which a file's time may lag, or one in whole seconds


def fingerprint() -> bytes | None:
    """None if any of it changed after the import: this process may then run other code."""
    python = sys.version, sys.flags, sys.getfilesystemencoding(), os.environ.get("PYTHONPATH")
    digest = hashlib.sha256(ascii(python).encode())
    for folder in _OWN_FOLDERS:
        for parent, folders, names in os.walk(folder):
            # A folder's time tells of a file that is gone. Bytecode would move that time too.
            if _BYTECODE in folders:
                folders.remove(_BYTECODE)
            elif _is_new(parent):
                return None
            folders.sort()
            for path in (os.path.join(parent, name) for name in sorted(names) if name[0] != "."):
                with open(path, "rb", buffering=0) as file:
                    content = file.read()
                if _is_new(path):
                    return None
                digest.update(f"{path!a} {len(content)}".encode() + content)
    for path in _distributions():
        if _is_new(path):
            return None
        digest.update(ascii(path).encode())
    return digest.digest()


def _distributions() -> Iterator[str]:
    """All that are installed, so that no list of the libraries that matter can fall behind."""
    for folder in dict.fromkeys(map(os.path.abspath, sys.path)):
        with suppress(OSError):  # the path may name an archive, or nothing
            names = sorted(name for name in os.listdir(folder) if name.endswith(_DISTRIBUTIONS))
            yield from (os.path.join(folder, name) for name in names)


def _is_new(path: str) -> bool:
    status = os.stat(path)
    changed = max(status.st_ctime, status.st_mtime if os.name == "nt" else 0)
    return changed + (_TICK if changed % 1 else _COARSE_TICK) > policycore._imported_at
