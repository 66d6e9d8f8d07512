"""The governance that no run reached: in a branch that was ruled out, or in an unused function."""

import ast
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.parser import Item
from policycore.sources.python import hints
from policycore.sources.python.codebase import Codebase, skipped_notice
from policycore.sources.python.expressions import UNKNOWN_KEYWORDS, CallFrame
from policycore.sources.python.script import Script
from policycore.sources.python.values import Arguments, Function, RunDoubt

_PROBING_STEPS = 50_000  # for each function
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def findings(probe: Script, started: Container[str]) -> Iterator[Item]:
    """Report it. `started` are the files that are sources, and not merely imported by one."""
    codebase = probe.codebase
    skipped = list(_skipped(codebase))
    uncalled = [each for node, each in codebase.functions.items() if node not in codebase.called]
    ruled_out = _ruled_out([node for _, node in skipped], uncalled)
    noticed: set[Origin] = set()
    for start, node in skipped:
        if start not in noticed and _governs(node):
            noticed.add(start)
            yield skipped_notice(start._replace(line=start.line + node.lineno - 1))
    message = "this changes access, and stands in a function that nothing calls"
    for function in uncalled:
        if not (origin := _first_change(probe, function)):
            continue
        if getattr(function.node, "name", "") in ruled_out:
            yield from codebase.once(skipped_notice(origin))
        elif function.start.file in started:
            advice = "Load the file that calls it too, or remove it."
            yield Problem(origin, "unsupported", message, advice)
        else:
            yield from codebase.once(Notice(origin, message))


def _skipped(codebase: Codebase) -> Iterator[tuple[Origin, ast.stmt]]:
    """The statements that no way led to, though the code around them was followed."""
    for (start, _), tree in codebase.trees.items():
        pending: list[ast.AST] = list(tree.body)
        for node in pending:
            if isinstance(node, ast.stmt) and node not in codebase.followed:
                yield start, node
            elif not isinstance(node, _FUNCTIONS) or node in codebase.called:
                for name in ("body", "orelse", "handlers", "finalbody", "cases"):
                    pending += getattr(node, name, ())


def _ruled_out(skipped: list[ast.AST], uncalled: list[Function]) -> set[str]:
    """The names that skipped statements mention, and that the functions so named mention."""
    by_name: dict[str, list[ast.AST]] = {}
    for function in uncalled:
        by_name.setdefault(getattr(function.node, "name", ""), []).append(function.node)
    names: set[str] = set()
    for node in skipped:
        for each in ast.walk(node):
            name = getattr(each, "id", None) or getattr(each, "attr", None)
            if name and name not in names:
                names.add(name)
                skipped += by_name.get(name, ())
    return names


def _governs(code: ast.AST) -> bool:
    """Whether it holds SQL that changes access, or runs SQL that was written elsewhere."""
    for node in ast.walk(code):
        match node:
            case ast.Call(func=ast.Attribute(attr="sql"), args=[ast.Name(), *_]):
                return True
            case ast.Call(func=ast.Attribute(attr="update", value=ast.Attribute(attr="grants"))):
                return True
            case ast.JoinedStr(values=pieces):
                known = (
                    str(each.value) if isinstance(each, ast.Constant) else "x" for each in pieces
                )
                if hints.changes_access("".join(known)):
                    return True
            case ast.Constant(value=str() as text) if hints.changes_access(text):
                return True
    return False


def _first_change(probe: Script, function: Function) -> Origin | None:
    """Where the function changes access, when it is followed on unknown arguments."""
    start = CallFrame(function.scope, function.start, function.node.lineno)
    probe.is_probing, probe.frames, probe.folder = True, [start], Path(function.start.file).parent
    probe.items, probe.unread, probe.left, probe.handed_over = [], [], [], {}
    probe.handlers, probe.most_steps = 0, probe.steps + _PROBING_STEPS

    def follow() -> None:
        probe.hand_over(probe.call(function, Arguments([], {UNKNOWN_KEYWORDS: None})), "")
        probe.hand_over(list(function.defaults.values()), "")

    with suppress(Refusal, RecursionError):
        probe.aside(RunDoubt(""), follow)
    # Unknown SQL is most likely a caller's, unless the function takes nothing from one.
    is_entry_point = not function.node.args.args and not isinstance(function.node, ast.Lambda)
    origins = [each.origin for each in probe.items if isinstance(each, Problem)]
    origins += [each.origin for each in probe.unread if is_entry_point and not each.is_query]
    origins += [at for (_, at), is_foreign in probe.handed_over.items() if not is_foreign]
    if not origins and probe.steps > probe.most_steps and _governs(function.node):
        return start.origin
    return next(iter(origins), None)
