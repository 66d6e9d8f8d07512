"""What Prometheus is told. No label holds anything that a caller chose."""

import os
from functools import cache

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # where several workers add up their counts

_registry = prometheus.CollectorRegistry()
_seconds = prometheus.Histogram(
    "policycore_request_seconds",
    "How long requests took",
    ["route", "status"],
    registry=_registry,
    buckets=(0.0001, 0.001, 0.01, 0.1, 1, 10),
)
_decisions = prometheus.Counter(
    "policycore_decisions", "AuthZEN's decisions", ["decision"], registry=_registry
)
DECISIONS = {each: _decisions.labels(str(each).lower()) for each in (True, False)}
_revision, _reload_failed = (
    prometheus.Gauge(name, meaning, registry=_registry, multiprocess_mode="mostrecent")
    for name, meaning in {
        "policycore_revision": "The revision of the shared metastore",
        "policycore_reload_failed": "1 while the sources cannot be loaded as they are",
    }.items()
)


@cache
def seconds_of(route: str, status: int) -> prometheus.Histogram:
    return _seconds.labels(route, status)


def report(revision: int, has_failed: bool) -> bytes:
    _revision.set(revision)
    _reload_failed.set(has_failed)
    if FOLDER_VARIABLE not in os.environ:
        return prometheus.generate_latest(_registry)
    MultiProcessCollector(of_all_workers := prometheus.CollectorRegistry())  # type: ignore[no-untyped-call]
    return prometheus.generate_latest(of_all_workers)
