import asyncio
import resource
from pathlib import Path

import orjson
import pytest
from damage import damaged_bytes, damaged_json
from hypothesis import given
from hypothesis import strategies as st

import policycore
from policycore import AuditError, Engine, LoadError, PermissionDenied, RequestError, StorageError
from policycore.analysis.lint import audit as audit_lint
from policycore.cli.main import main
from policycore.persistence.audit import querying
from policycore.persistence.audit.reading import AuditLog
from policycore.persistence.ledger.ledger import Ledger
from policycore.persistence.redaction import redacted, storable

SQL = """
CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE GROUP analysts WITH USER ana;
CREATE TABLE c.s.t (id INT, email STRING); CREATE TABLE c.s.other (id INT);
CREATE VIEW c.s.v AS SELECT id FROM c.s.other; ALTER VIEW c.s.v OWNER TO cy;
CREATE FUNCTION c.s.redact(v STRING) RETURNS STRING RETURN '***';
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.redact;
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
GRANT SELECT ON c.s.t TO analysts; GRANT SELECT ON c.s.v TO analysts;
GRANT SELECT ON c.s.other TO cy; GRANT SELECT, MODIFY, MANAGE ON c.s.other TO bo;
"""
QUESTION = "ana", "SELECT", "c.s.v"
REVOKE = "REVOKE SELECT ON c.s.v FROM analysts"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "audit.jsonl"


@pytest.fixture(params=["loaded", "shared"])
def engine(request, log, tmp_path, connect):
    if request.param == "loaded":
        return policycore.loads(SQL, audit=log)
    return connect(tmp_path / "m.db", initial=policycore.loads(SQL), audit=log)


def records(log):
    return [orjson.loads(line) for line in log.read_bytes().splitlines()]


def summary(log):
    return [
        (r["action_name"], r["response"]["result"], int(r["request_params"]["revision"]))
        for r in records(log)
    ]


def test_with_no_sink_the_engine_is_the_plain_one():
    assert type(policycore.loads(SQL)) is type(policycore.loads(SQL, audit=print).fork()) is Engine


def test_every_decision_and_change_is_recorded_with_its_revision(engine, log):
    engine.check(*QUESTION)
    engine.require(*QUESTION)
    assert engine.cache_info().hits == 1
    engine.execute(REVOKE)
    engine.check_many([QUESTION, ("ana", "select", "C.S.T")])
    engine.explain(*QUESTION)
    assert engine.sees("ana", "c.s.t.email") == "masked"
    engine.who_can("SELECT", "c.s.t")
    assert summary(log) == [
        ("check", "allowed", 0),
        ("check", "allowed", 0),
        ("execute", "changed", 1),
        ("check", "denied", 1),
        ("check", "protected", 1),
        ("explain", "denied", 1),
        ("sees", "protected", 1),
        ("who_can", None, 1),
    ]
    change, masked = (records(log)[n]["request_params"] for n in (2, 4))
    assert change["removed"] == '[["granted","c.s.v","SELECT","analysts"]]'
    assert (masked["full_name_arg"], masked["masks"]) == ("c.s.t", '{"email":"c.s.redact"}')
    assert all(list(each) == list(querying.COLUMNS) for each in records(log))
    assert len({each["event_id"] for each in records(log)}) == 8


def test_queries_are_recorded_with_what_they_read(engine, log):
    for _ in range(2):
        engine.rewrite("ana", "SELECT id FROM c.s.v WHERE id = '4711'")
    with pytest.raises(PermissionDenied):
        engine.rewrite("ana", "SELECT id FROM c.s.other")
    engine.explain_query("ana", "SELECT id FROM c.s.other")
    found = [
        (r["action_name"], r["response"]["status_code"], r["request_params"].get("full_name_arg"))
        for r in records(log)
    ]
    assert found == [
        *[("rewrite", 200, "c.s.v"), ("rewrite", 200, None)] * 2,
        *[("rewrite", 403, "c.s.other"), ("rewrite", 403, None)],
        *[("explain_query", 403, "c.s.other"), ("explain_query", 403, None)],
    ]
    assert records(log)[1]["request_params"]["statements"].endswith("WHERE id = ?")


def test_a_denied_listing_is_recorded(engine, log):
    with pytest.raises(PermissionDenied):
        engine.lineage("c.s.other", principal="ana")
    assert summary(log) == [("lineage", "denied", 0)]
    assert records(log)[0]["user_identity"]["email"] == "ana"


@pytest.mark.parametrize("sql", ["SELECT reflect('hunter2')", "SELECT 'hunter2"])
def test_the_record_of_a_refused_query_holds_no_literal(engine, log, sql):
    with pytest.raises(PermissionDenied, match="hunter2"):
        engine.rewrite("ana", sql)
    assert summary(log) == [("rewrite", "denied", 0)]
    assert "hunter2" not in log.read_text()


