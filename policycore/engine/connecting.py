"""`connect`."""

import os
from collections.abc import Mapping
from datetime import datetime

from policycore.decision.cache import DEFAULT_SIZE
from policycore.engine.engine import Engine
from policycore.engine.loading import Options
from policycore.errors import RequestError
from policycore.persistence.audit.sinks import Sink

_LEAST_STALENESS = 0.1  # a few polls must fit in it


def connect(
    url: str | os.PathLike[str],
    *,
    initial: Engine | None = None,
    as_of: int | datetime | None = None,
    max_staleness: float = 5.0,
    audit: Sink | None = None,
    variables: Mapping[str, str] | None = None,
    catalog: str | None = None,
    schema: str | None = None,
    strict: bool = False,
    cache_size: int = DEFAULT_SIZE,
    evaluator: str = "compiled",
) -> Engine:
    """An engine on the metastore in a database: a path or `sqlite:///path`, or `postgresql://...`.

    A database that holds no metastore gets one, with the facts of `initial`. One that was filled
    from other sources is an error: `apply` changes it. `as_of`, a revision or a time, opens the
    past for reading. An engine that could not confirm its revision for `max_staleness` seconds
    raises `StaleError` instead of answering. The rest is as for `load`.
    """
    if not isinstance(url, str | os.PathLike):
        raise RequestError(f"the database is a path or a URL, not {type(url).__name__}")
    if not isinstance(initial, Engine | None):
        raise RequestError("initial is an engine, such as policycore.load('governance/')")
    is_time = isinstance(as_of, datetime) and as_of.utcoffset() is not None
    if not (as_of is None or type(as_of) is int or is_time):
        raise RequestError(f"as_of is a revision, or a datetime with a time zone, not {as_of!r}")
    if not (isinstance(max_staleness, int | float) and max_staleness >= _LEAST_STALENESS):
        raise RequestError(f"max_staleness is {_LEAST_STALENESS} s or more, not {max_staleness!r}")
    from policycore.engine.shared.opening import open_engine  # SQLAlchemy is slow to import

    options = Options(variables=variables, catalog=catalog, schema=schema, strict=strict)
    options |= Options(cache_size=cache_size, evaluator=evaluator, audit=audit)
    return open_engine(os.fspath(url), initial, as_of, max_staleness, options)
