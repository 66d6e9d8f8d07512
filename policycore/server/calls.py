"""What a route is given: who calls, and the engine to ask."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from policycore.decision import requests
from policycore.engine.backend import Answerer
from policycore.engine.engine import Engine
from policycore.engine.listening import EngineCall
from policycore.rewriting.system_tables import Visible
from policycore.server.callers import Caller
from policycore.server.s3 import Storage

SCOPE_KEY = "policycore.call"  # under which the front passes it on


class View(Visible):
    """One revision of the facts, as the caller may see it."""

    def __init__(self, at: Answerer, audited: EngineCall) -> None:
        self.principal, self.workspace = audited.asker.principal or "", audited.asker.workspace
        asker = requests.Request(self.principal, "DESCRIBE", "", self.workspace, "serverless")
        super().__init__(at.estate, asker)
        self.at, self.rules, self.decider = at, at.estate.evaluator, at.decider
        self.audited = audited


class Call(NamedTuple):
    engine: Engine
    caller: Caller
    storage: Storage
    takes_writes: bool

    @contextmanager
    def viewing(self, purpose: str, **arguments: Any) -> Iterator[View]:
        """The audit log gets the purpose and the arguments."""
        caller = self.caller
        context = requests.Context(caller.workspace, groups=caller.groups)
        with self.engine.asking(purpose, caller.principal, context, **arguments) as (at, audited):
            yield View(at, audited)


async def _current(
    request: Request, _for_openapi: Annotated[object, Security(HTTPBearer(auto_error=False))]
) -> Call:
    call: Call = request.scope[SCOPE_KEY]
    return call


Calling = Annotated[Call, Depends(_current)]
