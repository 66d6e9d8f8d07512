"""`policycore apply`, and `--metastore`."""

import io
import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa

from policycore.cli.main import main
from policycore.engine.shared.opening import holds_metastore

EXAMPLE = Path(__file__).parents[2] / "examples" / "acme"
READ = ["ana@acme.com", "SELECT", "prod.sales.orders", "-w", "bi"]
APPLY = ["apply", "-f", "governance"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))

    def run(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def at_terminal(monkeypatch):
    def answering(answer):
        monkeypatch.setattr("sys.stdin.isatty", lambda: True)
        monkeypatch.setattr("builtins.input", answer)

    return answering


def revoke():
    Path("governance/9.sql").write_text("REVOKE SELECT ON SCHEMA prod.sales FROM analysts")


def test_a_revoke_in_the_sources_reaches_the_metastore(run, url):
    assert run(*APPLY, url, "--yes")[1].endswith("Applied as revision 1.\n")
    assert run(*APPLY, url) == (0, "The metastore equals the sources.\n")
    revoke()
    for command in (
        [*APPLY, url, "--dry-run", "--yes"],
        ["diff", "--metastore", url, "governance"],
    ):
        status, said = run(*command)
        assert status == 0 and "lose SELECT" in said
    assert run("check", "--metastore", url, *READ)[0] == 0
    status, said = run(*APPLY, url, "--yes", "--json", "--audit", "audit.jsonl")
    report = json.loads(said)
    assert (status, report["applied"], report["revision"]) == (0, True, 2)
    assert [each["direction"] for each in report["changes"]] == ["loss"]
    records = map(json.loads, Path("audit.jsonl").read_text().splitlines())
    assert [each["action_name"] for each in records] == ["plan", "apply"]
    assert run("check", "--metastore", url, *READ)[0] == 1


def test_nothing_is_made_without_a_yes(run, url, at_terminal):
    assert run(*APPLY, url, "--dry-run", "--audit", "audit.jsonl")[0] == 0
    status, said = run(*APPLY, url)
    assert status == 2 and "--yes" in said and "gain" in said
    assert run("check", "--metastore", url, *READ)[0] == 2
    at_terminal(lambda: "")
    assert run(*APPLY, url)[0] == 1
    assert not holds_metastore(url) and not [*Path().glob("metastore*"), *Path().glob("audit*")]
    at_terminal(lambda: " Y ")
    assert run(*APPLY, url)[0] == 0 and holds_metastore(url)


@pytest.mark.parametrize("exists", [False, True])
def test_a_change_while_it_asks_stops_it(run, url, connect, at_terminal, exists):
    if exists:
        connect(url)
    at_terminal(lambda: connect(url).execute("CREATE USER zed") or "y")
    status, said = run(*APPLY, url)
    assert status == 2 and "changed after the diff" in said and connect(url).revision == 1


@pytest.mark.parametrize(
    ("sql", "more", "cause"),
    [
        ("NONSENSE", [], "9.sql:1:1: syntax"),
        ("NONSENSE", ["--keep-going"], "does not pass over"),
        ("CREATE SCHEMA prod.x_${env}", [], "--var env=VALUE"),
    ],
)
def test_sources_that_leave_something_open_make_nothing(run, sql, more, cause):
    Path("governance/9.sql").write_text(sql)
    status, said = run(*APPLY, "m.db", "--yes", *more)
    assert status == 2 and cause in said and not Path("m.db").exists()


def test_the_sources_are_not_guessed(run):
    Path("pyproject.toml").write_text("")
    status, said = run("apply", "m.db", "--yes")
    assert status == 2 and "-f" in said


def test_a_metastore_answers_as_its_sources_do(run):
    run(*APPLY, "m.db", "--yes")
    for command in (
        ["explain", *READ],
        ["who-can", *READ[1:]],
        ["what-can", *READ[:2]],
        ["lint"],
        ["test", "tests"],
        ["query", "member('hr', Group)"],
        ["lineage", "prod.sales.orders"],
        ["sql", "--as", "ana@acme.com", "-w", "bi", "--show", "spark", "FROM prod.sales.customers"],
        ["import"],
        ["snapshot", "estate.snapshot"],
    ):
        answer = run(*command, "--metastore", "m.db")
        assert answer[0] == 0 and answer == run(*command, "-f", "governance")
    assert run("lint", "--metastore", "m.db", "-f", "governance")[0] == 2


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/missing",
        "postgresql://me@127.0.0.1:{port}/missing?password=hunter2",
        "postgresql://me:a@hunter2@127.0.0.1:{port}/missing",
        "postgresql://me:a@hunter2?b@127.0.0.1:{port}/missing",
        "postgresql:/me:hunter2@127.0.0.1:{port}/missing",
        "postgresql://me:hunter2/missing",
        "mysql://me:hunter2@127.0.0.1:{port}/missing",
        "host=127.0.0.1 port={port} password=hunter2",
    ],
)
def test_a_password_is_never_printed(run, postgres, address):
    address = address.format(port=sa.make_url(postgres).port)
    commands = [[*APPLY, address, "--yes"], [*APPLY, address, "--json"], ["lint", address]]
    commands += [["lint", "--metastore", address], [*APPLY, "m.db", address], [address]]
    commands += [["lint", "-f", address]] * address.startswith("postgres")
    for command in commands:
        status, said = run(*command)
        assert status == 2 and "hunter2" not in said
    assert not list(Path().glob("*hunter2*"))


def test_a_password_that_works_is_not_printed_either(run, postgres, durability):
    url = durability.new_schema(postgres)
    status, said = run(*APPLY, url, "--yes", "--verbose")
    assert status == 0 and sa.make_url(url).password not in said
