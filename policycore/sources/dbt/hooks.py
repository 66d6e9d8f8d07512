"""The statements that hooks run, and that templates run through `run_query`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.governance import mentions_governance
from policycore.language.parser import Item, parse
from policycore.language.tokens import split_statements
from policycore.language.variables import Variables
from policycore.sources.dbt import sql_text
from policycore.sources.dbt.branching import NOT_RENDERED, RUN_TIME, Ways, advice_for, is_opaque
from policycore.sources.dbt.config_values import Values, unrendered
from policycore.sources.dbt.configs import Hook
from policycore.sources.dbt.file_lines import line_of
from policycore.sources.dbt.macros import BUILT_IN, governs
from policycore.sources.dbt.nodes import DbtNode
from policycore.sources.dbt.outcomes import Rendered
from policycore.sources.dbt.packages import WITHOUT_GOVERNANCE
from policycore.unknowns import PATTERN

_DEFINITION = re.compile(r"(?i)(?:CREATE(?:\s+OR\s+REPLACE)?|ALTER)\s+(?:VIEW|FUNCTION)\b")
_GOVERNING_NAME = re.compile(r"grant|revoke|dcl|mask|row_filter|tags")
_UNKNOWN_START = re.compile(rf"`({PATTERN})`")
_MACRO_ALONE = re.compile(rf"(?m)^[ \t]*{re.escape(NOT_RENDERED)}[ \t]*$")
_ENDS_A_NAME = re.compile(r"[;'\"]|.`.|--|/\*")


class _Sql(NamedTuple):
    text: str
    repeat: int  # how often the same run had it before


class Hooks:
    def __init__(self, values: Values, given: Mapping[str, str]) -> None:
        self._values, self._renderer = values, values.renderer
        # A given value that could end a name or a statement is bound after parsing, as text.
        risky = (each for each in given.values() if len(each) > 2 and _ENDS_A_NAME.search(each))
        self._bound = {f"dbt.{number}": value for number, value in enumerate(risky)}
        self._variables = Variables({**given, **self._bound}, keeps_unknowns=True)
        self._idle: dict[str, Origin | None] = {}  # where each hook is, until it gives something

    def run(self, hook: Hook, address: str, node: DbtNode | None, package: str = "") -> list[Item]:
        if self._renderer.macros.is_bookkeeping(hook.sql):  # which would take millions of steps
            return []
        ways = self._renderer.render(hook.sql, node, package)
        items = list(self._items(hook, ways, address, True))
        is_asked = any(run.asked_if_incremental for run in ways.results)
        if node and node.materialized == "incremental" and is_asked:  # later runs take that way
            later = self._renderer.render(hook.sql, node, is_incremental=True)
            items += [each for each in self._items(hook, later, address, True) if each not in items]
        if items or hook.sql not in self._idle:
            self._idle[hook.sql] = None if items else hook.place.origin(address)
        return items

    def run_by_query(self, node: DbtNode, ways: Ways[Rendered]) -> list[Item]:
        """What a node's own template runs as it is rendered."""
        return list(self._items(Hook(node.code, node.place), ways, node.unique_id, False))

    def idle(self) -> Iterator[Notice]:
        """Report hooks that may change access but gave nothing, often because of the target."""
        renderer = self._renderer
        for sql, origin in self._idle.items():
            if origin and self._is_own(origin.address) and renderer.macros.may_govern(sql):
                target = renderer.target["name"]
                yield Notice(origin, f"this hook changes no access for the target {target}")

    def _is_own(self, address: str) -> bool:
        return f".{self._renderer.macros.root}." in address

    def _items(
        self, hook: Hook, ways: Ways[Rendered], address: str, is_hook: bool
    ) -> Iterator[Item]:
        """What every way through the template runs is certain, and the rest is in doubt."""
        yield from self._problems(hook, ways, address, is_hook)
        if any(run.asked_target for run in ways.results):
            self._values.governs_by_target |= self._renderer.macros.may_govern(hook.sql)
        by_run = [(run, self._statements(run, is_hook)) for run in ways.results]
        for sql, run in _merged(by_run):
            is_certain = all(sql in others for each, others in by_run if not each.failure)
            doubt = [RUN_TIME] if is_opaque(sql.text) else [] if is_certain else ways.unknowns
            if items := list(self._parsed(sql.text, doubt, address)):
                macros = ((each.source, each.place) for each in run.macros.values())
                place = line_of(sql.text, [hook, *macros]) or hook.place
                yield from (_placed(item, place.origin(address)) for item in items)

    def _problems(
        self, hook: Hook, ways: Ways[Rendered], address: str, is_hook: bool
    ) -> Iterator[Problem]:
        origin, macros = hook.place.origin(address), self._renderer.macros
        for name in dict.fromkeys(name for run in ways.results for name in run.absent):
            package, _, macro = name.rpartition(".")
            is_of_a_stranger = package not in ("", BUILT_IN, *WITHOUT_GOVERNANCE)
            if (is_hook and is_of_a_stranger) or _GOVERNING_NAME.search(macro):
                message = f"the macro {name} is not in the project, and may bear on access"
                advice = "If a package has it, run `dbt deps` first."
                yield Problem(origin, "unsupported", message, advice)
        failure = next((run.failure for run in ways.results if run.failure), None)
        may_matter = macros.hints_at_access if is_hook else macros.may_govern
        if failure and (failure.is_past_a_limit or may_matter(hook.sql)):
            yield unrendered(failure, failure.where(hook.place).origin(address))
        elif not ways.is_complete and macros.may_govern(hook.sql):
            message = "this Jinja branches on unknown values in too many ways to follow"
            yield Problem(origin, "unsupported", message, advice_for(ways.unknowns))

    def _statements(self, run: Rendered, is_hook: bool) -> dict[_Sql, None]:
        found: dict[_Sql, None] = {}
        counts: Counter[str] = Counter()
        for script in (*run.executed, run.output) if is_hook else run.executed:
            for name, value in self._bound.items():
                script = script.replace(value, f"${{{name}}}")
            script, end = sql_text.with_unknowns_quoted(_MACRO_ALONE.sub("", script)), 0
            for tokens in split_statements(script):
                start = end if isinstance(tokens, Refusal) else tokens[0].start
                end = len(script) if isinstance(tokens, Refusal) else tokens[-1].end
                text = script[start:end]
                found[_Sql(text, counts[text])] = None
                counts[text] += 1
        return found

    def _parsed(self, sql: str, doubt: list[str], address: str) -> Iterator[Item]:
        nowhere = Origin("")
        if start := _UNKNOWN_START.match(sql):
            # Packages that log a run pass such SQL around, and would each be reported.
            if governs(sql) or (start[1] != NOT_RENDERED and self._is_own(address)):
                message = f"this runs SQL that comes from {start[1]}"
                yield Problem(nowhere, "unsupported", message, advice_for([start[1]]))
        elif is_opaque(sql):
            if governs(sql) or (_DEFINITION.match(sql) and self._is_own(address)):
                message = "this SQL may bear on access, and part of it is only known at run time"
                yield Problem(nowhere, "unsupported", message, advice_for(doubt))
        else:
            for item in parse(sql, "", self._variables):
                if isinstance(item, s.Statement) and doubt:
                    cause = "what only a run would tell" if is_opaque(doubt[0]) else doubt[0]
                    yield s.Perhaps(item, f"it depends on {cause}", advice_for(doubt))
                elif not isinstance(item, Problem) or mentions_governance(sql):
                    yield item


def _merged(by_run: list[tuple[Rendered, dict[_Sql, None]]]) -> list[tuple[_Sql, Rendered]]:
    """Each statement once, after the one that it follows in the first run that has it."""
    places: dict[_Sql, tuple[tuple[int, ...], Rendered]] = {}
    for number, (run, statements) in enumerate(by_run):
        after: tuple[int, ...] = ()
        for position, sql in enumerate(statements):
            if sql in places:
                after = places[sql][0]
            else:
                places[sql] = (*after, -number, position), run
    return [(sql, places[sql][1]) for sql in sorted(places, key=lambda sql: places[sql][0])]


def _placed(item: Item, origin: Origin) -> Item:
    if not isinstance(item, s.Statement):
        return item._replace(origin=origin)
    item.origin = origin
    if isinstance(item, s.Perhaps):
        _placed(item.statement, origin)
    return item
