"""Explains a failing test's last decisions. A decision does not know its request, so the engine
of the `policy_engine` fixture remembers."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from functools import partial
from typing import Any

import pytest

from policycore.decision import sight
from policycore.decision.decisions import Decision
from policycore.engine.engine import Engine
from policycore.explain.explanation import Explanation
from policycore.testing.project import configured_engine

_REMEMBERED = 3

_Log = deque[Callable[[], Explanation]]
_LOG = pytest.StashKey[_Log]()


class RecordingEngine(Engine):
    def __init__(self, source: Engine, log: _Log) -> None:
        with source.estate() as estate:
            super().__init__(estate.fork())
        self.revision = source.revision
        self._log = log
        self._as_it_was: Engine | None = None

    def check(self, principal: str, action: str, resource: str, **context: Any) -> Decision:
        context = _reusable(context)
        decision = super().check(principal, action, resource, **context)
        self._remember(principal, action, resource, context)
        return decision

    def check_many(
        self, requests: Iterable[tuple[str, str, str]], **context: Any
    ) -> list[Decision]:
        asked, context = list(requests), _reusable(context)
        decisions = super().check_many(asked, **context)
        for principal, action, resource in asked[-_REMEMBERED:]:
            self._remember(principal, action, resource, context)
        return decisions

    def sees(self, principal: str, resource: str, **context: Any) -> sight.Sight:
        context = _reusable(context)
        seen = super().sees(principal, resource, **context)
        with self.estate() as estate:
            table = estate.as_sql(sight.resolve_column(estate, resource)[0])
        self._remember(principal, "SELECT", table, context)
        return seen

    def fork(self) -> Engine:
        return RecordingEngine(self, self._log)

    def _remember(self, principal: str, action: str, resource: str, context: Any) -> None:
        # The test may change the estate between its question and its assertion.
        if self._as_it_was is None or self._as_it_was.revision != self.revision:
            self._as_it_was = super().fork()
        self._log.append(partial(self._as_it_was.explain, principal, action, resource, **context))


def engine_for(request: pytest.FixtureRequest) -> Engine:
    plugins, hooks = request.config.pluginmanager, sys.modules[__name__]
    if not plugins.is_registered(hooks):
        plugins.register(hooks)
    log = request.node.stash[_LOG] = _Log(maxlen=_REMEMBERED)
    return RecordingEngine(configured_engine(request.path.parent), log)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    log = item.stash.get(_LOG, None)
    if log and report.failed:
        text = "\n\n".join(dict.fromkeys(str(explain()) for explain in reversed(log)))
        report.sections.append(("policycore: the last decisions, newest first", text))
    if log and report.when == "teardown":
        log.clear()  # items live to the end of the session, and would keep their forks
    return report


def _reusable(context: dict[str, Any]) -> dict[str, Any]:
    groups = context.get("groups")
    is_consumed = isinstance(groups, Iterable) and not isinstance(groups, str)
    return context | {"groups": list(context["groups"])} if is_consumed else context
