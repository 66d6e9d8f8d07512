"""What a dbt project builds and reads, whether its files or its manifest tell."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from policycore.delimited import backticked
from policycore.errors import Origin
from policycore.language.statements import Ref
from policycore.sources.dbt.configs import NodeConfig
from policycore.sources.dbt.file_lines import FileLine

# The materializations of dbt-databricks. An ephemeral model is no securable.
KINDS = {
    **dict.fromkeys(("table", "incremental", "seed", "snapshot"), "TABLE"),
    "view": "VIEW",
    "materialized_view": "MATERIALIZED VIEW",
    "streaming_table": "STREAMING TABLE",
    "metric_view": "METRIC VIEW",
    "function": "FUNCTION",
    "ephemeral": "",
}


class NodeColumn(NamedTuple):
    properties: dict[str, Any]  # name, description, data_type, column_mask, databricks_tags, ...
    place: FileLine

    @property
    def name(self) -> str:
        return str(self.properties["name"]).strip("`")


class Described(dict[str, Any]):
    """A node as templates see it. Its size does not count against their limits."""


@dataclass(eq=False)
class DbtNode:
    resource_type: str  # model, seed, snapshot, function or source
    package: str
    name: str
    place: FileLine
    fqn: list[str] = field(default_factory=list)
    path: str = ""  # from the root of its package
    code: str = ""  # Jinja, or Python
    language: str = "sql"
    source_name: str = ""
    version: str | None = None
    latest_version: str | None = None
    config: NodeConfig = field(default_factory=NodeConfig)
    properties: dict[str, Any] = field(default_factory=dict)  # description, arguments, returns, ...
    columns: list[NodeColumn] = field(default_factory=list)
    database: str = ""
    schema: str = ""
    alias: str = ""
    compiled: str | None = None  # the query as dbt rendered it, if a manifest has it
    depends_on: list[str] = field(default_factory=list)  # unique IDs, if a manifest has them

    @property
    def unique_id(self) -> str:
        version = self.version and f"v{self.version}"
        parts = (self.resource_type, self.package, self.source_name, self.name, version)
        return ".".join(filter(None, parts))

    @property
    def materialized(self) -> str:
        if self.resource_type != "model":
            return self.resource_type
        return str(self.config.values.get("materialized") or "view")

    @property
    def kind(self) -> str:
        """The kind of its securable. A source's is not known, and a custom one's is guessed."""
        if self.resource_type == "source":
            return ""
        return KINDS.get(self.materialized, "VIEW" if "view" in self.materialized else "TABLE")

    @property
    def target(self) -> Ref:
        return Ref(self.kind, (self.database, self.schema, self.alias))

    def origin(self, place: FileLine | None = None) -> Origin:
        return (place or self.place).origin(self.unique_id)

    @cached_property
    def described(self) -> Described:
        """`describe()`, remembered. Ask only once the node's names are final."""
        return self.describe()

    def describe(self) -> Described:
        config = self.config.as_dict() | {"materialized": self.materialized}
        columns = {each.name: _described(each.properties) for each in self.columns}
        return Described(
            _described(self.properties),
            name=self.name,
            unique_id=self.unique_id,
            fqn=list(self.fqn),
            resource_type=self.resource_type,
            package_name=self.package,
            database=self.database,
            schema=self.schema,
            alias=self.alias,
            identifier=self.alias,
            source_name=self.source_name,
            path=self.path.partition("/")[2],
            original_file_path=self.path,
            version=self.version,
            latest_version=self.latest_version,
            config=config,
            meta=config["meta"],
            tags=config["tags"],
            columns=columns,
            language=self.language,
            raw_code=self.code,
            relation_name=".".join(map(backticked, self.target.parts)),
            depends_on={"nodes": list(self.depends_on), "macros": []},
        )


def _described(properties: dict[str, Any]) -> dict[str, Any]:
    """dbt takes `meta` and `tags` beside a column's name or in its config, and shows both."""
    config = properties.get("config")
    shared: dict[str, Any] = {"meta": {}, "tags": []}
    for key in shared:
        in_config = config.get(key) if isinstance(config, dict) else None
        shared[key] = in_config or properties.get(key) or shared[key]
    return {"description": "", "data_type": None, **properties, **shared, "config": shared}
