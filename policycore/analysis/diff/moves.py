"""Storage that now lies elsewhere: the same privileges reach other files."""

from collections.abc import Sequence
from functools import partial

from policycore.analysis.census import Census
from policycore.analysis.diff.comparison import Lines, as_shifts, gathered, workspaces_of
from policycore.analysis.diff.observer import Observer
from policycore.analysis.diff.report import Direction, Shift
from policycore.metastore.estate import Estate
from policycore.metastore.paths import prefixes


def moved_shifts(estates: Sequence[Estate], census: Census, securables: list[str]) -> Lines:
    observers, workspaces = [Observer(each) for each in estates], workspaces_of(estates)
    on_data = estates[0].evaluator.answers("touches_data", None)

    def shifts(old: str, new: str, principal: str, securable: str) -> tuple[Shift, ...] | None:
        # A move to a folder inside the old one only loses, and one to a folder above only gains.
        sides: list[tuple[Direction, str]] = []
        sides += [] if old in prefixes(new) else [("gain", new)]
        sides += [] if new in prefixes(old) else [("loss", old)]
        found: dict[tuple[Direction, tuple[str, ...]], list[str]] = {}
        for workspace in workspaces:
            before, after = (each.actions(principal, securable, workspace) for each in observers)
            for direction, path in sides:
                if access := tuple(
                    f"{each} at {path}" for each in sorted(before & after & on_data)
                ):
                    found.setdefault((direction, access), []).append(workspace)
        return as_shifts(found, workspaces)

    paths = ((each, *(e.store.value("located", each) for e in estates)) for each in securables)
    moved = ((each, old, new) for each, old, new in paths if old and new and old != new)
    return gathered((at, census.survey(partial(shifts, old, new))(at)) for at, old, new in moved)
