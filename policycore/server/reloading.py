"""An engine that follows its source files. A new one takes the old one's place only when whole."""

import gc
import logging
import threading
import time

from policycore.engine.engine import Engine
from policycore.engine.loading import Options, load
from policycore.errors import LoadError, PolicyError
from policycore.persistence.detection import is_snapshot
from policycore.sources import disk

_LEAST_PAUSE = 0.2  # seconds between two looks at the sources
_PAUSE_PER_LOOK = 100  # times as long as a look takes, so that large sources cost 1% of a core

_log = logging.getLogger("policycore")

_Answers = dict[disk.Question, bytes]


class Reloading:
    """It asks the disk again all that the load asked, so it sees any file that a load would."""

    is_shared = False

    def __init__(self, sources: tuple[str, ...], options: Options) -> None:
        self._sources, self._options = sources, options
        self.has_failed = False  # whether the sources, as they now are, could not be loaded
        with disk.recorded() as recording:
            self.engine = self._load()
        self._answers = recording.answers
        self._closed = threading.Event()
        if recording.is_repeatable:  # a pipe can be read only once
            threading.Thread(target=self._follow, name="policycore-reload", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _load(self) -> Engine:
        for snapshot in filter(is_snapshot, self._sources):
            disk.read_bytes(snapshot)  # `load` opens it by itself, and so records no question
        engine = load(*self._sources, **self._options)
        if engine.problems:  # those of a snapshot
            raise LoadError(engine.problems)
        engine.plan_ahead()
        return engine

    def _follow(self) -> None:
        seen, pause = self._answers, _LEAST_PAUSE
        while not self._closed.wait(pause):
            started = time.thread_time()
            before, seen = seen, _today(self._answers)
            is_unchanged = seen == self._answers
            pause = _LEAST_PAUSE
            if is_unchanged:
                pause = max(pause, (time.thread_time() - started) * _PAUSE_PER_LOOK)
            elif seen == before:  # a file that is half written may load, and lack its masks
                self._reload()

    def _reload(self) -> None:
        loaded: Engine | Exception
        with disk.recorded() as recording:
            try:
                loaded = self._load()
            except Exception as error:  # whatever it is, the next change must be tried
                loaded = error
        if _today(recording.answers) != recording.answers:
            return  # they changed again meanwhile
        self._answers, self.has_failed = recording.answers, isinstance(loaded, Exception)
        if isinstance(loaded, Exception):
            cause = str(loaded) if isinstance(loaded, PolicyError) else type(loaded).__name__
            _log.error("the sources were not reloaded, and the earlier ones stay:\n%s", cause)
            return
        self.engine = loaded
        _log.info("the sources were reloaded")
        gc.unfreeze()  # the old facts were set aside as lasting: see `app.build`
        gc.collect()
        gc.freeze()


def _today(answers: _Answers) -> _Answers:
    return {question: disk.ask_again(question) for question in answers}
