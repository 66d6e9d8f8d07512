"""A pattern as RE2 writes it, and the texts on which RE2 would still differ from Java."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from policycore.translation.errors import Untranslatable
from policycore.translation.regex.characters import LINE_ENDS, Characters, among
from policycore.translation.regex.java import Anchor, Group, Node, PatternParser, Repeat

_LONGEST = 20_000  # characters of a pattern
_MOST_COPIES, _MOST_STEPS = 1000, 150_000  # past these, RE2 does not compile it
_STEPS_OF_CATEGORY = 1500
# Some versions of Java count these as parts of a word, and RE2 does not.
_FOREIGN = r"[^\x00-\x7f\p{P}\p{S}\p{Z}]"


class Pattern:
    def __init__(self, written: str) -> None:
        if len(written) > _LONGEST:
            raise Untranslatable("so long a regular expression")
        parsed = PatternParser(written)
        self._tree, self.groups, self.names = parsed.tree, parsed.groups, parsed.names
        if _steps(self._tree, 1) > _MOST_STEPS:
            raise Untranslatable("so large a regular expression")
        nodes = list(_within(self._tree))
        self._loops = [n.body for n in nodes if isinstance(n, Repeat) and n.most != 1]
        if any(map(_can_be_empty, self._loops)):
            raise Untranslatable("a regular expression that repeats what can be empty")
        self.classes = [each for each in nodes if isinstance(each, Characters)]
        self.anchors = [each for each in nodes if isinstance(each, Anchor)]
        self.can_be_empty = _can_be_empty(self._tree)
        self.is_anchored = _is_anchored(self._tree)
        # Java goes a call deeper for each round, and runs out of stack on a long text.
        self.can_overflow = any(
            isinstance(n, Repeat) and n.most is None and isinstance(n.body, Group) for n in nodes
        )

    def for_re2(self, captured: Collection[int] = ()) -> str:
        """The pattern for RE2. Only the `captured` groups capture, so they are renumbered."""
        for loop in self._loops:
            inner = [each for each in _within(loop) if isinstance(each, Group) and each is not loop]
            if any(each.number in captured for each in inner):  # Java may keep a failed round's
                raise Untranslatable("a group that is captured within a repeated group")
        return _inside(self._tree, captured)

    @property
    def doubts(self) -> list[str]:
        """Patterns for the texts on which an anchor other than `$` means something else to RE2."""
        found = list(_doubts_of_word_edges(self._tree))
        if Anchor.NO_WORD_EDGE in self.anchors:
            found.append(r"[^\x00-\x7f]")
        if Anchor.LINE_START in self.anchors or Anchor.LINE_END in self.anchors:
            found.append(str(among(*LINE_ENDS[1:])))
        if Anchor.LINE_START in self.anchors and self._may_match_at_the_end:
            found.append(r"(?:\A|\n)\z")
        return list(dict.fromkeys(found))

    @property
    def _may_match_at_the_end(self) -> bool:
        return self.can_be_empty or any(each.may_hold("\n") for each in self.classes)

    @property
    def ends_with_its_dollars(self) -> bool:
        """Whether nothing can follow a `$`."""
        return len(list(_before_last_dollars(self._tree))) == self._dollars

    @property
    def _dollars(self) -> int:
        return self.anchors.count(Anchor.LAST_LINE_END)

    @property
    def troubling_line_ends(self) -> str:
        """The characters at the end of a text with which Java's `$` is not RE2's.

        One is harmless if a greedy repeat runs over it to the end, as in `\\s+$`.
        """
        if not self.ends_with_its_dollars:
            return LINE_ENDS
        before = list(_before_last_dollars(self._tree))
        return "".join(
            end for end in LINE_ENDS if not all(_runs_over(each, end) for each in before)
        )

    @property
    def ignores_last_line_break(self) -> bool:
        """Whether it finds the same in a text, once a line break is taken off its end."""
        touches = any(each.may_hold(end) for each in self.classes for end in LINE_ENDS)
        return not (
            touches or self.looks_past_line_break or (self.can_be_empty and not self.is_anchored)
        )

    @property
    def looks_past_line_break(self) -> bool:
        return bool({Anchor.END, Anchor.LINE_START, Anchor.LINE_END} & set(self.anchors))

    @property
    def literal(self) -> str | None:
        """The one text that it matches, if it is that plain."""
        nodes, *others = self._tree.branches
        spans = [n.ranges if isinstance(n, Characters) and not n.categories else () for n in nodes]
        if others or not all(each and each[0][0] == each[-1][1] for each in spans):
            return None
        return "".join(chr(each[0][0]) for each in spans)


@lru_cache(maxsize=256)
def read(written: str) -> Pattern:
    return Pattern(written)


def _within(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Repeat):
        yield from _within(node.body)
    elif isinstance(node, Group):
        for branch in node.branches:
            for each in branch:
                yield from _within(each)


def _inside(group: Group, captured: Collection[int]) -> str:
    return "|".join("".join(_written(n, captured) for n in each) for each in group.branches)


def _written(node: Node, captured: Collection[int]) -> str:
    match node:
        case Anchor():
            return node.value
        case Group(number=number):
            return f"({'' if number in captured else '?:'}{_inside(node, captured)})"
        case Repeat(body, least, most, is_lazy):
            signs = {(0, None): "*", (1, None): "+", (0, 1): "?", (least, least): f"{{{least}}}"}
            count = signs.get((least, most), f"{{{least},{most or ''}}}")
            return f"{_written(body, captured)}{count}{'?' * is_lazy}"
    return str(node)


def _steps(node: Node, copies: int) -> int:
    """About how large RE2's program for it is."""
    if copies > _MOST_COPIES:
        return _MOST_STEPS + 1
    match node:
        case Group(branches):
            return sum(_steps(each, copies) for branch in branches for each in branch)
        case Repeat(body, least, most):
            return _steps(body, copies * max(most or least, 1))
        case Characters(ranges, categories):
            return copies * (4 * len(ranges) + _STEPS_OF_CATEGORY * bool(categories))
    return copies


