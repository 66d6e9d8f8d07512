import pytest

from policycore.datalog.loader import load_program
from policycore.datalog.program import RuleError

DECLARATIONS = """\
#: fact edge(From, To)
#: fact mark(Node)
#: rule p(A, B)
#: rule q(A)
q(X) <= mark(X)
p(X, Y) <= edge(X, Y)
"""


@pytest.mark.parametrize(
    ("clause", "fault"),
    [
        ("p(X, Y) <= mark(X)", "unsafe rule: bind Y"),
        ("q(X) <= ~mark(X) & edge(X, Y)", "unsafe rule: bind X"),
        ("q(X) <= (X == Y) & edge(X, Y)", "unsafe rule: bind X"),
        ("q(X) <= mark(X) & ~edge(X, Y)", "unsafe rule: bind Y"),
        ("q(X) <= mark(X) & ~q(X)", "unstratified"),
        ("q(X) <= mark(X) & ~p(X, X); p(X, X) <= q(X)", "unstratified negation"),
        ("q(X) <= p(X, X); p(X, X) <= q(X)", "mutual recursion"),
        ("p(X, Z) <= edge(X, Y) & p(Y, Z)", "left-linear"),
        ("p(X, Z) <= p(Y, Z) & edge(X, Y)", "left-linear"),
        ("p(X, Z) <= p(X, Y) & p(Y, Z)", "left-linear"),
        ("q(X) <= edge(X, _)", "not `_`"),
        ("q(X) <= edge(X, 1)", "a string or a capitalized variable"),
        ("q(X) <= egde(X, X)", "egde is not declared"),
        ("q(X) <= edge(X)", r"edge takes \(From, To\)"),
        ("edge(X, X) <= mark(X)", "not declared as a rule"),
        ("q(X) <= __import__('os').system(X)", "expected a predicate"),
        ("import os", "expected `head <= body`"),
        ("q(X) <= ", "syntax"),
        ("#: rule filter(A)", "cannot use the name filter"),
        ("#: fact edge(A)", "declared twice"),
        ("#: rule r(A)", "has no rule"),
        ("#:   index: Nowhere", "no column Nowhere"),
    ],
)
def test_a_bad_rule_is_refused_with_its_file_and_line(clause, fault):
    with pytest.raises(RuleError, match=rf"^bad\.dl:7: .*{fault}"):
        load_program({"bad.dl": DECLARATIONS + clause})


def test_an_input_counts_as_bound_and_callers_must_bind_it():
    text = DECLARATIONS + "#: rule unmarked(+A)\nunmarked(X) <= ~mark(X)\n"
    assert load_program({"good.dl": text}).predicates["unmarked"].inputs == (0,)
    with pytest.raises(RuleError, match=r"bad\.dl:9: unsafe"):
        load_program({"bad.dl": text + "q(X) <= unmarked(X)"})
