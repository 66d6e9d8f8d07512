"""Query an audit log in Databricks SQL, as the table system.access.audit.

policycore audit audit.jsonl "SELECT user_identity.email, count(*) FROM system.access.audit
                              WHERE response.status_code = 403 GROUP BY ALL"
"""

import sys
from argparse import ArgumentParser, Namespace

import orjson

from policycore.cli import options
from policycore.errors import RequestError
from policycore.persistence.audit.querying import query
from policycore.persistence.audit.reading import AuditLog


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", metavar="LOG", help="a file that `audit=` wrote")
    parser.add_argument("sql", metavar="QUERY")
    options.add_table_format(parser)


def run(arguments: Namespace) -> int:
    log = AuditLog(*arguments.logs)
    titles, rows = query(log, arguments.sql)
    for notice in log.notices:
        print(notice, file=sys.stderr)
    if len(set(titles)) < len(titles):
        raise RequestError("two columns of the result have the same name: rename one with AS")
    cell = _as_json if arguments.json else _as_text
    named = [dict(zip(titles, map(cell, row), strict=True)) for row in rows]
    arguments.answer.write_rows(titles, named)
    return 0


def _encode(value: object) -> bytes:
    return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_NAIVE_UTC)


def _as_json(value: object) -> object:
    return orjson.Fragment(_encode(value))


def _as_text(value: object) -> object:
    return _encode(value).decode() if isinstance(value, dict | list) else value
