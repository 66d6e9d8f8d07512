"""`load` through the user's cache folder, for the command and the pytest plugin.

An entry is used only if the options, the current folder and the installation are those of the load
that wrote it, and the disk gives the same answer to every question of that load.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Unpack

from policycore.datalog.collector import collector_paused
from policycore.decision.cache import DEFAULT_SIZE
from policycore.engine.backend import Backend
from policycore.engine.engine import Engine
from policycore.engine.execution import checked
from policycore.engine.loading import Options, listeners_for, load_for_few_checks
from policycore.errors import LoadError
from policycore.metastore.model import program
from policycore.persistence.detection import is_snapshot
from policycore.persistence.errors import StorageError
from policycore.persistence.loads import folder, installation
from policycore.sources import disk

SWITCH = "POLICYCORE_NO_CACHE"  # an environment variable
WORTH_KEEPING = 0.25  # seconds of work; an entry would save next to nothing on a quicker load

# These shape the engine and not its estate. Any other option, also a future one, is in the key.
_NOT_IN_KEY = ("progress", "audit", "cache_size", "keep_going", "errs_to_alarm")


class _Key(NamedTuple):
    request: str
    errs_to_alarm: bool | None  # None for a load that has no statement in doubt, and serves both

    @property
    def name(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:32]

    def for_both_sides(self) -> "_Key":
        return self._replace(errs_to_alarm=None)

    def with_installation(self) -> bytes | None:
        """It is no part of the name, so that an upgrade replaces entries and leaves no litter."""
        fingerprint = installation.fingerprint()
        return fingerprint and fingerprint + ascii(self).encode()


def load_cached(*sources: str, **options: Unpack[Options]) -> Engine:
    """The same engine as from `load`, for one thread, or the same problems."""
    if os.environ.get(SWITCH) or any(map(is_snapshot, sources)):
        return load_for_few_checks(*sources, **options)
    key = _Key(_request(sources, options), options.get("errs_to_alarm", False))
    engine = (
        _recall(key.for_both_sides(), options)
        or _recall(key, options)
        or _load_and_keep(key, sources, options)
    )
    if engine.problems and not options.get("keep_going"):
        raise LoadError(engine.problems)
    return engine


def _request(sources: Sequence[str], options: Options) -> str:
    shaping = sorted((name, value) for name, value in options.items() if name not in _NOT_IN_KEY)
    return json.dumps((sys.prefix, os.getcwd(), sources, shaping))


def _recall(key: _Key, options: Options) -> Engine | None:
    with suppress(OSError), folder.opened(key.name) as (file, size), collector_paused():
        from policycore.persistence.loads import entries  # a small load does without it

        whole_key, evaluator = key.with_installation(), options.get("evaluator", "compiled")
        if estate := whole_key and entries.decode(file, size, whole_key, evaluator):
            folder.mark_used(key.name)
            variables = checked(options.get("variables") or {})
            estate.settings = estate.settings._replace(variables=variables)
            backend = Backend(estate, options.get("cache_size", DEFAULT_SIZE))
            return Engine(backend, listeners_for(options)).for_one_thread()
    return None


def _load_and_keep(key: _Key, sources: Sequence[str], options: Options) -> Engine:
    program()  # before the clock starts, as an entry does not spare the reading of the rules
    started = time.process_time()
    with disk.recorded() as recording:
        engine = load_for_few_checks(*sources, **options | Options(keep_going=True))
    if recording.is_repeatable and time.process_time() - started >= WORTH_KEEPING:
        from policycore.persistence.loads import entries

        with engine.estate() as estate, suppress(OSError, StorageError):
            key = key if estate.took_sides else key.for_both_sides()
            if whole_key := key.with_installation():
                folder.write(key.name, entries.encode(estate, whole_key, recording.answers))
    return engine
