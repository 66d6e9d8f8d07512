"""Times each way to ask a check beside Cedar, on fresh seeds, and verifies every answer.

python benchmarks/checks.py [SHAPE ...] [--seed N] [--chart FILE]

The shapes are those of estate.py: 1k, 100k, 1m, "deep groups" and so on.
"""

import argparse
import gc
import os
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median

import peers
import ways
from estate import ACTIONS, ODD_SHAPES, SHAPES, generate
from report import duration, print_table, seconds, verify

import policycore
from policycore.engine.backend import Backend
from policycore.engine.loading import listeners_for

BATCH = 10_000  # distinct requests in one timed pass
ROUNDS = 5  # passes; ours and Cedar's take turns, and the median counts


class Race:
    """Runs a way to ask against Cedar, on requests that its engine has not cached."""

    def __init__(self, estate, seed):
        self.estate, self.seed = estate, seed
        self.reads = list(estate.requests(BATCH * ROUNDS * 3, seed).items())
        self.cedar, self.cedar_many = peers.cedar_calls(estate)
        self._rng = random.Random(seed)

    def run(self, engine, way, requests=None, theirs=None):
        """Our time, and how many times Cedar's is greater."""
        requests = requests or self._rng.sample(self.reads, min(len(self.reads), BATCH * ROUNDS))
        theirs = theirs or partial(ways.peer, self.cedar)
        engine._backend.checker.cache.clear()
        size, rounds = len(requests) // ROUNDS, []
        for start in range(0, size * ROUNDS, size):
            cedars = theirs(self._rng.sample(self.reads, BATCH // 2))
            rounds.append((way(engine, requests[start : start + size]), cedars))
        ours, cedars = map(median, zip(*rounds, strict=True))
        return ours, cedars / ours

    def other_actions(self, engine):
        for action in ACTIONS[1:]:
            requests = list(self.estate.requests(BATCH * ROUNDS, self.seed, action).items())
            yield action, self.run(engine, partial(ways.check, action=action), requests)


def hit(engine, batch):
    ways.check(engine, batch)
    before = engine.cache_info().hits
    elapsed = ways.check(engine, batch)
    verify(engine.cache_info().hits - before == len(batch), "a hit was a miss")
    return elapsed


def percentiles(check, batch):
    times, clock = [], time.perf_counter
    for request, _ in batch:
        start = clock()
        check(*request)
        times.append(clock() - start)
    times.sort()
    return f"{duration(times[len(times) // 2])} / {duration(times[len(times) * 99 // 100])}"


def time_write(engine, estate):
    changes, times = ways.writes(estate, random.Random(3)), []
    for number in range(2000):
        statement, (user, table) = next(changes)
        start = time.perf_counter()
        engine.execute(statement)
        allowed = engine.check(user, "SELECT", table, workspace="ws0").allowed
        times.append(time.perf_counter() - start)
        verify(number % 2 == 0 or allowed == estate.can_read(user, table, "ws0"), "after a write")
    return median(times)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def versus(result):
    return f"{duration(result[0])} (**{result[1]:.{1 if result[1] >= 1 else 2}f}x**)"


def measure(name, seed):
    """A column of the table. The estate has its tag policies, which Cedar does not evaluate."""
    estate = generate({**SHAPES, **ODD_SHAPES}[name], seed)
    sql = "\n".join(estate.statements(masks=True))
    start = time.perf_counter()
    uncached = policycore.loads(sql, cache_size=0, catalog="c0")
    loading, memory = time.perf_counter() - start, peak_megabytes()
    race = Race(estate, seed)
    gc.collect()  # so that no pass pays for the garbage of the peer's load
    batch = race.reads[:BATCH]
    cold, cedar = ways.check(uncached, batch), ways.peer(race.cedar, batch)
    results = {"`cache_size=0` (target 12x)": race.run(uncached, ways.check)}
    results["The same, the first 10,000 after a load"] = cold, cedar / cold
    # This saves a second load: it is what `loads` does with the facts, under default settings.
    engine = policycore.Engine(Backend(uncached._backend.estate))
    engine._backend.checker.plan_ahead()
    gc.collect()
    run = partial(race.run, engine)
    results["**Default settings, every request a miss** (target 10x)"] = miss = run(ways.check)
    again = race.reads[: BATCH * ROUNDS]
    run(ways.check, again)
    results["The same, where each table and view was asked about before"] = run(ways.check, again)
    results["A cache hit (target 70x)"] = found = run(hit)
    others = dict(race.other_actions(engine))
    results |= {f"{each} (target 8x)": others.pop(each) for each in ("MODIFY", "DESCRIBE")}
    results[f"The slowest of {', '.join(others)} (target 8x)"] = min(
        others.values(), key=lambda result: result[1]
    )
    spellings = (str.upper, ways.backticked, ways.without_catalog)
    results["The slowest of upper case, backticks and short names (target 6x)"] = min(
        (run(partial(ways.spelled, spell=each)) for each in spellings), key=lambda each: each[1]
    )
    results["`groups=` (target 6x)"] = run(partial(ways.with_groups, estate=estate))
    results["`columns=` (target 10x)"] = run(ways.with_columns)
    results["`require` (target 4x)"] = run(ways.require)
    results["`require`, reading the message of each denial"] = run(
        partial(ways.require, reads_message=True), race.reads[: BATCH // 2]
    )
    results["`sees` (target 4x)"] = run(ways.sees)
    with tempfile.TemporaryDirectory() as folder:
        listeners = listeners_for({"audit": os.path.join(folder, "audit.jsonl")})
        audited = policycore.Engine(engine._backend, listeners)
        results["With an audit log (target 3x)"] = race.run(audited, ways.check)
    results["`check_many`, against Cedar's batch call (target 12x)"] = run(
        ways.check_many, theirs=partial(ways.peer_batch, race.cedar_many)
    )

    def check(user, table, workspace):
        return engine.check(user, "SELECT", table, workspace=workspace)

    bars = {"policycore, a hit": found[0], "policycore, a miss": miss[0]}
    bars["Cedar"] = miss[0] * miss[1]
    if name in ("1k", "100k"):  # pycasbin and pyDatalog take too long to load the largest
        bars["pycasbin"] = ways.peer(peers.casbin(estate), batch[:2000])
        bars["pyDatalog"] = ways.peer(peers.pydatalog(estate), batch[:200])
    engine._backend.checker.cache.clear()
    return bars, {
        "Cedar": duration(bars["Cedar"]),
        **{title: versus(result) for title, result in results.items()},
        "A miss, p50 / p99": percentiles(check, batch),
        "Cedar, p50 / p99": percentiles(race.cedar, batch),
        "Skewed reads with 1 write in 1,000, against none (target 80%)": (
            f"{ways.skewed_share(engine, estate, race.reads):.0%}"
        ),
        "One write and the next check": duration(time_write(engine, estate)),
        "`fork`": duration(seconds(engine.fork, 21)),
        "Load from SQL": duration(loading),
        "Peak memory of the load, with the generated input": f"{memory:,.0f} MB",
    }


def draw(bars_by_size, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "policycore"}
    figure, axes = plt.subplots(1, len(bars_by_size), figsize=(10, 2.6), sharey=True, squeeze=False)
    for axis, (size, bars) in zip(axes[0], bars_by_size.items(), strict=True):
        colours = ["#1b7f5c" if name.startswith("policycore") else "#9aa0a6" for name in bars]
        drawn = axis.barh(list(bars), [each * 1e6 for each in bars.values()], color=colours)
        axis.bar_label(drawn, list(map(duration, bars.values())), padding=3)
        axis.set(xscale="log", xlim=(0.1, 2e5), title=f"{size} tables", xlabel="µs a check")
        axis.spines[["top", "right"]].set_visible(False)
    axes[0][0].invert_yaxis()
    figure.savefig(path, bbox_inches="tight", metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["1k", "100k"], metavar="SHAPE")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--chart", help="also draw the results into this SVG file")
    arguments = parser.parse_args()
    results = {}
    for name in arguments.shapes:  # a process each, so that one leaves nothing to the next
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[name] = pool.submit(measure, name, arguments.seed).result()
    columns = [column for _, column in results.values()]
    titles = [f"{name} tables" if name in SHAPES else name.capitalize() for name in results]
    rows = ([row, *(column[row] for column in columns)] for row in columns[0])
    print_table([f"One check (seed {arguments.seed})", *titles], rows)
    if arguments.chart:
        draw({size: bars for size, (bars, _) in results.items()}, arguments.chart)


if __name__ == "__main__":
    main()
