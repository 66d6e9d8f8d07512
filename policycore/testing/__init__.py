"""Testing policies: the test language, a pytest plugin and Hypothesis strategies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from policycore.analysis.selection import NothingSelected
    from policycore.testing import strategies
    from policycore.testing.attempts import Change
    from policycore.testing.machine import InvariantBroken, state_machine
    from policycore.testing.project import configured_engine
    from policycore.testing.python_assertions import assert_allowed, assert_denied, assert_holds

__all__ = [
    "Change",
    "InvariantBroken",
    "NothingSelected",
    "assert_allowed",
    "assert_denied",
    "assert_holds",
    "configured_engine",
    "state_machine",
    "strategies",
]

# pytest imports this package in every project, so nothing is loaded before it is used.
_HOMES = {"Change": "attempts", "NothingSelected": "judging", "configured_engine": "project"}
_HOMES |= dict.fromkeys(("assert_allowed", "assert_denied", "assert_holds"), "python_assertions")
_HOMES |= dict.fromkeys(("InvariantBroken", "state_machine"), "machine")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "strategies":
            return import_module(f"{__name__}.strategies")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