def _can_be_empty(node: Node) -> bool:
    match node:
        case Group(branches):
            return any(all(map(_can_be_empty, each)) for each in branches)
        case Repeat(body, least):
            return not least or _can_be_empty(body)
    return isinstance(node, Anchor)


def _is_anchored(node: Node) -> bool:
    if isinstance(node, Group):
        return all(each and _is_anchored(each[0]) for each in node.branches)
    return node == Anchor.START


def _before_last_dollars(group: Group) -> Iterator[Node | None]:
    """For each `$` that ends the pattern, what stands before it."""
    for branch in filter(None, group.branches):
        if isinstance(branch[-1], Group):
            yield from _before_last_dollars(branch[-1])
        elif branch[-1] == Anchor.LAST_LINE_END:
            yield branch[-2] if len(branch) > 1 else None


def _runs_over(node: Node | None, line_end: str) -> bool:
    match node:
        case Group([[*_, last]]):
            return _runs_over(last, line_end)
        case Repeat(Characters() as body, _, None, False):
            return all(map(body.surely_holds, "\r\n" if line_end == "\n" else line_end))
    return False


def _doubts_of_word_edges(tree: Group) -> Iterator[str]:
    """A `\\b` before `\\d`, say, is in doubt only where a foreign letter comes before a digit."""
    for group in _within(tree):
        for branch in group.branches if isinstance(group, Group) else ():
            for at in (at for at, each in enumerate(branch) if each == Anchor.WORD_EDGE):
                if after := _sure_character(branch[at + 1 :], 0):
                    yield f"{_FOREIGN}{after}"
                else:
                    yield f"{_sure_character(branch[:at], -1) or ''}{_FOREIGN}"


def _sure_character(nodes: tuple[Node, ...], end: int) -> Characters | None:
    """The ASCII characters of which one must be the first (0) or last (-1) that these match."""
    match nodes[end] if nodes else None:
        case Characters() as found if found.is_ascii:
            return found
        case Repeat(body, least) if least:
            return _sure_character((body,), end)
        case Group([branch]):
            return _sure_character(branch, end)
    return None
