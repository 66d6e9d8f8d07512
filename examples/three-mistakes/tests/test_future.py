"""What no test of today's estate can find: the table that someone adds next month."""

from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from policycore.testing import state_machine

# The machine shortens its own script, so Hypothesis need only generate.
QUICK = settings(stateful_step_count=5, deadline=None, phases=[Phase.generate])


def test_new_tables_are_masked_too(policy_engine):
    machine = state_machine(policy_engine, "ASSERT ONLY stewards SEES COLUMNS TAGGED 'pii' CLEAR;")
    run_state_machine_as_test(machine, settings=QUICK)
