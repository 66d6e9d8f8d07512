"""A state machine that checks assertions while principals act and tables are added."""

from functools import partial
from os import PathLike
from textwrap import indent

from policycore.testing import strategies  # isort: skip  (it says what to install)

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from policycore.analysis import selection
from policycore.analysis.selection import NothingSelected, Targets
from policycore.engine.backend import Backend
from policycore.engine.engine import Engine
from policycore.engine.execution import Run
from policycore.errors import LoadError, Problem, RequestError, printable
from policycore.language.assertions import AssertAccess, AssertSees
from policycore.language.statements import Use
from policycore.metastore.estate import Estate
from policycore.metastore.session import Settings
from policycore.testing.attempts import Change, attempt, script, without_the_needless
from policycore.testing.escalation import Undecided
from policycore.testing.invariants import Invariant
from policycore.testing.judging import judge, take_defaults
from policycore.testing.python_assertions import suite_of
from policycore.testing.strategies.changes import has_moves, moves_around
from policycore.testing.strategies.existing import Names, find_principals, listed


class InvariantBroken(AssertionError):
    """`script` is SQL that breaks an invariant, for `execute` or a test file."""

    def __init__(self, script: str, failure: str) -> None:
        super().__init__(script, failure)
        self.script = script

    def __str__(self) -> str:
        script, failure = self.args
        start = f"after this script:\n{indent(script, '  ')}" if script else "from the start:"
        return "\n".join(map(printable, f"an invariant fails {start}\n{failure}".split("\n")))


class _Invariants:
    """The assertions of a text, each with the catalog and schema that USE gave it."""

    def __init__(self, estate: Estate, text: str | PathLike[str]) -> None:
        self._suite = suite = suite_of(estate, text)
        self._claims: list[tuple[AssertAccess | AssertSees, Settings]] = []
        start = estate.settings
        for case in suite.tests:
            run = Run(estate, start)
            for each in suite.with_set_up(case):
                if isinstance(each, AssertAccess | AssertSees):
                    take_defaults(estate, run)
                    self._claims.append((each, estate.settings))
                    estate.settings = start
                elif not isinstance(each, Use):
                    message = "the invariants of a state machine are assertions, with no set-up"
                    advice = "Apply changes to the engine first."
                    raise LoadError([Problem(each.origin, "refused", message, advice)])
                elif problems := run.apply([each]):
                    raise LoadError(problems)

    def check(self, estate: Estate, selected: dict[int, Targets]) -> str | None:
        """The first failure. `selected` grows, so that untagging a column does not excuse it."""
        for number, (claim, settings) in enumerate(self._claims):
            estate.settings = settings
            try:
                invariant = Invariant(estate, claim, selected.get(number))
                selected[number] = invariant.selected
                fault = invariant.fault()
            except (NothingSelected, Undecided) as error:
                fault = str(error)
            if claim.is_single:
                fault = judge(estate, Run(estate, settings), claim)
            if fault:
                return str(self._suite.failure(claim.origin, fault))
        return None


def state_machine(
    engine: Engine,
    invariants: str | PathLike[str],
    *,
    actors: Names = (),
    new_tables: bool | str = True,
) -> type[RuleBasedStateMachine]:
    """A Hypothesis state machine that checks the assertions after each change.

    `invariants` is text in the test language, or a `Path`. The `actors` run whatever they have the
    authority to. `new_tables` may be the catalog or schema in which tables appear.
    """
    with engine.estate() as estate:
        base = estate.fork()
    promises, at_start = _Invariants(base, invariants), dict[int, Targets]()
    who = [selection.principal(base, each) for each in listed(actors)]
    if not (who or new_tables):
        raise RequestError("with no actors and no new tables, nothing would ever change")
    scope = new_tables if isinstance(new_tables, str) else None
    if new_tables:
        strategies.new_tables(engine, within=scope)  # which raises if there is nowhere to add one
    broken_at_start = promises.check(base, at_start)
    everyone = st.sampled_from(find_principals(base))
    watched = sorted({each for targets in at_start.values() for each in targets})
    # On a large estate, most of what is watched is out of any one actor's reach.
    in_reach = {actor: list(filter(partial(has_moves, base, actor), watched)) for actor in who}

    def replay(changes: list[Change]) -> str | None:
        estate, selected, failure = base.fork(), at_start.copy(), None
        for change in changes:
            if not attempt(estate, change):
                return None
            failure = promises.check(estate, selected)
        return failure

    class PolicyMachine(RuleBasedStateMachine):
        def __init__(self) -> None:
            super().__init__()
            if broken_at_start:
                raise InvariantBroken("", broken_at_start)
            self._estate = base.fork()
            self._selected = at_start.copy()
            self._changes: list[Change] = []

        @precondition(lambda _: bool(new_tables))
        @rule(data=st.data())
        def add_table(self, data: st.DataObject) -> None:
            now = Engine(Backend(self._estate)).for_one_thread()
            self._make(data.draw(strategies.new_tables(now, within=scope)))

        @precondition(lambda _: bool(who))
        @rule(data=st.data())
        def act(self, data: st.DataObject) -> None:
            actor = data.draw(st.sampled_from(who))
            current = sorted({each for targets in self._selected.values() for each in targets})
            pools = [st.sampled_from(each) for each in (in_reach[actor], current) if each]
            beneficiary, target = data.draw(st.tuples(st.just(actor) | everyone, st.one_of(pools)))
            options = moves_around(self._estate, actor, beneficiary, target)
            if not options.is_empty:
                self._make(data.draw(options))

        def _make(self, change: Change) -> None:
            __tracebackhide__ = True
            if not attempt(self._estate, change):
                return
            self._changes.append(change)
            if failure := promises.check(self._estate, self._selected):
                needed = without_the_needless(self._changes, lambda fewer: bool(replay(fewer)))
                raise InvariantBroken(script(needed), replay(needed) or failure)

    return PolicyMachine
