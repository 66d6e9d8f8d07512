"""Explains the last decisions of a failing test that uses the `policy_engine` fixture."""

import sys
from collections import deque
from collections.abc import Generator

import pytest

from policycore.decision.decisions import Decision
from policycore.decision.requests import Request
from policycore.engine.engine import Engine
from policycore.engine.listening import EngineCall, OpenFacts
from policycore.explain.explainer import explain
from policycore.metastore.estate import Estate
from policycore.testing.project import configured_engine

_REMEMBERED = 3
_Log = deque[tuple[Estate, Request, Decision]]
_LOG = pytest.StashKey[_Log]()


class _Rememberer:
    """A listener that keeps the last few decisions, each with the facts as they were then."""

    follows_forks = True
    copy_advice = ""

    def __init__(self, log: _Log) -> None:
        self._log = log
        self._kept: dict[tuple[OpenFacts, int], Estate] = {}

    def hear(self, call: EngineCall, facts: OpenFacts) -> None:
        if call.method in ("check", "sees"):
            # The test may change the estate between its question and its assertion.
            if (key := (facts, call.revision)) not in self._kept:
                with facts() as estate:
                    self._kept = {key: estate.fork()}
            self._log += [(self._kept[key], *each) for each in call.decisions[-_REMEMBERED:]]


def engine_for(request: pytest.FixtureRequest) -> Engine:
    plugins, hooks = request.config.pluginmanager, sys.modules[__name__]
    if not plugins.is_registered(hooks):
        plugins.register(hooks)
    log = request.node.stash[_LOG] = _Log(maxlen=_REMEMBERED)
    return configured_engine(request.path.parent).heard_by(_Rememberer(log))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    log = item.stash.get(_LOG, None)
    if log and report.failed:
        text = "\n\n".join(dict.fromkeys(str(explain(*each)) for each in reversed(log)))
        report.sections.append(("policycore: the last decisions, newest first", text))
    if log and report.when == "teardown":
        log.clear()  # items live to the end of the session, and would keep their forks
    return report
