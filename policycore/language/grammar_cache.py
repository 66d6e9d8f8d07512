"""Where a grammar's parsing tables are kept, since building them takes a second."""

from contextlib import suppress

import platformdirs


def tables_file(grammar: str) -> str | bool:
    """The file for Lark's `cache`. Its default is in a shared folder, open to planted pickles."""
    with suppress(OSError, RuntimeError):  # the second if the user has no home
        path = platformdirs.user_cache_path("policycore", ensure_exists=True) / f"{grammar}.cache"
        path.open("ab").close()  # Lark fails on a cache that it cannot write
        return str(path)
    return False
