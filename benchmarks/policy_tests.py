"""Forks, invariants, escalation and coverage on the estate of 100,000 tables."""

import random
import statistics
import time
from pathlib import Path

from estate import SHAPES, generate

import policycore
from policycore.testing.coverage import Coverage
from policycore.testing.invariants import Invariant
from policycore.testing.runner import Suite


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def main():
    model = generate(SHAPES["100k"], seed=1)
    engine = policycore.loads("\n".join(model.statements(masks=True)))
    print("| Measure | Result | Target |\n|---|---|---|")
    forks = [timed(engine.fork)[0] for _ in range(200)]
    print(f"| `fork`, median | {statistics.median(forks) * 1e3:.2f} ms | about 1 ms |")

    catalog, exempt = min(model.bindings), model.groups[-1]
    tables = [each for each in model.tables if each.startswith(f"{catalog}.")]
    reader = next(who for who, what, on in model.grants if (what, on) == ("SELECT", catalog))
    place = f"IN WORKSPACE {model.bindings[catalog][0]}"
    only_reads = f"ONLY {reader} CAN SELECT ON TABLES IN {catalog}"
    only_sees = f"ONLY {exempt} SEES COLUMNS TAGGED 'pii' IN {catalog} CLEAR"
    all_read = f"EVERYBODY IN {reader} CAN SELECT ON TABLES IN {catalog} {place}"
    obtain = f"`account users` CANNOT OBTAIN SELECT ON TABLES IN {catalog}"
    with engine.estate() as estate:

        def suite_of(*claims):
            return Suite(Path("benchmark"), estate, "".join(f"ASSERT {each};" for each in claims))

        for measure, claim, holds, target in (
            ("ONLY ... CAN SELECT, failing", only_reads, False, "under 2 s"),
            ("ONLY ... SEES ... CLEAR", only_sees, True, "under 2 s"),
            ("EVERYBODY IN ... CAN SELECT", all_read, True, "under 2 s"),
            ("CANNOT OBTAIN, one principal", obtain, True, ""),
        ):
            seconds, (result,) = timed(lambda claim=claim: list(suite_of(claim).run_all()))
            assert holds != bool(result.failures), result.report()
            print(
                f"| {measure}, a catalog of {len(tables):,} tables | {seconds:.2f} s | {target} |"
            )

        sample = random.Random(1).sample(tables, 3)
        for table in sample:
            (claim,) = suite_of(f"NOBODY CAN SELECT ON {table}").set_up.statements
            found = {each.principal for each in Invariant(estate, claim).counterexamples()}
            workspace = model.bindings[catalog][0]
            right = {user for user in model.users if model.can_read(user, table, workspace)}
            assert found.intersection(model.users) == right

        suite = suite_of(only_sees, all_read)

        def cover():
            coverage = Coverage(estate)
            coverage.add(suite, suite.set_up)
            return coverage.total, {each.text for each in coverage.untested()}

        seconds, (total, untested) = timed(cover)
        assert f"redact_email on catalog {catalog}" not in untested
        assert f"SELECT on catalog {catalog} to {reader}" not in untested
        assert len(untested) > total * 0.99
        print(f"| `--coverage` of the two that hold, {total:,} items | {seconds:.1f} s | 5 s |")


if __name__ == "__main__":
    main()
