"""What can go wrong with files and databases."""

from policycore.errors import PolicyError


class StorageError(PolicyError):
    """A snapshot, an audit log or the shared metastore could not be read or written."""


class StaleError(StorageError):
    """A shared engine cannot confirm that its facts are current, and so gives no answer."""


class AuditError(StorageError):
    """A record could not be written, so its answer was withheld or its change was not made."""


class Unreadable(Exception):
    """Stored bytes are refused. Whoever knows where they came from names the place."""
