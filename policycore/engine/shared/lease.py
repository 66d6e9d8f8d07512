"""How long a shared engine may go on answering from what it has."""

import math
from time import monotonic, sleep

from policycore.locks import fork_safe_lock
from policycore.persistence.errors import StaleError

_PATIENCE_SECONDS = 0.5


class Lease:
    """The engine's lock, which a question gets only while the facts count as current."""

    def __init__(self, seconds: float) -> None:
        self.lock = fork_safe_lock()
        self.ends = -math.inf
        self.fault = ""  # why the last attempt to renew failed
        self._seconds = seconds
        self._patience_ends: float | None = None

    def __enter__(self) -> None:
        if monotonic() > self.ends:
            self.await_renewal()
        self.lock.acquire()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.lock.release()

    def renew(self, asked_at: float) -> None:
        """The facts hold all that the database had at this moment."""
        self.ends = max(self.ends, asked_at + self._seconds)
        self.fault, self._patience_ends = "", None

    def end(self, fault: str = "") -> None:
        self.ends, self.fault = -math.inf, fault

    def await_renewal(self) -> None:
        """Return once the lease runs again, or raise.

        A process that was frozen wakes with no lease and a sound database, so the first questions
        wait a moment for the poll. The later ones of an outage are refused at once.
        """
        patience_ends = self._patience_ends = self._patience_ends or monotonic() + _PATIENCE_SECONDS
        while (now := monotonic()) > self.ends:
            if self.fault or now > patience_ends:
                cause = self.fault or f"no word from the database in {self._seconds:g} s"
                raise StaleError(f"no answer, because the facts may be out of date: {cause}")
            sleep(0.002)
