"""`policycore sql` with no query: a script on standard input, or the shell."""

import io
import os
import pty
import select
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import policycore
from policycore import limits
from policycore.cli.main import _parse
from policycore.cli.sql.completion import NameCompleter
from policycore.cli.sql.script import is_finished
from policycore.cli.sql.sql_session import SqlSession

ESTATE = """
    CREATE USER bo; CREATE SCHEMA c.secret; CREATE CATALOG hidden; CREATE SCHEMA hidden.s;
    CREATE TABLE c.s.t (n INT, `net pay` INT); CREATE TABLE c.s.loose;
    CREATE TABLE hidden.s.t (nuclear_code INT);
"""


@pytest.fixture(autouse=True)
def tables(project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project.root / "state"))
    project.declare(ESTATE)
    project.write("c.s.t.csv", "n,net pay\n1,10\n")
    project.write("c.s.loose.csv", "found\nx\n")


@pytest.fixture
def piped(project, monkeypatch):
    def run(data, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return project.run(*arguments)

    return run


SCRIPT = "-- a ; comment\nUSE c.s;\nSELECT ';' AS `a;b`\n/* ; */ FROM t;;\nSELECT n FROM t -- end"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_script_runs_in_order(piped, encoding, newline):
    data = SCRIPT.replace("\n", newline).encode(encoding)
    assert piped(data, "--csv") == (0, "a;b\n;\nn\n1\n", "")


@pytest.mark.parametrize(
    ("statement", "status", "said"),
    [
        ("TABLE hidden.s.t", 1, "<stdin>:3: PERMISSION_DENIED"),
        ("SELECT 1 +", 2, "<stdin>:3: The statement is refused"),
        ("SELECT raise_error('x')", 2, "<stdin>:3: "),
        ("SELECT 'open", 2, "<stdin>:3: this ' is never closed"),
    ],
)
def test_a_script_stops_at_the_first_failure(piped, statement, status, said):
    found, out, err = piped(f"SELECT 1 AS n;\n\n{statement};\nSELECT 2 AS n".encode(), "--csv")
    assert (found, out) == (status, "n\n1\n")
    assert said in err


def test_no_script_and_an_endless_one_are_errors(piped, monkeypatch):
    assert "give a statement" in piped(b"\n")[2]
    monkeypatch.setattr(limits, "SCRIPT_BYTES", 10)
    assert "standard input may hold" in piped(b"SELECT 1; SELECT 2")[2]


def test_a_script_can_be_shown(piped):
    status, out, _ = piped(b"USE c.s; TABLE t; TABLE t", "--show", "spark")
    assert (status, out.count("`c`.`s`.`t`"), out.count(";\n")) == (0, 2, 2)


@pytest.mark.parametrize("text", ["SELECT 1;", "SELECT 1; -- done", "", "SELECT ';';\n"])
def test_a_semicolon_finishes_a_statement(text):
    assert is_finished(text)
    assert not any(is_finished(f"{text}\n{more}") for more in ("SELECT 1", "SELECT ';", "/* ;"))


@pytest.fixture
def session(project):
    arguments = _parse(["sql", "-f", str(project.sources), "--data", str(project.data), "--as=ana"])
    arguments.answer = policycore.cli.answers.Answer()
    yield (opened := SqlSession(policycore.load(project.sources), arguments))
    opened.close()


def test_a_table_is_loaded_when_first_needed_and_once(project, session, capsys):
    project.write("c.s.loose.csv", b"\0 this is never read")
    session.form = "csv"
    session.run("SELECT n FROM c.s.t")
    (project.data / "c.s.t.csv").unlink()
    session.run("SELECT n + 1 AS n FROM c.s.t")
    assert capsys.readouterr().out == "n\n1\nn\n2\n"


def completions(session, text):
    """The cursor is at the `|`."""
    document = Document(text.replace("|", ""), text.index("|"))
    return [each.text for each in NameCompleter(session, ["\\as"]).get_completions(document, None)]


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("sele|", ["select"]),
        ("SELECT 1 FROM sh|", []),
        ("\\|", ["\\as"]),
        ("TABLE C.S.|", ["loose", "t"]),
        ("SELECT ne| FROM c.s.t", ["`net pay`"]),
        ("SELECT x.| FROM c.s.t AS x", ["n", "`net pay`"]),
        ("SELECT fou| FROM c.s.loose", ["found"]),
        ("TABLE hid|", []),
        ("TABLE hidden.|", []),
        ("TABLE hidden.s.|", []),
        ("SELECT nuc| FROM hidden.s.t", []),
        ("SELECT hidden.s.t.|", []),
        ("SELECT a.b.c.d.e.|", []),
    ],
)
def test_only_visible_names_are_completed(session, text, offered):
    assert completions(session, text) == offered


