"""Times the public `engine.check` beside Cedar, pycasbin and pyDatalog, and verifies every answer.

python benchmarks/checks.py [SIZE ...] [--chart FILE]      sizes: 1k, 100k, 1m
"""

import argparse
import gc
import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import peers
from estate import SHAPES, generate
from report import duration, print_table, seconds, verify

import policycore
from policycore.engine.backend import Backend

BATCH = 10_000  # distinct requests in one timed pass
ROUNDS = 5  # passes; ours and Cedar's take turns, and the median counts


def time_pass(engine, batch):
    start = time.perf_counter()
    decisions = [engine.check(user, "SELECT", table, workspace=w) for (user, table, w), _ in batch]
    elapsed = time.perf_counter() - start
    verify([each.allowed for each in decisions] == [answer for _, answer in batch], "policycore")
    return elapsed / len(batch)


def time_peer(check, batch):
    start = time.perf_counter()
    answers = [check(user, table, workspace) for (user, table, workspace), _ in batch]
    elapsed = time.perf_counter() - start
    verify(list(map(bool, answers)) == [answer for _, answer in batch], "a peer")
    return elapsed / len(batch)


def time_batches(engine, cedar_many, batch):
    by_workspace = {}
    for (user, table, workspace), answer in batch:
        by_workspace.setdefault(workspace, {})[user, "SELECT", table] = answer
    ours = 0
    for workspace, asked in by_workspace.items():
        start = time.perf_counter()
        decisions = engine.check_many(asked, workspace=workspace)
        ours += time.perf_counter() - start
        verify([each.allowed for each in decisions] == list(asked.values()), "check_many")
    requests, start = [request for request, _ in batch], time.perf_counter()
    answers = cedar_many(requests)
    theirs = time.perf_counter() - start
    verify(answers == [answer for _, answer in batch], "Cedar's batch call")
    return ours / len(batch), theirs / len(batch)


def percentiles(check, batch):
    times, clock = [], time.perf_counter
    for request, _ in batch:
        start = clock()
        check(*request)
        times.append(clock() - start)
    times.sort()
    return f"{duration(times[len(times) // 2])} / {duration(times[len(times) * 99 // 100])}"


def writes(estate, rng):
    """Endless grants, revokes and membership changes, each undone by the next."""
    while True:
        group, user = rng.choice(estate.groups), rng.choice(estate.users)
        table = rng.choice(estate.tables)
        if group not in estate.identities(user):
            yield f"GRANT APPLY TAG ON TABLE {table} TO {group}", (user, table)
            yield f"REVOKE APPLY TAG ON TABLE {table} FROM {group}", (user, table)
            yield f"ALTER GROUP {group} ADD USER `{user}`", (user, table)
            yield f"ALTER GROUP {group} DROP USER `{user}`", (user, table)


def time_write(engine, estate):
    changes = writes(estate, random.Random(3))

    def write_and_check(statement, user, table):
        engine.execute(statement)
        return engine.check(user, "SELECT", table, workspace="ws0").allowed

    times = []
    for number in range(2000):
        statement, asked = next(changes)
        start = time.perf_counter()
        allowed = write_and_check(statement, *asked)
        times.append(time.perf_counter() - start)
        verify(number % 4 == 2 or allowed == estate.can_read(*asked, "ws0"), "after a write")
    return median(times)


def zipf_share(engine, estate, pool):
    """The speed of skewed reads with a write after each 1,000, as a share of that with none."""
    rng = random.Random(4)
    weights = [1 / rank for rank in range(1, len(pool) + 1)]
    changes, times = writes(estate, rng), {}
    for with_writes in (False, False, True):  # the first pass fills the cache
        times[with_writes] = 0
        for _ in range(100):
            times[with_writes] += time_pass(engine, rng.choices(pool, weights, k=1000)) * 1000
            if with_writes:
                # A pair, so that the known answers stay right; its cost counts as one write.
                pair = next(changes)[0], next(changes)[0]
                times[True] += seconds(lambda pair=pair: engine.execute(";".join(pair)))
    return times[False] / times[True]


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timed_load(load):
    start = time.perf_counter()
    return load(), time.perf_counter() - start


