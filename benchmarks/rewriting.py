"""What enforcing a query costs: rewriting it, finding it in the cache, and running the result.

python benchmarks/rewriting.py
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import sqlglot
from estate import SHAPES, generate
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

import policycore

sys.path.append(str(Path(__file__).parents[1] / "tests" / "enforce"))

import tpch
from enforced_estate import comparable

ORDERS = 150_000  # and 600,000 line items, as at TPC-H's scale 0.1
ROUNDS = 7

Row = tuple[str, str, str]


def fastest(*runs: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """The least processor time of each. They take turns, so that noise falls on all alike."""
    best = [float("inf")] * len(runs)
    for _ in range(rounds):
        for index, run in enumerate(runs):
            started = time.process_time()
            run()
            best[index] = min(best[index], time.process_time() - started)
    return best


def first_rewrites(engine: policycore.Engine) -> list[Row]:
    layouts = {
        name: dict(column.split() for column in layout.split(", "))
        for name, layout in tpch.LAYOUTS.items()
    }
    schema, numbers = MappingSchema({"tpch": {"main": layouts}}, dialect="databricks"), count()

    def ours(sql: str) -> None:
        engine.rewrite("analyst", f"{sql} -- {next(numbers)}")  # so that no cache has it

    def for_a_newcomer(sql: str) -> None:
        engine.rewrite("analyst", sql, groups=[f"team{next(numbers)}"])

    def theirs(sql: str) -> None:
        tree = sqlglot.parse_one(sql, "databricks")
        qualify(tree, dialect="databricks", catalog="tpch", db="main", schema=schema).sql("duckdb")

    times = [
        fastest(*(partial(each, sql) for each in (ours, for_a_newcomer, theirs)))
        for sql in tpch.QUERIES.values()
    ]
    mean = sum(each[0] for each in times) / len(times)
    against = "First rewrite, against sqlglot's parse, qualify and generate"
    newcomer = "The same, for a principal not seen before"
    return [
        ("First rewrite of a TPC-H query, mean", f"{mean * 1e3:.1f} ms", ""),
        *ratios(against, [each[::2] for each in times], "1.5x"),
        *ratios(newcomer, [each[1:] for each in times], "1.5x"),
    ]


def runs(engine: policycore.Engine) -> list[Row]:
    connection = tpch.generate(ORDERS)
    tpch.protect_by_hand(connection, "VIEW")

    def rows(sql: str) -> object:
        return connection.execute(sql).fetchall()

    times = []
    for number, sql in tpch.QUERIES.items():
        pair = engine.rewrite("analyst", sql).sql, sqlglot.transpile(sql, "databricks", "duckdb")[0]
        found, expected = (comparable(rows(each)) for each in pair)
        assert found == expected, f"query {number} gives other rows"
        times.append(fastest(*(partial(rows, each) for each in pair)))
    return ratios("On one thread of DuckDB, against protections written by hand", times, "1.1x")


def ratios(measure: str, times: list[list[float]], target: str) -> list[Row]:
    total = sum(ours for ours, _ in times) / sum(theirs for _, theirs in times)
    worst, number = max((ours / theirs, n) for n, (ours, theirs) in enumerate(times, start=1))
    return [
        (f"{measure}: all 22", f"{total:.2f}x", target),
        (f"{measure}: the worst", f"{worst:.2f}x (Q{number})", target),
    ]


def in_a_large_estate() -> list[Row]:
    estate = generate(SHAPES["100k"], seed=1)
    engine = policycore.loads("\n".join(estate.statements(masks=True)))
    asked = [
        (user, f"SELECT * FROM {table} LIMIT 10", workspace, allowed)
        for (user, table, workspace), allowed in estate.requests(2000, seed=1).items()
    ]
    for user, sql, workspace, allowed in asked[:200]:
        assert engine.explain_query(user, sql, workspace=workspace).allowed == allowed
    asked = [each for each in asked if each[-1]]

    def rewrite_all() -> None:
        for user, sql, workspace, _ in asked:
            engine.rewrite(user, sql, workspace=workspace)

    (first,), (repeated,) = fastest(rewrite_all, rounds=1), fastest(rewrite_all)
    return [
        ("First rewrite of one table, among 100,000", f"{first / len(asked) * 1e6:.0f} µs", ""),
        ("Repeated query, from the cache", f"{repeated / len(asked) * 1e6:.1f} µs", "20 µs"),
    ]


def main() -> None:
    engine = policycore.loads(tpch.ESTATE, catalog="tpch", schema="main")
    print("| Measure | Result | Target |\n|---|---|---|")
    for part in (partial(first_rewrites, engine), partial(runs, engine), in_a_large_estate):
        for row in part():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
