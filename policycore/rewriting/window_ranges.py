"""The `window` of a measure: which rows count, given the row on which it is anchored."""

import re
from typing import NamedTuple

from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited

MOST_WINDOWS = 16

_UNITS = {unit: (1, unit) for unit in ("year", "month", "day", "hour", "minute", "second")}
_UNITS |= {"quarter": (3, "month"), "week": (7, "day")}
_STEP = rf"(?P<number>[0-9]{{1,9}})(?: (?P<unit>{'|'.join(_UNITS)})s?)?"
_RANGE = re.compile(
    rf"current|cumulative|all|(?:trailing|leading) {_STEP}(?: (?P<anchor>inclusive|exclusive))?"
)
_OFFSET = re.compile(rf"(?P<sign>[+-]?){_STEP}")

# Both `trailing 3 day` and `trailing 3 day inclusive` span three days.
_TESTS = {
    "all": "TRUE",
    "current": "{row} <=> {anchor}",
    "cumulative": "{row} <= {anchor}",
    "trailing": "{row} >= {anchor} - {length} AND {row} < {anchor}",
    "trailing inclusive": "{row} > {anchor} - {length} AND {row} <= {anchor}",
    "leading": "{row} > {anchor} AND {row} <= {anchor} + {length}",
    "leading inclusive": "{row} >= {anchor} AND {row} < {anchor} + {length}",
}


class Window(NamedTuple):
    """`length` and `shift` are SQL, which holds none of the YAML's own text but digits."""

    order: str
    extent: str
    length: str
    shift: str
    takes_last: bool

    def test(self, row: str, anchor: str) -> str:
        """Whether a row lies in the window. Both are given as SQL for their value of `order`."""
        shifted = f"({anchor} {self.shift})" if self.shift else anchor
        return _TESTS[self.extent].format(row=row, anchor=shifted, length=self.length)


def read_windows(entries: object) -> tuple[Window, ...]:
    """What a measure has under `window`, which may be nothing."""
    listed = entries or []
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise UnreadableBody("'window' in a metric view must be a list of mappings")
    if len(listed) > MOST_WINDOWS:
        raise UnreadableBody(f"a measure may have {MOST_WINDOWS} windows")
    return tuple(map(_window, listed))


def _window(entry: dict[object, object]) -> Window:
    def matched(key: str, pattern: re.Pattern[str]) -> re.Match[str]:
        written = " ".join(str(entry.get(key) or "").lower().split())
        if match := pattern.fullmatch(written):
            return match
        raise UnreadableBody(f"a window's '{key}' cannot be {cited(written)}")

    if others := entry.keys() - {"order", "range", "semiadditive", "offset"}:
        raise UnreadableBody(f"a window has no {cited(min(map(str, others)))}")
    order = str(entry.get("order") or "").strip().strip("`").lower()
    if not order:
        raise UnreadableBody("a window needs 'order'")
    span = matched("range", _RANGE)
    extent = span[0].split()[0] + " inclusive" * (span["anchor"] == "inclusive")
    shift = ""
    if entry.get("offset"):
        offset = matched("offset", _OFFSET)
        shift = f"{offset['sign'] or '+'} {_step(offset)}"
    end = matched("semiadditive", re.compile("first|last"))[0]
    return Window(order, extent, _step(span) if span["number"] else "", shift, end == "last")


def _step(match: re.Match[str]) -> str:
    """With no unit, the dimension is a number."""
    if not match["unit"]:
        return str(int(match["number"]))
    factor, unit = _UNITS[match["unit"]]
    return f"INTERVAL '{int(match['number']) * factor}' {unit.upper()}"
