import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import policycore
from policycore import AuditError, LoadError, RequestError, StorageError, loads
from policycore.engine.shared import backend as shared_engine
from policycore.engine.shared import plans
from policycore.persistence import snapshots
from policycore.persistence.ledger import ledger

EXAMPLES = Path(__file__).parents[2] / "examples"
ORDERS = "prod.sales.orders"
QUESTION = "analysts", "SELECT", ORDERS
SETUP = f"""CREATE TABLE {ORDERS} (id INT); CREATE GROUP analysts; CREATE USER bo;
GRANT USE CATALOG, USE SCHEMA ON CATALOG prod TO `account users`;
"""
GRANT = f"GRANT SELECT ON {ORDERS} TO analysts;\n"
REVOKE = f"REVOKE SELECT ON {ORDERS} FROM analysts;\n"


@pytest.fixture
def shared(url, connect):
    return connect(url, initial=loads(SETUP + GRANT))


def saved(engine):
    with engine.estate() as estate:
        return snapshots.encode(estate)


@pytest.mark.parametrize("sql", [SETUP + GRANT + REVOKE, SETUP], ids=["revoked", "deleted"])
def test_a_grant_that_leaves_the_sources_leaves_everyone(shared, url, connect, sql):
    other = connect(url)
    assert shared.check(*QUESTION) and other.check(*QUESTION)
    plan = shared.apply(loads(sql))
    assert [each.who for each in plan.diff.losses] == [("analysts",)] and not plan.unshown
    assert (shared.revision, other.sync()) == (1, 1)
    assert not any(each.check(*QUESTION).allowed for each in (shared, other, connect(url)))
    assert connect(url, as_of=0).check(*QUESTION)
    (revision,) = shared.history()
    assert (revision.statements, revision.changes) == ("APPLY", plan.changes)


@pytest.mark.parametrize("checkpoint_from", [1, 10_000])
def test_any_estate_becomes_any_other(url, connect, monkeypatch, checkpoint_from):
    monkeypatch.setattr(shared_engine, "CHECKPOINT_FROM", checkpoint_from)
    writer, follower = connect(url), connect(url)
    paths = [Path(__file__).parent / "version1" / "estate.sql", EXAMPLES / "acme" / "governance"]
    for number, path in enumerate([*paths, EXAMPLES / "service" / "governance.sql", *paths], 1):
        assert writer.apply(sources := policycore.load(path)) and follower.sync() == number
        assert saved(writer) == saved(follower) == saved(connect(url)) == saved(sources)


def test_the_same_facts_make_no_revision_wherever_they_stand(shared):
    for sql in (SETUP + GRANT, f"-- a remark\n{SETUP}\n\n{GRANT}{GRANT}"):
        assert not shared.apply(loads(sql))
    assert shared.sync() == 0


def test_what_execute_did_is_undone_and_shown(shared):
    shared.execute(f"GRANT SELECT ON {ORDERS} TO bo")
    assert "bo loses SELECT" in str(shared.apply(loads(SETUP + GRANT)))
    assert not shared.check("bo", "SELECT", ORDERS).allowed


def test_a_change_that_no_one_feels_is_listed(shared):
    plan = shared.plan(loads(f"{SETUP}{GRANT}COMMENT ON TABLE {ORDERS} IS 'new'"))
    assert plan and f"does not show 1 of them:\n  + comment({ORDERS}, , new) (<sql>:4)" in str(plan)
    assert shared.sync() == 0


def test_the_places_of_only_so_many_facts_are_renewed(shared, monkeypatch):
    monkeypatch.setattr(plans, "MOST_MOVED", 3)
    shared.apply(loads(f"\n{SETUP}{GRANT}CREATE USER cy"))
    assert "<sql>:3" in str(shared.explain(*QUESTION))
    monkeypatch.undo()
    shared.apply(loads(f"\n{SETUP}{GRANT}"))
    assert "<sql>:4" in str(shared.explain(*QUESTION))


def test_a_plan_is_applied_as_it_was_shown_or_not_at_all(shared, url, connect):
    plan = shared.plan(sources := loads(SETUP))
    sources.execute(f"GRANT SELECT ON {ORDERS} TO bo")
    assert shared.apply(plan) is plan and not shared.check("bo", "SELECT", ORDERS).allowed
    plan = shared.plan(sources)
    connect(url).execute("CREATE USER cy")
    with pytest.raises(RequestError, match="changed after the diff, it is now at revision 2"):
        shared.apply(plan)
    assert shared.sync() == 2 and not shared.check("bo", "SELECT", ORDERS).allowed


