"""`policycore serve` beside `opa run --server`, under load, and page by page.

python benchmarks/serving.py [--seed N] [--seconds S]

It needs `wrk` and `opa` on the PATH. Debian has the first, and conda-forge the second.
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median

import httpx
import peers
import psutil
from estate import SHAPES, generate
from report import duration, print_table, seconds, verify

import policycore
from policycore.server import tokens

REQUESTS = 300_000  # distinct, and more than the decision cache holds
CONNECTIONS, MANY_CONNECTIONS, ROUNDS, BATCH = 16, 256, 3, 100
ONE, MANY, UC = "/access/v1/evaluation", "/access/v1/evaluations", "/api/2.1/unity-catalog"
ADMIN = "admin@example.com"
FOR_THE_ADMIN = f"CREATE USER `{ADMIN}`; ALTER METASTORE OWNER TO `{ADMIN}`;"

# It sends the lines of a file in turn, and prints one line of JSON at the end.
LUA = """
local requests, at = {}, 0
function init(args)
  local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer " .. args[2]}
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, headers, body)
  end
  at = math.floor(#requests * tonumber(args[3]))
end
function request() at = at % #requests + 1 return requests[at] end
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"count": %d, "errors": %d, "p99": %d}', summary.requests,
    e.connect + e.read + e.write + e.status + e.timeout, latency:percentile(99)))
end
"""


def evaluation(user, table, workspace):
    return {
        "subject": {"type": "user", "id": user},
        "action": {"name": "SELECT"},
        "resource": {"type": "table", "id": table},
        "context": {"workspace": workspace, "applies_masks": True},
    }


def for_opa(user, table, workspace):
    return {"input": {"user": user, "table": table, "workspace": workspace}}


class Server:
    def __init__(self, folder, process, port, token):
        self.folder, self.process, self.token = folder, psutil.Process(process.pid), token
        self.url = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {token}"}
        self.client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=120)
        while process.poll() is None and not self._answers():
            time.sleep(0.2)

    def _answers(self):
        try:
            return self.client.get("/health").is_success
        except httpx.TransportError:
            return False

    def start_load(self, path, bodies, connections, length, start=0.0):
        (script := self.folder / "load.lua").write_text(LUA)
        line = ["wrk", "-t1", f"-c{connections}", f"-d{length}s", "--timeout=10s", "-s", script]
        line += [self.url + path, "--", bodies, self.token, str(start)]
        return subprocess.Popen(line, stdout=subprocess.PIPE, text=True)

    def load(self, path, bodies, connections, length, start):
        """Requests a second of the server's processor time, and the 99th percentile in seconds."""
        before = sum(self.process.cpu_times()[:2])
        result = outcome(self.start_load(path, bodies, connections, length, start))
        verify(not result["errors"], f"{result['errors']} errors from {path}")
        return result["count"] / (sum(self.process.cpu_times()[:2]) - before), result["p99"] / 1e6


def outcome(load):
    return json.loads(load.communicate()[0].splitlines()[-1])