def test_completion_follows_the_namespace_and_the_principal(session):
    session.run("USE c.s")
    assert completions(session, "TABLE loo|") == ["loose"]
    assert completions(session, "SELECT `net | FROM t") == ["`net pay`"]
    session.switch("bo")
    assert completions(session, "TABLE loo|") == completions(session, "SELECT ne| FROM t") == []


@pytest.fixture
def typed(project, monkeypatch):
    def run(*lines):
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
        with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
            keys.send_text("".join(f"{line}\r" for line in lines) + "\x04")
            status, out, err = project.run()
        assert status == 0
        return out.partition("\n")[2], err

    return run


def test_errors_do_not_end_the_shell(typed):
    out, err = typed(
        *("\\format csv", "SELECT 1 +;", "\\what", "\\as nobody", "\\format xml", "SELECT \x03"),
        *("\\as bo", "TABLE c.s.t;", "\\as ana", "SELECT n,", "'a;", "b' AS s FROM c.s.t;"),
        *("quit", "SELECT 2;"),
    )
    assert out == 'n,s\n1,"a;\nb"\n'
    said = ["refused", "no command \\what", "nobody", "table, csv, json", "PERMISSION_DENIED"]
    assert [each in line for each, line in zip(said, err.splitlines(), strict=True)] == [True] * 5


def test_the_workspace_can_be_changed(project, typed):
    project.declare(
        f"{ESTATE} CREATE WORKSPACE w; ALTER CATALOG c SET ISOLATION ON;"
        " BIND CATALOG c TO WORKSPACE w"
    )
    query = "SELECT n FROM c.s.t;"
    out, err = typed("\\workspace w", query, "\\workspace", query, "help")
    assert out.startswith("N\n1\nEnd a statement")
    assert err.count("PERMISSION_DENIED") == 1


def test_a_long_table_is_cut_and_says_so(project, typed):
    project.write("c.s.loose.csv", "found\n" + "x\n" * 1001)
    out, _ = typed("TABLE c.s.loose;", "\\format csv", "TABLE c.s.loose;")
    table, note, whole = out.partition("(the first 1,000 rows")
    assert (table.count("x\n"), bool(note), whole.count("x\n")) == (1000, True, 1001)


def test_history_is_kept_in_a_private_file(project, typed):
    typed("SELECT 41 + 1;")
    history = project.root / "state/policycore/sql_history"
    assert "SELECT 41 + 1;" in history.read_text()
    assert stat.S_IMODE(history.stat().st_mode) == 0o600


def test_ctrl_c_cancels_a_query_on_a_real_terminal(project):
    project.write("c.s.loose.csv", "n\n" + "\n".join(map(str, range(10_000))))
    terminal, other_end = pty.openpty()
    sources = ["-f", project.sources, "--data", project.data]
    shell = subprocess.Popen(
        [sys.executable, "-m", "policycore", "sql", *sources, "--as", "ana"],
        **dict.fromkeys(("stdin", "stdout", "stderr"), other_end),
        env=os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
        cwd=Path(policycore.__file__).parents[1],
        preexec_fn=lambda: os.login_tty(0),
    )

    def answer(keys, awaited):
        os.write(terminal, keys.encode())
        seen = b""
        while awaited.encode() not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)

    try:
        answer("", "ana>")
        endless = "SELECT sum(a.n + b.n + d.n) FROM c.s.loose a, c.s.loose b, c.s.loose d;"
        answer(f"SELECT count(*) + 1 FROM c.s.loose; {endless}\r", "10001")
        select.select(
            [], [], [], 0.5
        )  # lets the query start; the outcome is the same if it has not
        answer("\x03", "Cancelled")
        answer("SELECT count(*) + 2 FROM c.s.loose;\r", "10002")
        os.write(terminal, b"quit\r")
        assert shell.wait(60) == 0
    finally:
        shell.kill()
        os.close(terminal)
        os.close(other_end)
