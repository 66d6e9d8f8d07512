import subprocess
import sys
import threading

import pytest

import policycore
from policycore import LoadError, PermissionDenied, RequestError

SQL = """
CREATE GROUP analysts WITH USER `ana@acme.com`; CREATE USER bo; CREATE GROUP stewards;
CREATE CATALOG prod; CREATE SCHEMA prod.sales;
CREATE TABLE prod.sales.orders (id INT); CREATE TABLE prod.sales.people (Email STRING, region STRING);
CREATE FUNCTION prod.sales.hide(v STRING) RETURN '***';
ALTER TABLE prod.sales.people ALTER COLUMN email SET MASK prod.sales.hide;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG prod TO analysts;
"""
READ = "ana@acme.com", "SELECT", "prod.sales.orders"
REVOKE = "REVOKE SELECT ON CATALOG prod FROM analysts"
GRANT = "GRANT SELECT ON CATALOG prod TO analysts"


@pytest.fixture
def engine(evaluator):
    return policycore.loads(SQL, evaluator=evaluator)


@pytest.mark.parametrize(
    "question",
    [
        ("Ana@Acme.com", "select", "PROD.Sales.`orders`"),
        ("`ana@acme.com`", " Select ", "table prod.sales.orders"),
        ("analysts", "use_schema", "DATABASE prod.sales"),
    ],
)
def test_a_question_may_be_spelt_as_in_sql(engine, question):
    assert engine.check(*question)
    assert engine.check(*question)


@pytest.mark.parametrize(
    ("question", "context", "says"),
    [
        (("bo", "SELCT", "prod"), {}, "Did you mean SELECT"),
        (("bo", "SELECT", "a.b.c.d"), {}, "too many parts"),
        (("bo", "SELECT", "a..c"), {}, "not a valid"),
        (("bo", "SELECT", "a.`b.c"), {}, "backticks"),
        (("bo", "SELECT", "s3://b/x"), {}, "READ FILES"),
        (("", "SELECT", "a.b.c"), {}, "not the name of a principal"),
        (("bo\0\0analysts", *READ[1:]), {}, "not the name of a principal"),
        ((None, *READ[1:]), {}, "must be a string"),
        ((["bo"], *READ[1:]), {}, "must be a string"),
        (READ, {"compute": "quantum"}, "no compute mode"),
        (READ, {"groups": "analysts"}, "list of names"),
        (READ, {"workspace": ["bi"]}, "must be a string"),
        (READ, {"workspace": 7}, "must be a string"),
    ],
)
@pytest.mark.parametrize("cache_size", [0, 10])
def test_a_malformed_question_is_an_error_even_after_a_good_one(
    question, context, says, cache_size
):
    engine = policycore.loads(SQL, cache_size=cache_size)
    engine.check(*READ)
    with pytest.raises(RequestError, match=says):
        engine.check(*question, **context)


def test_defaults_complete_short_names():
    engine = policycore.loads(
        "GRANT ALL PRIVILEGES ON CATALOG TO g; CREATE TABLE t (a INT)", catalog="c", schema="s"
    )
    assert [bool(engine.check("g", "SELECT", name)) for name in ("t", "s.t", "c.s.t")] == [True] * 3


def test_a_caller_that_ignores_masks_cannot_leak(engine):
    question = "ana@acme.com", "SELECT", "prod.sales.people"
    decision = engine.check(*question)
    assert decision.allowed and not decision
    assert list(decision.masks) == ["Email"]
    assert decision.masks["EMAIL"].function == "prod.sales.hide"
    with pytest.raises(PermissionDenied, match="row filter or column mask"):
        engine.require(*question)
    assert engine.require(*question, applies_masks=True) == decision


def test_a_view_carries_the_masks_below_it_under_its_own_column_names(engine):
    engine.execute("CREATE VIEW prod.sales.v AS SELECT email AS address FROM prod.sales.people")
    engine.execute(
        "CREATE VIEW prod.sales.w AS SELECT region FROM prod.sales.people WHERE email > ''"
    )
    assert list(engine.check("analysts", "SELECT", "prod.sales.v").masks) == ["address"]
    assert list(engine.check("analysts", "SELECT", "prod.sales.w").masks) == [
        "prod.sales.people.Email"
    ]


def test_check_many_answers_in_order(engine):
    requests = [READ, ("bo", *READ[1:]), ("nobody", *READ[1:])]
    assert [each.allowed for each in engine.check_many(iter(requests))] == [True, False, False]
    assert all(engine.check_many(requests, groups=iter(["analysts"])))
    with pytest.raises(RequestError):
        engine.check_many([READ[:2]])


def test_the_cache_is_bounded_counted_and_never_stale():
    engine = policycore.loads(SQL, cache_size=2)
    for name in ("a", "b", "c", "c"):
        engine.check(name, *READ[1:])
    assert engine.cache_info() == (1, 3, 2, 1)  # it started again when it was full
    assert engine.check(*READ)
    engine.execute(REVOKE)
    assert not engine.check(*READ)


