"""A mask that is `masked` never hands back its input, and each witness does come back."""

from collections import Counter
from contextlib import nullcontext

from generated_masks import check, masks, select

from policycore.enforce.running import connect_duckdb
from policycore.sql.model import UnreadableBody
from policycore.sql.parsing import parse
from policycore.translation.queries import QueryTranslator


def tried_on_duckdb(seed, count):
    connection, tried = connect_duckdb(), Counter()

    def run(kind, body, texts):
        typed = select(kind, body).replace(":given", "CAST(:given AS ARRAY<STRING>)")
        sql = (
            QueryTranslator({}, lambda _: nullcontext())
            .query(parse("query", typed, verbatim=True))
            .sql
        )
        return [result for (result,) in connection.execute(sql, {"given": texts}).fetchall()]

    for number, (kind, body) in enumerate(masks(seed, count)):
        try:
            tried[check(kind, body, run, number)] += 1
        except UnreadableBody:
            tried["not for DuckDB"] += 1
    return tried


def test_what_is_said_of_a_mask_holds_when_it_runs():
    tried = tried_on_duckdb(seed=1, count=400)
    assert min(tried["masked"], tried["witness"]) > 50, tried
