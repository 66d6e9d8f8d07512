"""What no test of today's estate can find: the table that someone adds next month."""

from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from policycore.testing import state_machine


def test_new_tables_are_masked_too(policy_engine):
    machine = state_machine(policy_engine, "ASSERT ONLY stewards SEES COLUMNS TAGGED 'pii' CLEAR;")
    run_state_machine_as_test(machine, settings=settings(stateful_step_count=5, deadline=None))
