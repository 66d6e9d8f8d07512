"""A rough bound on how large a value can grow. One that could exhaust memory counts as risky.

`replace(replace(s, 'a', '<many>'), 'a', '<many>')` raises no error of its own. But if it ran on
hidden rows, with an `s` that is empty for all but one, it would reveal whether that row exists.
"""

from collections.abc import Iterable, Sequence
from math import prod

from policycore.translation.values import TYPICAL_SIZE, Value, sized

# What these give may be as large as the product of their arguments.
_MULTIPLYING = frozenset(
    {"replace", "regexp_replace", "array_join", "concat_ws", "repeat", "array_repeat"}
)
_REPEATING = frozenset({"repeat", "array_repeat", "space", "lpad", "rpad"})


def of_call(name: str, arguments: Sequence[Value], bodies: Iterable[Value], result: Value) -> Value:
    """The result, with its size estimated. `bodies` are those of the call's lambdas."""
    if result.is_constant:
        return result
    sizes = [each.size for each in arguments] or [1]
    if name in _REPEATING:
        sizes += [abs(each.constant) for each in arguments if isinstance(each.constant, int)]
    size = sum(sizes)
    if name in _MULTIPLYING:
        size = max(size, sizes[0] * max(sizes[1:], default=1))
    size *= prod(max(1, each.size // TYPICAL_SIZE) for each in bodies)
    grown = 2 * size if result.type.has_any_size else size  # as `hex` does
    return sized(result, grown)
