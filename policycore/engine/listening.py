"""What an engine tells its listeners, such as the audit log, of each call."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from policycore.decision.decisions import Decision
from policycore.decision.requests import Asker, Request
from policycore.engine.execution import Outcome
from policycore.errors import PolicyError
from policycore.metastore.estate import Estate
from policycore.rewriting.results import QueryExplanation

OpenFacts = Callable[[], AbstractContextManager[Estate]]  # those of the engine that was called


@dataclass(eq=False, slots=True)
class EngineCall:
    """One call of a method. Listeners hear of it before its caller gets the answer.

    They hear of a change before it is made, and once more if making it fails.
    """

    method: str
    asker: Asker
    revision: int
    arguments: Mapping[str, Any] = field(default_factory=dict)  # besides the asker
    decisions: list[tuple[Request, Decision]] = field(default_factory=list)
    explained: QueryExplanation | None = None
    change: Outcome | None = None
    error: PolicyError | None = None
    kept: Any = None  # for a listener's own use, between the two times that it hears of a change


class Listener(Protocol):
    follows_forks: bool
    copy_advice: str  # why an engine that has this listener cannot be copied, or ""

    def hear(self, call: EngineCall, facts: OpenFacts) -> None:
        """If this raises, the caller gets no answer and nothing is changed."""
