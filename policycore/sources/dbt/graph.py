"""The enabled nodes of a project, and how `ref` and `source` find them."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from policycore.sources.dbt.functions import Lenient
from policycore.sources.dbt.nodes import DbtNode, Described
from policycore.sources.dbt.relations import DbtRelation
from policycore.unknowns import unknown


class NodeGraph:
    def __init__(self, nodes: list[DbtNode], root: str) -> None:
        self.nodes, self.root = nodes, root
        self.by_id = {node.unique_id: node for node in nodes}
        self._by_name: dict[tuple[str, str, str], list[DbtNode]] = defaultdict(list)
        for node in nodes:
            function = node.resource_type if node.resource_type in ("source", "function") else "ref"
            self._by_name[function, node.source_name, node.name].append(node)

    def find(
        self, function: str, names: tuple[str, ...], version: str | None, caller: str
    ) -> DbtNode | None:
        source = names[0] if function == "source" else ""
        package = names[0] if len(names) > 1 and not source else None
        found = [
            node
            for node in self._by_name.get((function, source, names[-1]), ())
            if node.version == (version or node.latest_version) and package in (None, node.package)
        ]
        return min(found, key=lambda n: (n.package != caller, n.package != self.root), default=None)

    def elsewhere(self, names: tuple[str, ...]) -> DbtRelation:
        """Stands for a node of another project, or of a package that is not installed."""
        owner = names[0] if len(names) > 1 else self.root
        catalog, schema = (unknown(f"dbt.{owner}.{part}") for part in ("catalog", "schema"))
        return DbtRelation(catalog, schema, names[-1], "table")

    def named(self, *parts: str) -> DbtNode | None:
        return self._by_full_name.get(".".join(map(str, parts)).lower())

    @cached_property
    def _by_full_name(self) -> dict[str, DbtNode]:
        nodes = [*self.nodes, *self._built]  # a model tells its kind, and a source does not
        return {".".join(node.target.parts).lower(): node for node in nodes}

    @cached_property
    def _built(self) -> list[DbtNode]:
        return [node for node in self.nodes if node.kind]

    # What templates see of a run that builds everything.

    @cached_property
    def graph(self) -> dict[str, Described]:
        sections = {key: Described() for key in ("nodes", "sources", "exposures", "groups")}
        for node in self.nodes:
            section = "sources" if node.resource_type == "source" else "nodes"
            sections[section][node.unique_id] = node.described
        return sections

    @cached_property
    def database_schemas(self) -> list[tuple[str, str]]:
        return sorted({(node.database, node.schema) for node in self._built})

    @cached_property
    def schemas(self) -> list[str]:
        return sorted({schema for _, schema in self.database_schemas})

    @cached_property
    def results(self) -> list[Any]:
        return [Lenient(node=node.described, status="success") for node in self._built]

    @cached_property
    def selected_resources(self) -> dict[str, None]:
        return dict.fromkeys(node.unique_id for node in self._built)
