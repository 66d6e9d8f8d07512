"""Both evaluators, cached or not and planned or not, agree after every statement."""

import pytest
from generators import WORLD, contexts, principals, questions, statements
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import policycore

requests = st.tuples(principals, questions, contexts)
ALWAYS_ASKED = [("ana", ("SELECT", "c.s.t"), {"workspace": "bi"}), ("ana", ("SELECT", "c.s.v"), {})]


def outcome(engine, statement, **options):
    try:
        engine.execute(statement, **options)
    except policycore.LoadError as error:
        return [problem.message for problem in error.problems]
    return None


def answers(engine, asked):
    return [engine.check(who, *question, **context) for who, question, context in asked]


class Metastore(RuleBasedStateMachine):
    @initialize(asked=st.lists(requests, min_size=4, max_size=4))
    def start(self, asked):
        # The same questions are asked after every step, so that each has a stale answer at hand.
        self.asked = ALWAYS_ASKED + asked
        self.reference = policycore.loads(WORLD, evaluator="pydatalog", cache_size=0)
        self.engines = [policycore.loads(WORLD), policycore.loads(WORLD, cache_size=0)]
        self.left_behind = []

    def apply(self, statement, **options):
        expected = outcome(self.reference, statement, **options)
        for engine in self.engines:
            assert outcome(engine, statement, **options) == expected

    @rule(statement=statements)
    def trusted_statement(self, statement):
        self.apply(statement)

    @rule(script=st.lists(statements, min_size=2, max_size=4))
    def several_statements(self, script):
        for statement in script:
            self.apply(statement)

    @rule(statement=statements, who=principals)
    def checked_statement(self, statement, who):
        self.apply(statement, principal=who, workspace="bi")

    @rule(statement=statements)
    def script_that_fails_at_its_end(self, statement):
        for engine in self.engines:
            assert outcome(engine, f"{statement}; GRANT NOTHING ON c.s.t TO ana")

    @rule(request=requests, keep_the_fork=st.booleans())
    def fork_and_explain(self, request, keep_the_fork):
        who, question, context = request
        original, fork = self.engines[0], self.engines[0].fork()
        self.engines[0], other = (fork, original) if keep_the_fork else (original, fork)
        self.left_behind.append((other, answers(other, self.asked)))
        self.engines[1].explain(who, *question, **context)  # which tries fixes, and undoes them

    @invariant()
    def every_engine_agrees(self):
        expected = answers(self.reference, self.asked)
        for engine in self.engines:
            assert answers(engine, self.asked) == expected

    @invariant()
    def forks_are_independent(self):
        for engine, expected in self.left_behind:
            assert answers(engine.fork(), self.asked) == expected


TestMetastore = Metastore.TestCase
TestMetastore.settings = settings(max_examples=8, stateful_step_count=20)


@pytest.mark.usefixtures("plans_at_once")
class TestMetastoreWithPlans(TestMetastore):
    pass
