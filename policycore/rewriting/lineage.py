"""What a table or column is made from, and what is made from it, as far as the asker may see."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from policycore.decision import requests
from policycore.errors import PermissionDenied, RequestError, printable
from policycore.explain import messages
from policycore.explain.tree import with_branches
from policycore.language.quoting import quote_name, split_name
from policycore.lineage import governed
from policycore.lineage.graph import Graph
from policycore.metastore.estate import Estate

MASKED = "MASKED"

_Place = tuple[str, str]  # a table, and a column or ""


class Node(NamedTuple):
    """A table, view or column. One that the asker cannot browse has only a number."""

    name: str
    kind: str  # the table's, or MASKED


class Edge(NamedTuple):
    source: Node
    target: Node


@dataclass(frozen=True)
class Lineage:
    """The edges that lead to `root` and those that lead from it, nearest first."""

    root: Node
    upstream: tuple[Edge, ...]
    downstream: tuple[Edge, ...]

    def to_dict(self) -> dict[str, Any]:
        def listed(edges: tuple[Edge, ...]) -> list[dict[str, Any]]:
            return [{"source": a._asdict(), "target": b._asdict()} for a, b in edges]

        sides = {"upstream": listed(self.upstream), "downstream": listed(self.downstream)}
        return self.root._asdict() | sides

    def to_json(self) -> str:
        return orjson.dumps(self.to_dict(), option=orjson.OPT_INDENT_2).decode()

    def to_mermaid(self) -> str:
        edges = list(dict.fromkeys([*self.upstream, *self.downstream]))
        nodes = dict.fromkeys([self.root, *(node for edge in edges for node in edge)])
        ids = {node: f"n{number}" for number, node in enumerate(nodes)}
        lines = [f'    {ids[node]}["{_entities(node.name)}"]' for node in nodes]
        lines += [f"    {ids[source]} --> {ids[target]}" for source, target in edges]
        return "\n".join(["flowchart LR", *lines])

    def __str__(self) -> str:
        lines = [_label(self.root)]
        sides = {"upstream": [edge[::-1] for edge in self.upstream], "downstream": self.downstream}
        for title, edges in sides.items():
            children: dict[Node, list[Node]] = {}
            for near, far in edges:
                children.setdefault(near, []).append(far)
            lines += [title, *_tree(self.root, children)] if edges else []
        return "\n".join(map(printable, lines))


def trace(estate: Estate, name: str, asker: str | None, workspace: str) -> Lineage:
    """`asker` is None for the trusted caller, who sees everything."""
    table, column = root = _resolve(estate, name)

    def is_visible(each: str) -> bool:
        if asker is None:
            return estate.kind_of(each) is not None
        return estate.evaluator.holds("sees_lineage", asker, each, workspace)

    if not is_visible(table):
        if asker is None:
            raise RequestError(f"there is no table or view {table}")
        request = requests.Request(asker, "DESCRIBE", table, workspace, "serverless")
        raise PermissionDenied(messages.denial_message(estate, request, table))
    layout = estate.facts.layout(table)
    if column and layout is not None and column not in layout:
        raise RequestError(f"{estate.describe(table)} has no column {column}")
    flows, masked = Graph(estate, governed.writes(estate)), dict[_Place, Node]()

    def node(place: _Place) -> Node:
        if is_visible(place[0]):
            return Node(".".join(filter(None, place)), estate.kind_of(place[0]))
        return masked.setdefault(place, Node(f"(masked {len(masked) + 1})", MASKED))

    def sources(place: _Place) -> list[_Place]:
        return [flow[:2] for flow in flows.into(place[0]) if flow[2:] == place]

    def targets(place: _Place) -> list[_Place]:
        return [flow[2:] for flow in flows.out_of(place[0]) if flow[:2] == place]

    upstream = [Edge(node(far), node(near)) for near, far in _walk(root, sources, is_visible)]
    downstream = [Edge(node(near), node(far)) for near, far in _walk(root, targets, is_visible)]
    return Lineage(node(root), tuple(upstream), tuple(downstream))


def _resolve(estate: Estate, name: str) -> _Place:
    """A name of four parts is a column's."""
    parts = split_name(name) if isinstance(name, str) else None
    if parts and len(parts) == 4:
        table = ".".join(map(quote_name, parts[:3]))
        return _resolve(estate, table)[0], parts[3].lower()
    return requests.interpretations(estate, "SELECT", name)[0], ""


def _walk(
    root: _Place, step: Callable[[_Place], list[_Place]], is_visible: Callable[[str], bool]
) -> Iterator[tuple[_Place, _Place]]:
    """Breadth first. What lies beyond a masked node is not shown."""
    pending, seen = deque([root]), {root}
    while pending:
        near = pending.popleft()
        # Masked ones last, or their order would hint at their names.
        for far in sorted(step(near), key=lambda place: not is_visible(place[0])):
            yield near, far
            if far not in seen and is_visible(far[0]):
                seen.add(far)
                pending.append(far)


def _tree(root: Node, children: dict[Node, list[Node]]) -> Iterator[str]:
    """What lies beyond a node is drawn once. Where the node comes again, dots stand for it."""
    undrawn = children.copy()
    for node, branches, _ in with_branches(root, lambda each: undrawn.pop(each, []), arm="──"):
        is_repeat = node in children and node not in undrawn
        if branches:  # the root has none, and the caller has printed it
            yield f"{branches}{_label(node)}{' ...' * is_repeat}"


def _label(node: Node) -> str:
    return node.name if node.kind == MASKED else f"{node.name} ({node.kind.lower()})"


def _entities(text: str) -> str:
    """Mermaid reads #35; as the character of that number."""
    return "".join(
        each if each.isalnum() or each in "._- ()" else f"#{ord(each)};" for each in text
    )