def test_racing_applies_each_leave_their_own_sources(shared, url, connect):
    sources = {n: loads(f"{SETUP}CREATE USER u{n}") for n in range(4)}
    with ThreadPoolExecutor(4) as threads:
        done = list(threads.map(lambda e, n: e.apply(sources[n]), map(connect, [url] * 4), sources))
    for number, plan in enumerate(done):
        assert saved(connect(url, as_of=plan.revision + 1)) == saved(sources[number])


def test_a_failed_commit_changes_nothing_and_is_recorded(url, connect, monkeypatch):
    def fail(*_):
        raise OSError("no space")

    records = []
    shared = connect(url, initial=loads(SETUP + GRANT), audit=records.append)
    before = saved(shared)
    monkeypatch.setattr(ledger.Ledger, "claim_checkpoint", fail)
    with pytest.raises(StorageError, match="no space"):
        shared.apply(loads(f"\n{SETUP}"))
    assert saved(shared) == saved(connect(url)) == before
    assert [each["response"]["result"] for each in records] == ["changed", "failed"]
    assert records[0]["request_id"] == records[1]["request_id"]


def test_it_is_recorded_first(url, connect):
    def sink(record):
        if is_full:
            raise OSError("full")
        records.append(record)

    records, is_full = [], True
    shared = connect(url, initial=loads(SETUP + GRANT), audit=sink)
    with pytest.raises(AuditError):
        shared.apply(loads(SETUP))
    assert shared.sync() == 0
    is_full = False
    shared.apply(loads(SETUP))
    shared.apply(loads(SETUP))
    changed, unchanged = records
    assert (changed["action_name"], changed["request_params"]["revision"]) == ("apply", "1")
    removed = json.loads(changed["request_params"]["removed"])
    assert removed == [["granted", ORDERS, "SELECT", "analysts"]]
    assert unchanged["response"]["result"] == "unchanged"


def test_settings_and_problems_follow_the_sources(url, connect):
    shared = connect(url, initial=loads(f"{SETUP}{GRANT}NONSENSE", keep_going=True))
    other, own = connect(url), connect(url, schema="prod.hr")
    short = "analysts", "SELECT", "orders"
    assert other.problems and not other.check(*short)
    plan = shared.apply(loads(SETUP + GRANT, schema="prod.sales"))
    assert not plan.changes and "schema goes from None to sales" in str(plan)
    for engine in (shared, other, connect(url)):
        assert engine.sync() == 1 and engine.check(*short) and not engine.problems
    assert own.sync() == 1 and not own.check(*short)
    assert not own.plan(loads(SETUP + GRANT, schema="prod.sales"))


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("NONSENSE", "syntax"),
        ("GRANT SELECT ON TABLE prod.sales.t_${env} TO bo", "--var env=VALUE"),
        (f"ALTER TABLE {ORDERS} SET TAGS ('pii' = '${{sort}}')", "<var.sort> has no value"),
        ("CREATE FUNCTION prod.sales.f() RETURN is_member('${team}')", "<var.team> has no value"),
        ("CREATE TABLE prod.sales.t (a INT) LOCATION 's3://${bucket}/t'", "<var.bucket>"),
    ],
)
def test_sources_that_leave_something_open_are_refused(shared, tmp_path, sql, cause):
    (path := tmp_path / "grants.sql").write_text(SETUP + sql)
    sources = policycore.load(path, keep_going=True)
    for attempt in (shared.plan, shared.apply):
        with pytest.raises(LoadError, match=f"(?s)grants.sql:3.*{cause}"):
            attempt(sources)
    assert shared.sync() == 0


def test_unknown_values_do_not_start_a_metastore(url, connect, tmp_path):
    (path := tmp_path / "grants.sql").write_text("GRANT BROWSE ON CATALOG ${env} TO bo")
    with pytest.raises(LoadError, match="--var env"):
        connect(url, initial=policycore.load(path))
    assert connect(url, initial=loads(SETUP + GRANT)).check(*QUESTION)


def test_only_an_engine_is_applied_and_never_to_the_past(shared, url, connect):
    with pytest.raises(RequestError, match=r"policycore\.load"):
        shared.apply("governance/")
    for audit in (None, [].append):
        with pytest.raises(RequestError, match="read-only"):
            connect(url, as_of=0, audit=audit).apply(loads(SETUP))
    assert not shared.apply(shared)


def test_initial_sources_that_have_changed_are_an_error_until_applied(shared, url, connect):
    old, new = loads(SETUP + GRANT), loads(SETUP + GRANT + REVOKE)
    shared.execute("CREATE USER cy")
    assert connect(url, initial=old).revision == 1
    with pytest.raises(RequestError, match="policycore apply"):
        connect(url, initial=new)
    shared.apply(new)
    shared.execute("CREATE USER dee")
    assert not connect(url, initial=new).check(*QUESTION).allowed
    with pytest.raises(RequestError, match="policycore apply"):
        connect(url, initial=old)
