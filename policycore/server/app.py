"""Puts the server together: its facts, its routes, and the front before them."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from policycore.engine.loading import Options
from policycore.server import metrics
from policycore.server.authzen import batches, discovery, evaluation, reasons, searches
from policycore.server.calls import Calling
from policycore.server.catalog import (
    bindings,
    changing,
    creating,
    credentials,
    directory,
    governance,
    permissions,
    reading,
)
from policycore.server.front import Front
from policycore.server.refusals import Refused, malformed
from policycore.server.reloading import Reloading
from policycore.server.settings import Settings
from policycore.server.sharing import routes as sharing
from policycore.server.syncing import Syncing

_OF_THE_CATALOG = reading, creating, changing, permissions, bindings, governance, credentials


def _errors(schema: dict[str, Any]) -> dict[int | str, dict[str, Any]]:
    content = {"content": {"application/json": {"schema": schema}}}
    return {
        "4XX": {"description": "The request is refused", **content},
        "5XX": {"description": "The server cannot answer now", **content},
    }


def _coded_errors(key: str) -> dict[int | str, dict[str, Any]]:
    fields = {name: {"type": "string"} for name in (key, "message")}
    return _errors({"type": "object", "properties": fields, "required": list(fields)})


def build(settings: Settings) -> Front:
    """It raises `PolicyError` or `OSError` if the facts, the tokens or the log cannot be used."""
    options = settings.options | Options(audit=settings.audit)
    facts = (
        Reloading(settings.sources, options)
        if settings.metastore is None
        else Syncing(settings.metastore, options)
    )
    try:
        front = Front(_routes(facts), facts, settings)
    except BaseException:
        facts.close()
        raise
    gc.freeze()  # or each full collection would hold up requests while it walks the facts
    return front


def _routes(facts: Reloading | Syncing) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        facts.close()

    app = FastAPI(
        title="policycore",
        version=version("policycore"),
        lifespan=lifespan,
        docs_url=None,  # those pages would load scripts from another site
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
    )
    of_authzen, of_catalog = _errors({"type": "string"}), _coded_errors("error_code")
    for router in (evaluation.router, batches.router, searches.router, reasons.router):
        app.include_router(router, tags=["AuthZEN"], responses=of_authzen)
    app.include_router(discovery.router, tags=["AuthZEN"])
    for number in ("2.1", "2.0"):
        for module in _OF_THE_CATALOG:
            app.include_router(
                module.router,
                prefix=f"/api/{number}/unity-catalog",
                tags=["Unity Catalog"],
                responses=of_catalog,
                include_in_schema=number == "2.1",
            )
    for router in (directory.router, reading.elsewhere, governance.elsewhere):
        app.include_router(router, tags=["Unity Catalog"], responses=of_catalog)
    app.include_router(sharing.router, tags=["Delta Sharing"], responses=_coded_errors("errorCode"))
    app.include_router(_operations(facts), tags=["Operations"], responses=of_catalog)
    return app


def _operations(facts: Reloading | Syncing) -> APIRouter:
    router = APIRouter()

    @router.get("/health")
    async def health() -> dict[str, bool]:
        """The process is alive."""
        return {"alive": True}

    @router.get("/ready")
    async def ready() -> dict[str, bool]:
        """The metastore and the tokens can be read."""
        return {"ready": True, "reload_failed": facts.has_failed}

    @router.get("/metrics", response_class=_Text)
    def prometheus_metrics(call: Calling) -> Response:
        return _Text(metrics.report(call.engine.revision, facts.has_failed))

    return router


class _Text(Response):
    media_type = "text/plain; version=0.0.4"


async def _refuse(_request: Request, error: Exception) -> NoReturn:
    """The front words every refusal, so the framework's own are passed on to it."""
    if isinstance(error, RequestValidationError):
        raise malformed(error.errors())
    assert isinstance(error, HTTPException)
    refused = Refused(error.status_code, error.detail)
    refused.headers |= error.headers or {}
    raise refused