def test_checked_and_refused_statements_are_recorded(engine, log):
    engine.execute("GRANT SELECT ON c.s.other TO ana", principal="bo")
    with pytest.raises(PermissionDenied):
        engine.execute(REVOKE, principal="bo")
    with pytest.raises(LoadError):
        engine.execute("GRANT 'hunter2' ON")
    results = [("allowed", 0), ("changed", 1), ("denied", 1), ("refused", 1)]
    assert [each[1:] for each in summary(log)] == results
    assert [r["user_identity"]["email"] for r in records(log)] == ["bo", "bo", "bo", None]
    assert b"hunter" not in log.read_bytes()


@pytest.mark.parametrize(
    ("sql", "kept"),
    [
        ("SET fs.key = a/b+c;\n USE  x /* note */", "SET fs.key = ?; USE x"),
        ("SELECT $$x$$, 12.50, 1e3, r'y', \"z\", t1.c2, `3`", "SELECT ?, ?, ?, ?, ?, t1.c2, `3`"),
        ("USE x; SELECT 'never closed", "USE x; ?"),
    ],
)
def test_statements_are_kept_without_literals(sql, kept):
    assert redacted(sql) == kept


def test_text_that_a_database_would_refuse_is_escaped():
    assert storable("é\0\ud800") == "é\\x00\\ud800"


def test_groups_and_odd_text_stay_text(engine, log):
    assert engine.check("bo", "SELECT", "c.s.v", groups=iter(["analysts"]))
    assert "c.s.v" in engine.what_can("bo", "SELECT", groups=iter(["analysts"]))
    engine.check('x"é', "SELECT", "c.s.t", workspace="a\n{}")
    vouched, listed, odd = records(log)
    assert (
        vouched["request_params"]["groups"] == listed["request_params"]["groups"] == '["analysts"]'
    )
    assert (odd["user_identity"]["email"], odd["workspace_id"]) == ('x"é', "a\n{}")


def test_without_its_record_there_is_no_answer_and_no_change(engine, log):
    log.unlink()
    log.mkdir()
    for call in (lambda: engine.check(*QUESTION), lambda: engine.execute(REVOKE)):
        with pytest.raises(AuditError, match=log.name):
            call()
    log.rmdir()
    assert engine.check(*QUESTION) and summary(log) == [("check", "allowed", 0)]


def test_a_sink_that_fails_is_not_passed_over(tmp_path):
    with pytest.raises(AuditError, match="async"):
        policycore.loads(SQL, audit=asyncio.Queue().put).check(*QUESTION)
    with pytest.raises(AuditError, match="ZeroDivisionError"):
        policycore.loads(SQL, audit=lambda record: 1 / 0).check(*QUESTION)
    with pytest.raises(AuditError, match="No such file"):
        policycore.loads(SQL, audit=tmp_path / "missing" / "log")


def test_a_failed_commit_is_recorded_under_the_same_request(tmp_path, log, connect, monkeypatch):
    engine = connect(tmp_path / "m.db", initial=policycore.loads(SQL), audit=log)
    monkeypatch.setattr(Ledger, "append", lambda *_: Path(tmp_path, "missing").stat())
    with pytest.raises(StorageError):
        engine.execute(REVOKE)
    assert [each[1] for each in summary(log)] == ["changed", "failed"]
    assert len({each["request_id"] for each in records(log)}) == 1


def test_processes_share_a_log_and_a_full_disk_spoils_no_other_record(log, durability):
    engine = policycore.loads(SQL, audit=log)

    def check_often(pipe):
        pipe.send(all(engine.check(*QUESTION) for _ in range(300)))

    def run_out_of_space(pipe):
        resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 100, -1))
        with pytest.raises(AuditError) as raised:
            engine.check(*QUESTION)
        pipe.send(str(raised.value))

    with durability.child(check_often) as (_, one), durability.child(check_often) as (_, two):
        assert one.recv() and two.recv()
    with durability.child(run_out_of_space) as (_, pipe):
        assert "disk may be full" in pipe.recv()
    engine.check(*QUESTION)
    read = AuditLog(log)
    assert len({entry.record["event_id"] for entry in read}) == 601
    assert [each.origin.line for each in read.notices] == [601]


@pytest.fixture(scope="module")
def line():
    written = []
    policycore.loads(SQL, audit=written.append).check(*QUESTION, groups=["g"])
    return orjson.dumps(written[0]) + b"\n"


def test_a_record_cut_anywhere_costs_only_itself(log, line):
    for end in range(1, len(line) - 1):
        log.write_bytes(line[:end] + line + line[:end])
        read = AuditLog(log)
        assert (len(list(read.uses())), len(read.notices)) == (1, 2)


