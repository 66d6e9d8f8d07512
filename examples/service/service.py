"""A small API whose calls and queries policycore authorizes. README.md says how to run it."""

import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import duckdb
from fastapi import Body, Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

import policycore
from policycore.enforce.running import GovernedDuckDB, connect_duckdb

GOVERNANCE = Path(__file__).with_name("governance.sql")
DATA = """
ATTACH ':memory:' AS shop;
CREATE SCHEMA shop.sales;
CREATE TABLE shop.sales.customers (id INT, email TEXT, region TEXT);
INSERT INTO shop.sales.customers
VALUES (1, 'orders@alder.example', 'Europe'), (2, 'hello@cedar.example', 'America');
"""


def create_app(engine: policycore.Engine, tokens: Mapping[str, str]) -> FastAPI:
    """`tokens` maps each bearer token to its principal, in place of an identity provider."""
    app, warehouse = FastAPI(title="Shop"), connect_duckdb()
    warehouse.execute(DATA)

    def authenticate(bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> str:
        for token, principal in tokens.items():
            if secrets.compare_digest(token.encode(), bearer.credentials.encode()):
                return principal
        raise HTTPException(401, "This token is not known.", {"WWW-Authenticate": "Bearer"})

    Caller = Annotated[str, Depends(authenticate)]

    @app.get("/tables")
    def list_tables(caller: Caller) -> list[str]:
        return engine.what_can(caller, "SELECT")

    @app.post("/newsletter", status_code=202)
    def send_newsletter(caller: Caller) -> dict[str, str]:
        # A call is a securable too: here, a function that stands for it.
        engine.require(caller, "EXECUTE", "shop.sales.send_newsletter")
        return {"requested_by": caller}

    @app.post("/query")
    def run_query(caller: Caller, sql: Annotated[str, Body(embed=True)]) -> dict[str, Any]:
        with warehouse.cursor() as cursor:
            columns, rows = GovernedDuckDB(engine, cursor).sql(caller, sql)
        return {"columns": columns, "rows": rows}

    @app.put("/tables/{table}/readers/{reader}", status_code=204)
    def add_reader(caller: Caller, table: str, reader: str) -> None:
        sql = "GRANT SELECT ON TABLE IDENTIFIER(:table) TO IDENTIFIER(:reader)"
        engine.execute(sql, principal=caller, parameters={"table": table, "reader": reader})

    @app.delete("/tables/{table}/readers/{reader}", status_code=204)
    def remove_reader(caller: Caller, table: str, reader: str) -> None:
        sql = "REVOKE SELECT ON TABLE IDENTIFIER(:table) FROM IDENTIFIER(:reader)"
        engine.execute(sql, principal=caller, parameters={"table": table, "reader": reader})

    @app.exception_handler(policycore.PolicyError)
    def refuse(_: Request, error: policycore.PolicyError) -> JSONResponse:
        if isinstance(error, policycore.StorageError):  # stale facts, or no room for the audit log
            return JSONResponse({"detail": "Access cannot be checked just now."}, 503)
        # The message is meant for the caller. `error.explanation` is not.
        status = 403 if isinstance(error, policycore.PermissionDenied) else 400
        return JSONResponse({"detail": str(error)}, status)

    @app.exception_handler(duckdb.Error)
    def fail(_: Request, error: duckdb.Error) -> JSONResponse:
        # DuckDB's message quotes the rewritten SQL, which holds the bodies of masks and filters.
        return JSONResponse({"detail": f"The query failed: {type(error).__name__}."}, 400)

    return app


def from_environment() -> FastAPI:
    engine = policycore.connect(
        os.environ.get("METASTORE_URL", "metastore.db"),
        initial=policycore.load(GOVERNANCE),
        audit=os.environ.get("AUDIT_LOG", "audit.jsonl"),
    )
    return create_app(engine, json.loads(os.environ["TOKENS"]))
