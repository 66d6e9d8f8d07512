"""The macros of a project and its packages, and which of them may bear on access."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import NamedTuple

from policycore.sources.dbt.file_lines import FileLine

BUILT_IN = "dbt"

_IGNORED = r"\{#.*?(?:#\}|\Z)|\{%-?\s*raw\s*-?%\}.*?(?:\{%-?\s*endraw\s*-?%\}|\Z)"
_BLOCK_EDGE = re.compile(
    rf"{_IGNORED}|\{{%[-+]?\s*(end)?(macro|materialization|snapshot|docs)\b\s*(\w*)([^%]*+%\}})?",
    re.DOTALL,
)
_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)|^[ \t]*--[^\n]*", re.DOTALL | re.MULTILINE)
_ASSIGNMENT = re.compile(r"\{%[-+]?\s*set\b")  # `set tags` is Jinja there
_CALLED = re.compile(r"\b(\w++)\s*\(|\bdispatch\s*\(\s*(?:macro_name\s*=\s*)?['\"](\w+)")
_DISPATCHED = re.compile(r"^(?:databricks|spark|default)__")
_HINT = re.compile(r"(?i)\b(?:grant|revoke|(?:create|replace)\s+function)\b")
_BRINGS_SQL = re.compile(r"(?i)\b(?:(?:env_)?var|meta|create|alter|drop)\b")
_GOVERNANCE = re.compile(
    r"(?is)(?<!show )\b(?:(?:GRANT|REVOKE|DENY)\s(?>[^;]{1,300}?\bON\s)[^;]{1,300}?\b(?:TO|FROM)"
    r"|OWNER\s+TO|(?:UN)?SET\s+TAGS?|(?:SET|DROP)\s+MASK|(?:SET|DROP|WITH)\s+ROW\s+FILTER"
    r"|(?:CREATE|REPLACE|DROP)\s+POLICY|ALTER\s+(?:GROUP|SHARE))\b"
)


class JinjaBlock(NamedTuple):
    """A macro, materialization, snapshot or docs block."""

    sort: str
    name: str
    source: str  # with its tags
    body: str
    place: FileLine
    package: str


def blocks(text: str, start: FileLine, package: str) -> Iterator[JinjaBlock]:
    """The blocks of a file. An unclosed one runs to the next, and fails when it is rendered."""
    edges = [edge for edge in _BLOCK_EDGE.finditer(text) if edge[2]]
    line, counted = start.line, 0
    for edge, following in zip(edges, [*edges[1:], None], strict=False):
        if edge[1]:
            continue
        line += text.count("\n", counted, edge.start()) if line else 0
        counted = edge.start()
        body_end = following.start() if following else len(text)
        end = following.end() if following and following[1] else body_end
        source, body = text[edge.start() : end], text[edge.end() : body_end]
        yield JinjaBlock(edge[2], edge[3], source, body, start.at(line), package)


def outside_blocks(text: str) -> str:
    """What dbt passes over in a file of macros or snapshots."""
    pieces, position = [], 0
    for block in blocks(text, FileLine(""), ""):
        start = text.index(block.source, position)
        pieces.append(text[position:start])
        position = start + len(block.source)
    return "".join(pieces) + text[position:]


def governs(text: str) -> bool:
    """Whether Jinja or SQL holds a statement that gives, takes or restricts access."""
    return _GOVERNANCE.search(_ASSIGNMENT.sub("", _COMMENT.sub("", text))) is not None


class Macros:
    def __init__(self, root: str) -> None:
        self.root = root
        self.by_package: dict[str, dict[str, JinjaBlock]] = defaultdict(dict)
        self.materializations: dict[str, JinjaBlock] = {}
        self.search_order: dict[str, list[str]] = {}  # of `dispatch`, by namespace
        self.called: dict[str, JinjaBlock] = {}  # by any rendering so far
        self._by_plain_name: dict[str, list[JinjaBlock]] = defaultdict(list)
        self._names_in: dict[str, set[str]] = {}
        self._bookkeeping: dict[str, bool] = {}
        self._governing: dict[str, bool] = {}
        self.add(
            files(__package__).joinpath("builtins.jinja").read_text("utf-8"),
            FileLine("dbt"),
            BUILT_IN,
        )

    def add(self, text: str, start: FileLine, package: str) -> None:
        for block in blocks(text, start, package):
            if block.sort == "macro":
                self.by_package[package][block.name] = block
                self._by_plain_name[plain_name(block)].append(block)
            elif block.sort == "materialization" and (
                package == self.root or block.name not in self.materializations
            ):
                self.materializations[block.name] = block

    def find(self, name: str, *packages: str) -> JinjaBlock | None:
        for package in packages:
            if block := self.by_package.get(package, {}).get(name):
                return block
        return None

    def dispatch(self, name: str, namespace: str | None, caller: str) -> JinjaBlock | None:
        packages = [caller, self.root, BUILT_IN]
        if namespace:
            packages = self.search_order.get(namespace) or [self.root, namespace]
        prefixes = ("databricks__", "spark__", "default__")
        found = (self.find(prefix + name, each) for each in packages for prefix in prefixes)
        return next(filter(None, found), None)

    def reachable(self, texts: Iterable[str]) -> list[JinjaBlock]:
        """Every macro that these templates may call, going by names alone."""
        found: list[JinjaBlock] = []
        pending = set().union(*map(self._called_by, texts))
        seen = set(pending)
        while pending:
            for block in self._by_plain_name.get(pending.pop(), ()):
                found.append(block)
                pending |= self._called_by(block.body) - seen
                seen |= pending
        return found

    def may_govern(self, text: str) -> bool:
        if text not in self._governing:
            bodies = (block.body for block in self.reachable([text]))
            self._governing[text] = governs(text) or any(map(governs, bodies))
        return self._governing[text]

    def hints_at_access(self, text: str) -> bool:
        """Wider than `may_govern`: a statement may be put together from single words."""
        bodies = (text, *(block.body for block in self.reachable([text])))
        return self.may_govern(text) or any(_HINT.search(_COMMENT.sub("", b)) for b in bodies)

    def is_bookkeeping(self, text: str) -> bool:
        """Whether a hook only calls packages that never speak of access, such as those that log."""
        if text not in self._bookkeeping:
            reached = self.reachable([text])
            own = [text, *(each.body for each in reached if each.package == self.root)]
            self._bookkeeping[text] = (
                any(each.package not in (self.root, BUILT_IN) for each in reached)
                and not any(map(_BRINGS_SQL.search, own))
                and not self.hints_at_access(text)
            )
        return self._bookkeeping[text]

    def _called_by(self, text: str) -> set[str]:
        if text not in self._names_in:
            names = _CALLED.findall(_COMMENT.sub(_jinja_only, text))
            self._names_in[text] = {_DISPATCHED.sub("", "".join(each)) for each in names}
        return self._names_in[text]


def plain_name(block: JinjaBlock) -> str:
    return _DISPATCHED.sub("", block.name)


def _jinja_only(comment: re.Match[str]) -> str:
    """Jinja is rendered in a comment of SQL too."""
    return "" if comment[0].startswith("{#") else comment[0]
