"""Who gains and who loses what, between two estates."""

from os import PathLike

from policycore.analysis.diff.comparison import compare
from policycore.analysis.diff.report import AccessChange, Cause, Diff
from policycore.engine import Engine
from policycore.loading import load

__all__ = ["AccessChange", "Cause", "Diff", "diff"]


def diff(before: Engine | str | PathLike[str], after: Engine | str | PathLike[str]) -> Diff:
    """Compare two engines, or two files or folders."""
    first, second = (each if isinstance(each, Engine) else load(each) for each in (before, after))
    with first.estate() as old, second.fork().estate() as new:
        return compare(old, new)