def measure(size):
    """A column of the table. The estate has its tag policies, which Cedar does not evaluate."""
    estate = generate(SHAPES[size], seed=1)
    sql = "\n".join(estate.statements(masks=True))
    uncached, elapsed = timed_load(lambda: policycore.loads(sql, cache_size=0))
    rate = f"{(sql.count(chr(10)) + 1) / elapsed:,.0f} statements/s"
    column = {
        "Load from SQL": f"{duration(elapsed)} ({rate})",
        "Peak memory, with the generated input": f"{peak_megabytes():,.0f} MB",
    }
    # This saves a second load. Only this engine writes, at the end.
    cached = policycore.Engine(Backend(uncached._backend.estate))
    requests = list(estate.requests(BATCH * (3 * ROUNDS + 3), seed=2).items())
    batches = (requests[n : n + BATCH] for n in range(0, len(requests), BATCH))
    before = peak_megabytes()
    (cedar, cedar_many), elapsed = timed_load(lambda: peers.cedar_calls(estate))
    added = peak_megabytes() - before
    column["Cedar's load, and what it adds to the peak"] = f"{duration(elapsed)}, {added:,.0f} MB"
    gc.collect()  # so that no pass pays for the garbage of the peer's load
    first = next(batches)
    cold = time_pass(uncached, first)
    time_pass(cached, first)
    rounds = []
    for _ in range(ROUNDS):
        batch, misses = next(batches), next(batches)
        ours = time_pass(uncached, batch), time_pass(cached, misses), time_pass(cached, misses)
        rounds.append(
            (time_peer(cedar, batch), *ours, *time_batches(uncached, cedar_many, next(batches)))
        )
    theirs, warm, miss, hit, many, their_many = map(median, zip(*rounds, strict=True))

    def versus(ours, other=theirs):
        return f"{duration(ours)} (**{other / ours:.1f}x**)"

    def check(user, table, workspace):
        return uncached.check(user, "SELECT", table, workspace=workspace)

    batch = next(batches)
    bars = {"policycore, cache hit": hit, "policycore, uncached": warm, "Cedar": theirs}
    if size != "1m":  # pycasbin and pyDatalog take too long to load it
        bars["pycasbin"] = time_peer(peers.casbin(estate), batch[:2000])
        bars["pyDatalog"] = time_peer(peers.pydatalog(estate), batch[:200])
    return bars, {
        "Cedar": duration(theirs),
        "Uncached, distinct requests (target 10x)": versus(warm),
        "Uncached, the first 10,000 after a load": versus(cold),
        "Cache hit (target 40x)": versus(hit),
        "Default settings, every request a miss (target 6x)": versus(miss),
        "`check_many`, against Cedar's batch call (target 12x)": versus(many, their_many),
        "Uncached, p50 / p99": percentiles(check, batch),
        "Cedar, p50 / p99": percentiles(cedar, batch),
        "pycasbin": duration(bars["pycasbin"]) if "pycasbin" in bars else "",
        "pyDatalog": duration(bars["pyDatalog"]) if "pyDatalog" in bars else "",
        "Joins done ahead by hand, for this one question": versus(
            time_peer(peers.limit(estate), batch)
        ),
        "Zipf reads, 1 write in 1,000 (target 50%)": f"{zipf_share(cached, estate, requests):.0%}",
        "One write and the next check (target 100 µs)": duration(time_write(cached, estate)),
        "`fork` (target 1 ms)": duration(seconds(cached.fork, 21)),
        **column,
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
    parser.add_argument("sizes", nargs="*", default=["1k", "100k"], metavar="SIZE")
    parser.add_argument("--chart", help="also draw the results into this SVG file")
    arguments = parser.parse_args()
    results = {}
    for size in arguments.sizes:  # a process each, so that one size leaves nothing to the next
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[size] = pool.submit(measure, size).result()
    columns = [column for _, column in results.values()]
    titles = ["One read check", *(f"{size} tables" for size in results)]
    print_table(titles, ([row, *(column[row] for column in columns)] for row in columns[0]))
    if arguments.chart:
        draw({size: bars for size, (bars, _) in results.items()}, arguments.chart)


if __name__ == "__main__":
    main()
