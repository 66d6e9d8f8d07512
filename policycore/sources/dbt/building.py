"""From a project's nodes to statements, in the order in which `dbt build` runs them."""

import posixpath
from collections.abc import Iterator

from policycore.errors import Problem
from policycore.language import statements as s
from policycore.language import types
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.sources.dbt import governance
from policycore.sources.dbt.build import Build, RunHook
from policycore.sources.dbt.configs import Hook, listed
from policycore.sources.dbt.graph import NodeGraph
from policycore.sources.dbt.hooks import Hooks
from policycore.sources.dbt.macros import governs
from policycore.sources.dbt.nodes import DbtNode
from policycore.sources.dbt.queries import NodeQueries
from policycore.sources.dbt.unapplied import unapplied
from policycore.sources.reading import Reading
from policycore.sources.scripts import Scripts


class Builder:
    def __init__(self, build: Build, reading: Reading) -> None:
        self._build = build
        self._renderer = renderer = build.values.renderer
        renderer.graph = NodeGraph(build.nodes, renderer.macros.root)
        self._queries = NodeQueries(build, renderer.graph)
        self._hooks = Hooks(build.values, reading.scripts.variables.given)
        self._context = renderer.target.get("database", ""), renderer.target.get("schema", "")
        self._built: dict[str, DbtNode] = {}

    def items(self) -> Iterator[Item]:
        requested = self._requested_operations()
        yield from self._operations("on-run-start", self._build.operations)
        for node in self._queries.in_order():
            yield from self._node(node)
        yield from self._operations("on-run-end", [*self._build.operations, *requested])
        yield from self._hooks.idle()
        yield from unapplied(self._build)

    def _requested_operations(self) -> list[RunHook]:
        """The macros that `--var dbt.operations` names, among those of this project."""
        macros, names = self._renderer.macros, self._renderer.variables.given("dbt.operations")
        found = (macros.find(name.strip(), macros.root) for name in (names or "").split(","))
        return [
            RunHook("on-run-end", hook, each.package, f"macro.{each.package}.{each.name}")
            for each in filter(None, found)
            for hook in [Hook(f"{{% do {each.name}() %}}", each.place)]
        ]

    def _operations(self, when: str, operations: list[RunHook]) -> Iterator[Item]:
        for each in (each for each in operations if each.when == when):
            items = self._hooks.run(each.hook, each.unique_id, None, each.package)
            yield from self._in_session(items)

    def _in_session(self, items: list[Item]) -> list[Item]:
        """A connection starts in the target's schema, and a hook's USE ends with it."""
        if not any(isinstance(each, s.Statement) for each in items):
            return items
        use = s.Use(s.Ref("SCHEMA", self._context), origin=items[0].origin)
        return [use, *items, s.EndOfFile()]

    def _node(self, node: DbtNode) -> Iterator[Item]:
        for problem in node.config.problems:
            yield problem._replace(origin=problem.origin._replace(address=node.unique_id))
        body = self._queries.body(node)
        own = self._hooks.run_by_query(node, self._queries.ways(node))
        if node.materialized == "ephemeral":
            yield from self._in_session(own)
            return
        if node.resource_type != "source":
            yield from self._clash(node)
        yield from self._in_session([*own, *self._hooked(node, "pre-hook")])
        protections = [
            *governance.protections(node, self._build),
            *governance.tags(node, self._build),
        ]
        after = self._in_session(self._hooked(node, "post-hook"))
        yield self._declaration(node, body, any(map(_names_columns, (*protections, *after))))
        yield from self._python_statements(node)
        yield from governance.grants(node)
        yield from protections
        yield from _comments(node)
        yield from after

    def _hooked(self, node: DbtNode, when: str) -> list[Item]:
        hooks = () if node.resource_type == "source" else node.config.hooks[when]
        return [item for hook in hooks for item in self._hooks.run(hook, node.unique_id, node)]

    def _clash(self, node: DbtNode) -> Iterator[Problem]:
        name = ".".join(node.target.parts).lower()
        other = self._built.setdefault(f"{node.kind == 'FUNCTION'} {name}", node)
        if other is not node:
            advice = "Give one another alias or schema."
            if other.unique_id == node.unique_id:
                advice = "If `enabled` chooses one of them, give --var dbt.target=NAME or the like."
            message = f"{other.path or other.unique_id} builds {name} too"
            yield Problem(node.origin(), "refused", message, advice)

    def _declaration(self, node: DbtNode, body: s.Code | None, needs_columns: bool) -> s.Declare:
        declared = s.Declare(node.target, body=body, context=self._context, origin=node.origin())
        contract = node.config.values.get("contract")
        if node.resource_type == "function":
            declared.columns, returns = _signature(node)
            declared.body = body and body._replace(returns=types.returned(returns))
        elif node.kind == "TABLE" and isinstance(contract, dict) and contract.get("enforced"):
            declared.columns = tuple(
                s.ColumnDefinition(each.name, str(each.properties.get("data_type") or ""))
                for each in node.columns
            )
        elif node.kind == "TABLE" and node.resource_type == "model" and body and needs_columns:
            names = self._queries.columns(body)
            declared.columns = tuple(map(s.ColumnDefinition, names)) if names else None
        if node.kind == "TABLE" and "://" in (root := str(node.config.values.get("location_root"))):
            is_full = node.config.flag("include_full_name_in_path", False)
            declared.location = posixpath.join(root, *node.target.parts[0 if is_full else 2 :])
        return declared

    def _python_statements(self, node: DbtNode) -> Iterator[Item]:
        if node.language != "python" or node.resource_type != "model":
            return
        # We do not follow the model's function, so a possible change of access is only reported.
        scripts = Scripts(Variables({}))
        items = [*scripts.read(node.code, node.place.file, None, "python"), *scripts.finish()]
        found = (each for each in items if isinstance(each, Problem) and each.kind != "syntax")
        if (first := next(found, None)) or governs(node.code):
            origin = node.origin(node.place.at(first.line) if first and node.place.line else None)
            message = "this Python model may change access"
            yield Problem(origin, "unsupported", message, "Move that to a post-hook.")


def _names_columns(item: Item) -> bool:
    if isinstance(item, s.SetRowFilter):
        return item.use is not None
    return isinstance(item, s.SetMask | s.SetTags) and bool(item.column)


def _signature(node: DbtNode) -> tuple[tuple[s.ColumnDefinition, ...], str]:
    arguments = [
        each for each in listed(node.properties.get("arguments")) if isinstance(each, dict)
    ]
    parameters = tuple(
        s.ColumnDefinition(str(each.get("name")), str(each.get("data_type") or ""))
        for each in arguments
    )
    returns = node.properties.get("returns")
    return parameters, str(returns.get("data_type") or "") if isinstance(returns, dict) else ""


def _comments(node: DbtNode) -> Iterator[s.SetComment]:
    """Descriptions are kept even without `persist_docs`, since they still describe the object."""
    columns = [(each.properties, each.name, each.place) for each in node.columns if each.name]
    for properties, column, place in ((node.properties, None, node.place), *columns):
        if text := str(properties.get("description") or "").strip():
            yield s.SetComment(node.target, text, column, if_exists=True, origin=node.origin(place))
