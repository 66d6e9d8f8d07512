"""Assertions for tests in Python. Each failure carries its explanation."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from policycore.decision.decisions import Decision
from policycore.decision.requests import Context, resolve
from policycore.engine.engine import Engine
from policycore.metastore.estate import Estate
from policycore.metastore.model import only_inherited
from policycore.testing.judging import breach_of
from policycore.testing.runner import Suite


def assert_allowed(
    engine: Engine,
    principal: str,
    action: str,
    resource: str,
    *,
    applies_masks: bool = False,
    **context: Any,
) -> Decision:
    """Fails where `Engine.require` would raise, and otherwise returns the decision."""
    __tracebackhide__ = True
    why = engine.explain(principal, action, resource, **context)
    if not (why.allowed if applies_masks else why.decision):
        raise AssertionError(f"expected it to be allowed{' in full' * why.allowed}\n{why}")
    return why.decision


def assert_denied(
    engine: Engine,
    principal: str,
    action: str,
    resource: str,
    *,
    because_unknown: bool = False,
    as_stated: bool = False,
    **context: Any,
) -> None:
    """Fails if it is allowed, even masked, or is denied only because a name is unknown.

    With no `workspace` it speaks of every one; `workspace=""` is a request that names none. It also
    fails if the denial rests on what the sources leave open, unless `as_stated` is set.
    """
    __tracebackhide__ = True
    if isinstance(context.get("groups"), Iterator):  # it is read twice
        context["groups"] = list(context["groups"])
    why = engine.explain(principal, action, resource, **context)
    if why.allowed:
        raise AssertionError(f"expected it to be denied\n{why}")
    if why.unknown != because_unknown:
        typo = "a name is unknown, which may be a typo; if it is meant, pass because_unknown=True"
        raise AssertionError(f"{typo if why.unknown else 'every name is known'}\n{why}")
    if fault := only_inherited(why.action, why.kind):
        raise AssertionError(f"{fault}\n{why}")
    with engine.estate() as estate:
        request = resolve(estate, principal, action, resource, Context(**context))
        everywhere = context.get("workspace") is None
        if breach := breach_of(estate, request, "expected it to be denied", everywhere, as_stated):
            raise AssertionError(breach)


def assert_holds(engine: Engine, tests: str | PathLike[str]) -> None:
    """Run text in the test language, or the file at a `Path`. The engine is not changed."""
    __tracebackhide__ = True
    with engine.estate() as estate:
        reports = [each.report() for each in suite_of(estate, tests).run_all() if each.failures]
    if reports:
        raise AssertionError("\n".join(reports))


def suite_of(estate: Estate, tests: str | PathLike[str]) -> Suite:
    if isinstance(tests, str):
        return Suite(Path("<tests>"), estate, tests)
    return Suite(Path(tests), estate)
