"""sequence, of integers, dates and timestamps."""

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import intervals, moments, time_operators
from policycore.translation.functions.loops import each, inline, let_both
from policycore.translation.registry import function
from policycore.translation.types import BIGINT
from policycore.translation.values import Risk, Value, typed

_DIRECTION = "CASE WHEN {start} <= {stop} THEN 1 ELSE -1 END"
_CHECKED = """strict CASE WHEN {start} = {stop} THEN [{start}]
    WHEN {step} = 0 OR ({step} > 0) <> ({start} < {stop})
        THEN fail('[ILLEGAL_SEQUENCE_BOUNDARIES] A step does not lead from the start to the stop.')
    WHEN (CAST({stop} AS HUGEINT) - {start}) // {step} >= 2147483632
        THEN fail('[COLLECTION_SIZE_LIMIT_EXCEEDED] An array would be too long.')
    ELSE generate_series({start}, {stop}, {step}) END"""
_SHORTEST_MONTH = 28 * moments.DAY


@function("sequence(start, stop)", "sequence(start, stop, step)")
def sequence(call: CallSite, start: Value, stop: Value, step: Value | None = None) -> Value:
    if start.type.name in types.MOMENTS or stop.type.name in types.MOMENTS:
        start, stop = casts.to_common([start, stop], "sequence", strings_too=False)
        return let_both(start, stop, lambda first, last: _of_moments(first, last, step))
    given = [start, stop, *filter(None, [step])]
    start, stop, *steps = casts.to_common(given, call.name, strings_too=False)
    if not start.type.is_integer:
        raise Mistake("sequence takes integers, dates or timestamps")
    return _series(start, stop, steps[0] if steps else None, start.type)


def _series(start: Value, stop: Value, step: Value | None, element: types.Type = BIGINT) -> Value:
    if step is None:
        template = _CHECKED.replace("{step}", f"({_DIRECTION})")
        return typed(template, types.array(element), Risk.ANY, start=start, stop=stop)
    return typed(_CHECKED, types.array(element), Risk.ANY, start=start, stop=stop, step=step)


def _of_moments(start: Value, stop: Value, step: Value | None) -> Value:
    """Each element is worked out from the start, so that the 31st comes back after February."""
    months, days, micros = _parts(step)
    is_date = start.type == types.DATE
    if is_date and not (months or days):
        raise Mistake("the step of a sequence of dates must be a day or more")
    held = start.type if not is_date else types.TIMESTAMP if micros else types.TIMESTAMP_NTZ
    first, last = casts.cast(start, held), casts.cast(stop, held)
    least = months * _SHORTEST_MONTH + days * moments.DAY + micros
    sign = values.integer(1) if step else inline(_DIRECTION, BIGINT, start=start, stop=stop)
    guess = inline("{sign} * {least}", BIGINT, sign=sign, least=moments.whole(least))
    guesses = _series(moments.micros_of(first), moments.micros_of(last), guess)
    # One more, since a day is shorter when the clocks go forward.
    counts = inline("range(len({guesses}) + 1)", guesses.type, guesses=guesses)

    def element(count: Value) -> Value:
        turns = inline("{count} * {sign}", BIGINT, count=count, sign=sign)
        parts = (moments.times(turns, n) if n else moments.whole(0) for n in (months, days, micros))
        return time_operators.shifted(first, *parts)

    template = """list_filter({all}, lambda _at:
        CASE WHEN {guess} > 0 THEN _at <= {last} ELSE _at >= {last} END)"""
    every = each(counts, element)
    found = inline(template, every.type, all=every, guess=guess, last=last)
    return casts.cast(found, types.array(start.type))


def _parts(step: Value | None) -> tuple[int, int, int]:
    """The months, days and microseconds."""
    if step is None:
        return 0, 1, 0
    if step.type.name not in types.INTERVAL_UNITS or not (step.is_constant and step.constant):
        raise Untranslatable("a sequence of dates or times whose step is 0, or not a constant")
    if isinstance(step.constant, int):
        return step.constant, 0, 0
    days, micros = intervals.split(intervals.amount(step))
    return 0, days.constant, micros.constant
