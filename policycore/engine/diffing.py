"""`diff`."""

from os import PathLike

from policycore.analysis.diff.passes import compare
from policycore.analysis.diff.report import Diff
from policycore.engine.engine import Engine
from policycore.engine.loading import load


def diff(before: Engine | str | PathLike[str], after: Engine | str | PathLike[str]) -> Diff:
    """Who gains and who loses what, between two engines, or two files or folders."""
    first, second = (each if isinstance(each, Engine) else load(each) for each in (before, after))
    with first.estate("diff") as old, second.estate("diff") as new:
        return compare(old, new)
