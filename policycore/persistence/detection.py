"""Tells a snapshot from other sources. Every load runs this, so it imports next to nothing."""

from pathlib import Path

from policycore.sources import disk

MAGIC = b'{"format":"policycore-snapshot"'


@disk.observed
def is_snapshot(name: disk.AnyPath) -> bool:
    """The suffix counts as well, or a snapshot cut to nothing would load as an empty script."""
    path = Path(name)
    try:
        if not path.is_file():  # looking into a pipe would use up its start
            return False
        with path.open("rb") as file:
            start = file.read(len(MAGIC))
    except OSError:  # whoever reads it next says why
        return False
    return path.suffix.lower() == ".snapshot" or (bool(start) and MAGIC.startswith(start))
