"""Reads a pattern of java.util.regex. What RE2 cannot do, or what is invalid, is refused."""

import re
from dataclasses import dataclass
from enum import Enum

from policycore.sql.syntax import cited
from policycore.translation.errors import Untranslatable
from policycore.translation.regex import characters
from policycore.translation.regex.characters import Characters, among

_DEEPEST = 50
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_CATEGORY = r"L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cf]"
_HEX = "[0-9a-fA-F]"


class Anchor(Enum):
    """Each value is the nearest that RE2 has."""

    START = r"\A"
    END = r"\z"
    LAST_LINE_END = "$"  # Java's also matches before a line break that ends the text
    LINE_START = "(?m:^)"
    LINE_END = "(?m:$)"
    WORD_EDGE = r"\b"
    NO_WORD_EDGE = r"\B"


@dataclass(frozen=True)
class Group:
    branches: tuple[tuple["Node", ...], ...]
    number: int | None = None


@dataclass(frozen=True)
class Repeat:
    body: Characters | Group
    least: int
    most: int | None
    is_lazy: bool


Node = Characters | Anchor | Group | Repeat

_ESCAPED_ANCHORS = {
    "A": Anchor.START,
    "z": Anchor.END,
    "Z": Anchor.LAST_LINE_END,
    "b": Anchor.WORD_EDGE,
    "B": Anchor.NO_WORD_EDGE,
}


class PatternParser:
    def __init__(self, pattern: str) -> None:
        self._text = re.sub(r"\\Q(.*?)(?:\\E|\Z)|\\.", _unquoted, pattern, flags=re.S)
        self._at = self._depth = 0
        self._flags = frozenset[str]()
        self.groups = 0
        self.names: dict[str, int] = {}
        self.tree = Group(self._branches())
        if self._at < len(self._text):
            raise self._refusal()

    def _take(self, expected: str) -> re.Match[str] | None:
        if found := re.compile(expected, re.S).match(self._text, self._at):
            self._at = found.end()
        return found

    def _refusal(self) -> Untranslatable:
        rest = self._text[self._at :] or self._text
        return Untranslatable(f"this regular expression, at {cited(rest)}")

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise self._refusal()

    def _branches(self) -> tuple[tuple[Node, ...], ...]:
        branches: list[list[Node]] = [[]]
        while not self._take(r"(?=\))|\Z"):
            if self._take(r"\|"):
                branches.append([])
            elif found := self._take(r"\(\?([ims]*)(?:-([ims]*))?\)"):
                self._set_flags(found)
            else:
                branches[-1].append(self._anchor() or self._repeated(self._atom()))
        return tuple(map(tuple, branches))

    def _set_flags(self, found: re.Match[str]) -> None:
        self._flags = self._flags.union(found[1]).difference(found[2] or "")

    def _anchor(self) -> Anchor | None:
        by_line = "m" in self._flags
        if self._take(r"\^"):
            return Anchor.LINE_START if by_line else Anchor.START
        if self._take(r"\$"):
            return Anchor.LINE_END if by_line else Anchor.LAST_LINE_END
        found = self._take(r"\\([AzZbB])")
        return _ESCAPED_ANCHORS[found[1]] if found else None

    def _atom(self) -> Characters | Group:
        if self._take(r"(?=[*+?{])"):  # this is where a possessive quantifier ends up
            raise self._refusal()
        if self._take(r"\("):
            return self._group()
        if self._take(r"\["):
            return self._class()
        if self._take(r"\."):
            return ~among(*("" if "s" in self._flags else characters.LINE_ENDS))
        return self._named_class() or self._cased(among(self._character()))

    def _repeated(self, body: Characters | Group) -> Node:
        if found := self._take(r"[*+?]"):
            least, most = int(found[0] == "+"), 1 if found[0] == "?" else None
        elif found := self._take(r"\{([0-9]{1,4})(,?)([0-9]{0,4})\}"):
            least = int(found[1])
            most = int(found[3]) if found[3] else None if found[2] else least
            if (most is not None and most < least) or (found[3] and not found[2]):
                raise self._refusal()
        else:
            return body
        return Repeat(body, least, most, is_lazy=bool(self._take(r"\?")))

    def _group(self) -> Group:
        self._descend()
        outer, number = self._flags, None
        if found := self._take(r"\?([ims]*)(?:-([ims]*))?:"):
            self._set_flags(found)
        else:
            number = self.groups = self.groups + 1
            found = self._take(r"\?<([a-zA-Z][a-zA-Z0-9]*)>")
            if found and self.names.setdefault(found[1], number) != number:
                raise self._refusal()
        branches = self._branches()
        if not self._take(r"\)"):
            raise self._refusal()
        self._flags, self._depth = outer, self._depth - 1
        return Group(branches, number)

    def _class(self) -> Characters:
        self._descend()
        is_negated = self._take(r"\^")
        found = self._members(may_nest=True)
        while self._take(r"&&(?![&\]^])"):
            # Versions of Java differ on what a mix of members and classes means here.
            found &= self._class() if self._take(r"\[") else self._members(may_nest=False)
        if not self._take(r"\]"):
            raise self._refusal()
        self._depth -= 1
        return ~found if is_negated else found

    def _members(self, may_nest: bool) -> Characters:
        """The first may be a `]`."""
        found = []
        while True:
            if self._take(r"(?=&&|\\v-)" if may_nest else r"(?=&&|\\v-|\[)"):
                raise self._refusal()
            is_nested = self._take(r"\[")
            found.append(self._class() if is_nested else self._named_class() or self._range())
            if self._take(r"(?=\]|&&)"):
                return characters.union(found)

    def _range(self) -> Characters:
        first = self._character()
        last = self._character() if self._take(r"-(?![\[\]])") else first
        if last < first:
            raise self._refusal()
        return self._cased(characters.between(first, last))

    def _named_class(self) -> Characters | None:
        if found := self._take(r"\\([dwshvDWSHV])"):
            named = characters.SHORTHANDS[found[1].lower()]
        elif found := self._take(rf"\\([pP])\{{({'|'.join(characters.POSIX)})\}}"):
            named = self._cased(characters.POSIX[found[2]])
        elif found := self._take(rf"\\([pP])(?:\{{(?:Is)?({_CATEGORY})\}}|([LMNPSZ]))"):
            if "i" in self._flags and found[2] in ("Lu", "Ll", "Lt"):
                raise self._refusal()
            return Characters(categories=rf"\{found[1]}{{{found[2] or found[3]}}}")
        else:
            return None
        return ~named if found[1].isupper() else named

    def _character(self) -> str:
        if found := self._take(r"([^\\])|\\([^a-zA-Z0-9])"):
            return found[1] or found[2]
        if found := self._take(r"\\([tnrfae])"):
            return _CONTROLS[found[1]]
        if found := self._take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(found[1], 8))
        if found := self._take(rf"\\x({_HEX}{{2}})|\\u({_HEX}{{4}})|\\x\{{({_HEX}{{1,6}})\}}"):
            code = int(found[1] or found[2] or found[3], 16)
            if code < 0xD800 or 0xE000 <= code <= 0x10FFFF:
                return chr(code)
        raise self._refusal()

    def _cased(self, found: Characters) -> Characters:
        return found.in_either_case() if "i" in self._flags else found


def _unquoted(found: re.Match[str]) -> str:
    """What stands between \\Q and \\E, one escape for each character."""
    return found[0] if found[1] is None else "".join(rf"\x{{{ord(c):x}}}" for c in found[1])
