import pytest

import policycore


@pytest.fixture(scope="module")
def engine():
    return policycore.loads("""
        CREATE GROUP team WITH USER ana, `True`, `??`; CREATE GROUP staff WITH GROUP team;
        GRANT ALL PRIVILEGES ON CATALOG c TO staff; GRANT MODIFY ON c.s.t TO ana;""")


@pytest.mark.parametrize(
    ("datalog", "answers"),
    [
        ("granted(Table, 'MODIFY', Who)", [{"Table": "c.s.t", "Who": "ana"}]),
        ("member('True', Group) & member('??', Group)", [{"Group": "team"}]),
        ("may('ana', 'SELECT', 'c.s.t', '', 'serverless')", [{}]),
        ("member('nobody', Group)", []),
        ("inner(G) <= member(G, Outer)\nprincipal(G, 'GROUP') & inner(G)", [{"G": "team"}]),
        ("member(X, 'staff') & (X != \"'); import os; ('\")", [{"X": "team"}]),
    ],
)
def test_facts_and_derived_predicates_can_be_asked(engine, datalog, answers):
    assert engine.query(datalog) == answers


@pytest.mark.parametrize(
    "datalog",
    [
        "",
        "print('x')",
        "__import__('os').getcwd()",
        "member(X, open('f'))",
        "member(X, f'{1}')",
        "exec(X) <= member(X, Y)\nexec('1')",
        "member(X, Y) <= principal(X, Y)\nmember(X, Y)",
        "+ member('a', 'b')\nmember(X, Y)",
        "membr(X, Y)",
        "~member(X, 'team')",
        "may(Who, Action, 'c', '', 'serverless')",
        "(" * 5000,
    ],
)
def test_only_pure_safe_datalog_is_run(engine, datalog, capsys):
    with pytest.raises(policycore.RequestError, match="<query>"):
        engine.query(datalog)
    assert capsys.readouterr().out == ""
