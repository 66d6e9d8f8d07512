"""Where a grammar's parsing tables are kept, since building them takes a second."""

from contextlib import suppress

import platformdirs


def tables_file(grammar: str) -> str | bool:
    """For Lark's `cache`. Its own choice is a shared folder, where anyone could plant a pickle."""
    with suppress(OSError):
        path = platformdirs.user_cache_path("policycore", ensure_exists=True) / f"{grammar}.cache"
        path.open("ab").close()  # Lark fails on a cache that it cannot write
        return str(path)
    return False
