"""How fast a command is on sources that it has loaded before, against a snapshot of them.

python benchmarks/second_run.py [NAME ...]      of 1k, 100k, 100k-files, terraform and dbt
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import dbt_projects
import terraform_roots
from estate import SHAPES, generate
from report import command_seconds, duration, print_table, verify

REPEATS = 3
READ = "u1@example.com", "SELECT", "c1.s1.t1"


def write_sql(folder: Path, size: str, files: int = 1) -> None:
    statements = list(generate(SHAPES[size], seed=1).statements(masks=True))
    for number in range(files):
        start, end = (len(statements) * each // files for each in (number, number + 1))
        (folder / f"{number}.sql").write_text("\n".join(statements[start:end]))


def write_terraform(folder: Path) -> None:
    for name, text in terraform_roots.written_out(2000 // terraform_roots.PER_TEAM):
        (folder / name).write_text(text)


SOURCES = {
    "1k": ("1,000 tables in SQL", lambda folder: write_sql(folder, "1k"), READ),
    "100k": ("100,000 tables in SQL", lambda folder: write_sql(folder, "100k"), READ),
    "100k-files": ("The same in 5,000 files", lambda folder: write_sql(folder, "100k", 5000), READ),
    "terraform": (
        "2,000 Terraform resources",
        write_terraform,
        ("team7@co.com", "USE SCHEMA", "prod.team7"),
    ),
    "dbt": (
        "2,000 dbt models",
        lambda folder: dbt_projects.write_project(folder, 2000),
        ("team1", "SELECT", "prod.area1.mart30"),
    ),
}


def rows_for(name: str, scratch: Path) -> list[tuple[str, ...]]:
    title, write, question = SOURCES[name]
    sources, snapshot = scratch / name, scratch / f"{name}.snapshot"
    sources.mkdir()
    write(sources)
    command_seconds("snapshot", "-f", sources, snapshot, "--no-cache")
    uncached, _ = command_seconds("check", *question, "-f", sources, "--no-cache")
    first, _ = command_seconds("check", *question, "-f", sources)
    loads = [duration(uncached), duration(first)]
    rows = []
    commands = ("check", *question), ("explain", *question), ("who-can", *question[1:]), ("lint",)
    for command in commands:
        # In turns, so that a busy moment of the machine falls on both.
        runs = [command_seconds(*command, "-f", each) for each in (sources, snapshot) * REPEATS]
        verify(len({answer for _, answer in runs}) == 1, f"{command[0]} on {title}")
        second, start = (min(seconds for seconds, _ in runs[side::2]) for side in (0, 1))
        times = duration(second), duration(start), f"{second / start:.2f}"
        rows.append((title, f"`{command[0]}`", *loads, *times))
        title, loads = "", ["", ""]
    return rows


def main(names: list[str]) -> None:
    del os.environ["POLICYCORE_NO_CACHE"]
    with TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = os.path.join(scratch, "cache")
        titles = "Without the cache", "First run", "Second run", "From a snapshot", "Ratio"
        print_table(
            ("Sources (CPU time, with the start)", "Command", *titles),
            (row for name in names for row in rows_for(name, Path(scratch))),
        )
    print("The ratio is of the second run to the snapshot. Its target is 1.5, at 100,000 tables.")


if __name__ == "__main__":
    main(sys.argv[1:] or list(SOURCES))