def test_execute_is_all_or_nothing(engine):
    with pytest.raises(LoadError) as caught:
        engine.execute(f"{REVOKE};\nGRANT BROWSE ON prod.sales.orders TO bo;\nGRNAT")
    assert [(each.line, each.kind) for each in caught.value.problems] == [
        (2, "refused"),
        (3, "syntax"),
    ]
    assert engine.check(*READ) and engine.revision == 0
    engine.execute(GRANT)
    assert engine.revision == 0  # it changed nothing
    engine.execute(REVOKE)
    assert engine.revision == 1


def test_parameters_are_bound_and_never_read_as_sql(engine):
    who = "x TO bo; GRANT ALL PRIVILEGES ON CATALOG prod"
    statement = "GRANT USE CATALOG ON CATALOG IDENTIFIER(:c) TO IDENTIFIER(:p)"
    engine.execute(statement, parameters={"c": "prod", "p": who})
    assert engine.who_can("USE CATALOG", "prod") == ["ana@acme.com", "analysts", who]


def test_a_missing_principal_is_not_trust(engine):
    with pytest.raises(RequestError, match="not trust"):
        engine.execute(REVOKE, principal=None)
    with pytest.raises(PermissionDenied) as caught:
        engine.execute(REVOKE, principal="bo")
    assert isinstance(caught.value, LoadError)
    assert caught.value.explanation.missing == [("bo", "MANAGE", "prod")]


def test_forks_and_engines_do_not_affect_one_another(engine, evaluator):
    fork, other = engine.fork(), policycore.loads(SQL, evaluator=evaluator)
    engine.execute(REVOKE)
    fork.execute("ALTER GROUP analysts ADD USER bo")
    answers = [
        [bool(e.check(p, *READ[1:])) for p in (READ[0], "bo")] for e in (engine, fork, other)
    ]
    assert answers == [[False, False], [True, True], [True, False]]


def test_no_thread_sees_half_a_change_or_an_old_answer(engine):
    """Each change moves the grant between two routes, so a read is allowed at every revision."""
    routes = ["CATALOG prod", "SCHEMA prod.sales"]
    faults, done = [], threading.Event()

    def read():
        while not done.is_set():
            faults.extend(["denied"] * (not engine.check(*READ)))

    threads = [threading.Thread(target=read) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        for number in range(10):
            old, new = routes[number % 2], routes[1 - number % 2]
            move = f"REVOKE SELECT ON {old} FROM analysts; GRANT SELECT ON {new} TO analysts"
            change = "ADD" if number % 2 else "DROP"
            engine.execute(f"{move}; ALTER GROUP analysts {change} USER bo")
            assert bool(engine.check("bo", *READ[1:])) == (change == "ADD")
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert not faults


def test_keep_going_answers_and_says_so():
    sql = f"{SQL}REVOKE SELECT ON CATALOG prod TO analysts;"
    with pytest.raises(LoadError, match=r"<sql>:8:31: syntax: REVOKE takes FROM.*\n.*\n {34}\^"):
        policycore.loads(sql)
    engine = policycore.loads(sql, keep_going=True)
    assert [each.line for each in engine.problems] == [8]
    assert "1 problem(s) in the sources were passed over" in str(engine.fork().explain(*READ))


def test_strict_assumes_nothing():
    with pytest.raises(
        LoadError, match=r"prod\.sales\.order does not exist(.|\n)*mean prod\.sales\.orders"
    ):
        policycore.loads(f"{SQL}GRANT SELECT ON prod.sales.order TO bo", strict=True)


def test_a_check_imports_nothing_heavy():
    program = (
        "import sys, policycore; policycore.loads('GRANT SELECT ON a.b.c TO g').check('g', 'SELECT', 'a.b.c');"
        "print(*{'sqlglot', 'pyDatalog', 'rich', 'yaml', 'sqlalchemy', 'hypothesis'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_like_tables_each_get_their_own_protections(engine):
    engine.execute("""
        USE prod.sales; CREATE FUNCTION few(r STRING) RETURN r = 'EU';
        CREATE POLICY m ON SCHEMA sales COLUMN MASK hide TO analysts FOR TABLES MATCH COLUMNS has_tag('pii') c ON COLUMN c;
        CREATE POLICY f ON SCHEMA sales ROW FILTER few TO analysts FOR TABLES MATCH COLUMNS has_tag('geo') g USING COLUMNS (g);""")
    for name, masked, filtered in (("a", "x", "y"), ("b", "x", "y"), ("c", "y", "x")):
        table = f"prod.sales.{name}"
        engine.execute(f"""CREATE TABLE {table} (x STRING, y STRING);
            SET TAG ON COLUMN {table}.{masked} pii; SET TAG ON COLUMN {table}.{filtered} geo""")
    found = [engine.check("analysts", "SELECT", f"prod.sales.{name}") for name in "abc"]
    assert [[(m.table[-1], m.column) for m in each.masks.values()] for each in found] == [
        [("a", "x")],
        [("b", "x")],
        [("c", "y")],
    ]
    assert [(each.row_filter.table[-1], each.row_filter.arguments) for each in found] == [
        ("a", ("y",)),
        ("b", ("y",)),
        ("c", ("x",)),
    ]
