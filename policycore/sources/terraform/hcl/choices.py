"""The value of a choice that cannot be made offline."""

from itertools import chain
from typing import Any

from policycore.sources.terraform.hcl import values as v
from policycore.unknowns import variable_of


def either(how: str, cause: Any, *outcomes: Any) -> Any:
    """A value that is one of the outcomes, chosen by `cause`. A loop over it covers them all."""
    if all(v.equal(outcomes[0], each) for each in outcomes[1:]):
        return outcomes[0]
    sample = _union(how, cause, outcomes)
    is_doubtful = sample is not None and any(_may_be_left_out(e, how, cause) for e in outcomes)
    return v.Unresolved(v.derived(how, cause, *outcomes).name, sample, is_doubtful)


def _may_be_left_out(outcome: Any, how: str, cause: Any) -> bool:
    if not isinstance(outcome, v.Unresolved):
        return bool(outcome)
    # `var.x != null ? var.x : []` holds the elements of `var.x`, whichever way it goes.
    is_chosen_by_another = variable_of(v.unknown_in(cause) or "") != variable_of(outcome.name)
    return outcome.is_doubtful or (how == "if" and is_chosen_by_another)


def _union(how: str, cause: Any, outcomes: tuple[Any, ...]) -> Any:
    known = [each.sample if isinstance(each, v.Unresolved) else each for each in outcomes]
    known = [each for each in known if each is not None]
    if known and all(type(each) is int for each in known):  # a `count`
        return max(known) or None
    shape = next((s for s in (list, dict) if known and all(isinstance(e, s) for e in known)), None)
    if shape is None:
        return None
    samples = [v.sample_of(e, shape) if isinstance(e, v.Unresolved) else e for e in outcomes if e]
    if shape is list:
        is_set = any(isinstance(each, v.Set) for each in samples)
        return (v.set_of if is_set else v.distinct)(chain(*samples))
    return {
        key: either(how, cause, *(each[key] for each in samples if key in each))
        for key in dict.fromkeys(chain(*samples))
    }