@contextmanager
def started(folder, line, token="none", **environment):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = [str(each).replace("PORT", str(port)) for each in line]
    options = {"cwd": folder, "env": os.environ | environment, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(line, **options) as process:
        try:
            yield Server(folder, process, port, token)
        finally:
            process.terminate()


def ours(folder, *source):
    token = tokens.issue(folder / "tokens", ADMIN, timedelta(days=1), None, gateway=True)[1]
    line = [sys.executable, "-m", "policycore", "serve", *source, "--tokens", "tokens"]
    return started(folder, [*line, "--port", "PORT"], token)


def opa(folder, estate, cores):
    (folder / "read.rego").write_text(peers.REGO)
    (folder / "data.json").write_text(json.dumps(peers.opa_data(estate)))
    line = ["opa", "run", "--server", "--addr=127.0.0.1:PORT", "--skip-version-check"]
    line += ["--log-level=error", "--optimize-store-for-read-speed", "read.rego", "data.json"]
    return started(folder, line, GOMAXPROCS=str(cores), GOGC="400")


def write_lines(path, bodies):
    path.write_text("\n".join(json.dumps(each, separators=(",", ":")) for each in bodies))
    return path


def race(folder, estate, reads, length):
    asked = [evaluation(*each) for each in reads]
    singles = write_lines(folder / "singles", asked)
    batches = ({"evaluations": asked[n : n + BATCH]} for n in range(0, len(asked), BATCH))
    batches = write_lines(folder / "batches", batches)
    theirs = write_lines(folder / "theirs", (for_opa(*each) for each in reads))
    allow = "/v1/data/read/allow"
    with (
        ours(folder, "-f", "estate.snapshot") as on_files,
        ours(folder, "--metastore", "metastore.db") as on_metastore,
        opa(folder, estate, 1) as opa_on_one,
        opa(folder, estate, os.cpu_count()) as opa_on_all,
    ):
        for read, is_allowed in list(reads.items())[:500]:
            for each in (on_files, on_metastore):
                decision = each.client.post(ONE, json=evaluation(*read)).json()["decision"]
                verify(decision == is_allowed, f"ours, {read}")
            result = opa_on_one.client.post(allow, json=for_opa(*read)).json()["result"]
            verify(result == is_allowed, f"OPA, {read}")
        entrants = {
            "OPA, on one core": (opa_on_one, allow, theirs, 1),
            "OPA, on all cores": (opa_on_all, allow, theirs, 1),
            "**`serve -f`**": (on_files, ONE, singles, 1),
            "`serve --metastore`, on SQLite": (on_metastore, ONE, singles, 1),
            f"`serve -f`, in batches of {BATCH}": (on_files, MANY, batches, BATCH),
        }
        results = {name: [] for name in entrants}
        for number in range(ROUNDS):
            for name, (server, path, bodies, each) in entrants.items():
                rate, p99 = server.load(path, bodies, CONNECTIONS, length, number / ROUNDS)
                results[name].append((rate * each, p99))
                (folder / "policycore-audit.jsonl").write_bytes(b"")
    medians = {name: [*map(median, zip(*each, strict=True))] for name, each in results.items()}
    best = max(rate for name, (rate, _) in medians.items() if name.startswith("OPA"))
    print_table(
        (f"{CONNECTIONS} connections", "Decisions a CPU-second", "Against OPA (target 4x)", "p99"),
        ((n, f"{r:,.0f}", f"{r / best:.1f}x", duration(p99)) for n, (r, p99) in medians.items()),
    )


def soak(folder, estate, reads, length):
    """A write is followed at once by a check of its effect, while wrk holds its connections."""
    user, table, workspace = next(
        (user, table, workspace)
        for (user, table, workspace), is_allowed in reads.items()
        if not is_allowed and estate.can(user, "USE SCHEMA", table.rpartition(".")[0], workspace)
    )
    writes, stale, memory = 0, 0, []
    with ours(folder, "--metastore", "metastore.db") as server:
        load = server.start_load(ONE, folder / "singles", MANY_CONNECTIONS, length)
        while load.poll() is None:
            for change in ("add", "remove"):
                body = {"changes": [{"principal": user, change: ["SELECT"]}]}
                place = {"X-Databricks-Workspace-Id": workspace}
                path = f"{UC}/permissions/table/{table}"
                server.client.patch(path, json=body, headers=place).raise_for_status()
                reply = server.client.post(ONE, json=evaluation(user, table, workspace)).json()
                writes, stale = writes + 1, stale + (reply["decision"] != (change == "add"))
            memory.append(server.process.memory_info().rss >> 20)
        result = outcome(load)
    marks = " / ".join(f"{memory[(len(memory) - 1) * n // 4]:,}" for n in range(1, 5))
    counts = f"{result['count']:,} decisions and {writes:,} writes"
    rows = [
        ("Answered", counts),
        ("Errors", result["errors"]),
        ("Stale answers", stale),
        ("p99", duration(result["p99"] / 1e6)),
        ("Memory after each quarter, in MB", marks),
    ]
    print_table((f"{MANY_CONNECTIONS} connections for {length} s, during writes", "Result"), rows)


def pages(folder, estate, reads):
    user, table, workspace = next(read for read, is_allowed in reads.items() if is_allowed)
    where = dict(zip(("catalog_name", "schema_name"), table.split("."), strict=False))
    search = evaluation(user, table, workspace) | {"page": {"limit": 50}}
    with ours(folder, "-f", "estate.snapshot") as server:
        client = server.client
        client.headers["X-Databricks-Workspace-Id"] = workspace
        calls = {
            "50 tables of a schema": lambda: client.get(
                f"{UC}/tables", params=where | {"max_results": 50}
            ),
            "One table": lambda: client.get(f"{UC}/tables/{table}"),
            "50 tables that a user may read": lambda: client.post(
                "/access/v1/search/resource", json=search
            ),
            "50 users who may read a table": lambda: client.post(
                "/access/v1/search/subject", json=search
            ),
            "`explain`": lambda: client.post("/access/v1/explain", json=search),
        }
        return {n: seconds(lambda c=call: c().raise_for_status(), 21) for n, call in calls.items()}


def prepared(folder, shape, seed, requests):
    estate = generate(SHAPES[shape], seed)
    engine = policycore.loads("\n".join([*estate.statements(masks=True), FOR_THE_ADMIN]))
    engine.save(folder / "estate.snapshot")
    (folder / "metastore.db").unlink(missing_ok=True)
    policycore.connect(folder / "metastore.db", initial=engine).close()
    return estate, estate.requests(requests, seed)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--seconds", type=int, default=60, help="of the trial under writes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = pages(folder, *prepared(folder, "1k", arguments.seed, 100))
        estate, reads = prepared(folder, "100k", arguments.seed, REQUESTS)
        print(f"At 100k tables, with seed {arguments.seed}:\n")
        race(folder, estate, reads, max(2, arguments.seconds // 12))
        soak(folder, estate, reads, arguments.seconds)
        large = pages(folder, estate, reads)
    rows = ((name, duration(small[name]), duration(large[name])) for name in small)
    print_table(("One request, with its client", "1k tables", "100k tables"), rows)


if __name__ == "__main__":
    main()
