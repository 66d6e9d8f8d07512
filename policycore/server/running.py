"""Listens on a port, and runs the workers until a signal ends them."""

import logging
import os
import signal
import socket
import ssl
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from policycore.errors import PolicyError, RequestError
from policycore.server import app, metrics
from policycore.server.addresses import is_loopback
from policycore.server.front import Front
from policycore.server.settings import Listening, Settings
from policycore.server.wire import Protocol

_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s [%(process)d] %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "loggers": {
        "policycore": {"handlers": ["stderr"], "level": "INFO"},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING"},
    },
}
_SHUTDOWN_SECONDS = 30  # for the requests that have begun
_WORKER_PATIENCE_SECONDS = 120  # a worker that loads a large estate is slow to say that it lives


def serve(settings: Settings, listening: Listening, announce: Callable[[str], None]) -> int:
    """`announce` is given the server's URL once requests can be sent. Returns the exit status."""
    _check_protection(listening)
    with _bound(listening) as listener:
        front = app.build(settings)  # also for several workers, so that an error is told once
        is_alone = listening.workers == 1
        if not is_alone:
            front.close()
            front = None  # type: ignore[assignment]
        config = uvicorn.Config(
            front if is_alone else partial(_build_in_worker, settings),
            factory=not is_alone,
            workers=listening.workers,
            http=Protocol,
            ws="none",
            lifespan="on",
            log_config=_LOGGING,
            access_log=False,  # the audit log has each request, and without its query
            server_header=False,
            proxy_headers=listening.proxies is not None,
            forwarded_allow_ips=listening.proxies,
            ssl_certfile=listening.certificate,
            ssl_keyfile=listening.key,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            timeout_worker_healthcheck=_WORKER_PATIENCE_SECONDS,
        )
        listener.listen(config.backlog)
        host = f"[{listening.host}]" if ":" in listening.host else listening.host
        scheme = "https" if listening.certificate else "http"
        url = f"{scheme}://{host}:{listener.getsockname()[1]}"
        run = _run_here if is_alone else _run_workers
        return run(config, listener, partial(announce, url))


def _check_protection(listening: Listening) -> None:
    if not (is_loopback(listening.host) or listening.certificate or listening.proxies):
        raise RequestError(
            f"on {listening.host}, tokens would cross the network unprotected. Give --tls-cert and"
            " --tls-key, or name the proxy that ends TLS with --behind-proxy"
        )
    if listening.certificate:
        try:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(listening.certificate, listening.key, password="")
        except OSError as error:
            files = " and ".join(filter(None, (listening.certificate, listening.key)))
            raise RequestError(f"cannot use {files} for TLS: {error.strerror}") from None


def _bound(listening: Listening) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in listening.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((listening.host, listening.port))
    except (OSError, TypeError) as error:
        listener.close()
        place, cause = f"{listening.host}:{listening.port}", getattr(error, "strerror", error)
        raise RequestError(f"cannot listen on {place}: {cause}") from None
    listener.set_inheritable(True)
    return listener


def _run_here(config: uvicorn.Config, listener: socket.socket, announce: Callable[[], None]) -> int:
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has shut down, which would spoil the exit status.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, server.handle_exit)
    announce()
    server.run([listener])
    return 0


def _run_workers(
    config: uvicorn.Config, listener: socket.socket, announce: Callable[[], None]
) -> int:
    with tempfile.TemporaryDirectory(prefix="policycore-metrics-") as folder:
        os.environ[metrics.FOLDER_VARIABLE] = folder
        supervisor = Multiprocess(config, [listener])
        announce()
        supervisor.run()
    return 2 if any(each.exitcode == STARTUP_FAILURE for each in supervisor.processes) else 0


def _build_in_worker(settings: Settings) -> Front:
    try:
        return app.build(settings)
    except (PolicyError, OSError) as error:
        logging.getLogger("policycore").error("a worker cannot start: %s", error)
        sys.exit(STARTUP_FAILURE)