def test_a_log_that_an_editor_saved_reads_the_same(log, line):
    log.write_bytes(b"\xef\xbb\xbf" + (line + b"\n" + line).replace(b"\n", b"\r\n"))
    assert len(list(AuditLog(log).uses())) == 2


@given(data=st.data())
def test_a_damaged_log_is_refused_by_line_or_read(tmp_path_factory, line, data):
    bad = data.draw(damaged_bytes(line) | damaged_json(orjson.loads(line)).map(orjson.dumps))
    (log := tmp_path_factory.getbasetemp() / "damaged.jsonl").write_bytes(line + bad)
    try:
        uses = list(AuditLog(log).uses())
    except LoadError as error:
        assert error.problems[0].line >= 2
        return
    with policycore.loads(SQL).estate() as estate:
        assert len(list(audit_lint.unused_grants(estate, uses))) <= 5


def test_it_is_queried_as_the_system_table(engine, log, capsys):
    engine.check_many([QUESTION, ("bo", "SELECT", "c.s.t"), ("bo", "SELECT", "c.s.t")])
    sql = """
        SELECT a.user_identity.email AS who, request_params.full_name_arg AS what, count(*) AS n
        FROM system.access.audit a
        WHERE response.status_code = 403 AND event_time > now() - INTERVAL 1 HOUR GROUP BY ALL"""
    assert main(["audit", str(log), sql, "--json"]) == 0
    assert orjson.loads(capsys.readouterr().out) == [{"who": "bo", "what": "c.s.t", "n": 2}]
    assert main(["audit", str(log), str(log), "SELECT *, now() FROM SYSTEM.access.`audit`"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 7


@pytest.mark.parametrize(
    "sql",
    ["", "DROP TABLE audit_log", "SELECT (", "SELECT x FROM system.access.audit", "SELECT 'a"],
)
def test_a_bad_query_gets_a_message(log, sql):
    log.touch()
    with pytest.raises(RequestError):
        querying.query(AuditLog(log), sql)


def unused(engine, log):
    with engine.estate() as estate:
        return sorted(each.fix for each in audit_lint.unused_grants(estate, AuditLog(log).uses()))


@pytest.mark.parametrize("by_proof", [True, False])
def test_lint_keeps_what_a_request_needs_indirectly(log, monkeypatch, by_proof):
    if not by_proof:
        monkeypatch.setattr(audit_lint._Usage, "_on_a_route", lambda *_: ())
    engine = policycore.loads(SQL, audit=log)
    asked = [QUESTION, ("bo", "MODIFY", "c.s.other")]  # they take cy's SELECT, and bo's
    assert all(engine.check_many(asked))
    engine.explain("ana", "SELECT", "c.s.t")
    fixes = unused(engine, log)
    assert fixes == [
        "REVOKE MANAGE ON TABLE c.s.other FROM bo;",
        "REVOKE SELECT ON TABLE c.s.t FROM analysts;",
    ]
    engine.execute("".join(fixes))
    assert all(engine.check_many(asked))


def test_lint_counts_statements_vouched_groups_and_dropped_tables(log):
    engine = policycore.loads(SQL + "GRANT SELECT ON SCHEMA c.s TO readers", audit=log)
    engine.execute("GRANT MODIFY ON c.s.other TO ana", principal="bo")
    engine.check("cy", "SELECT", "c.s.t", groups=["readers"])
    engine.execute("DROP TABLE c.s.t")
    fixes = "".join(unused(engine, log))
    assert "MODIFY" in fixes and "MANAGE" not in fixes and "readers" not in fixes


def test_the_lint_command_reports_unused_grants(log, tmp_path, capsys):
    (source := tmp_path / "grants.sql").write_text(SQL)
    command = ["lint", "-f", str(source), "--audit", str(log), "--json"]
    engine = policycore.load(source, audit=log)
    assert main(command) == 2 and "no allowed request" in capsys.readouterr().out
    engine.check(*QUESTION)
    assert main(command) == 1
    found = orjson.loads(capsys.readouterr().out)
    assert [each["line"] for each in found if each["code"] == "PC105"] == [8, 9, 9, 9]


@pytest.mark.parametrize("leaves_a_new_file", [False, True])
def test_a_log_that_is_rotated_is_followed_at_the_next_record(engine, log, leaves_a_new_file):
    engine.check(*QUESTION)
    old = log.rename(log.with_suffix(".1"))
    if leaves_a_new_file:
        log.touch()
    engine.check(*QUESTION)
    engine.check(*QUESTION, columns=["id"])
    assert len(old.read_bytes().splitlines()) == 1
    asked = [orjson.loads(each)["request_params"] for each in log.read_bytes().splitlines()]
    assert [each.get("columns") for each in asked] == [None, '["id"]']
