"""What `ref`, `source` and `this` give a template."""

from dataclasses import dataclass, replace
from typing import Any

from policycore.delimited import backticked
from policycore.sources.dbt.nodes import DbtNode


def cte_name(node: DbtNode) -> str:
    """What dbt calls an ephemeral model in the queries that read it."""
    return f"__dbt__cte__{node.alias}"


@dataclass(frozen=True)
class DbtRelation:
    database: str | None = None
    schema: str | None = None
    identifier: str | None = None
    type: str | None = None

    @classmethod
    def of(cls, node: DbtNode) -> "DbtRelation":
        if node.materialized == "ephemeral":
            return cls(identifier=cte_name(node), type="cte")
        return cls(*node.target.parts, type=node.kind.lower().replace(" ", "_") or "table")  # type: ignore[misc]

    @classmethod
    def create(cls, *parts: Any, **named: Any) -> "DbtRelation":
        fields = {key: named[key] for key in cls.__dataclass_fields__ if key in named}
        return cls(*parts, **fields)

    def __str__(self) -> str:
        parts = (self.database, self.schema, self.identifier)
        return ".".join(backticked(str(part)) for part in parts if part)

    def __getattr__(self, name: str) -> Any:
        if name in ("name", "table"):
            return self.identifier
        if name.startswith("is_"):  # is_table, is_view, is_cte, ...
            return self.type == name.removeprefix("is_")
        raise AttributeError(name)

    @property
    def metadata(self) -> dict[str, str]:
        """dbt_utils tells a relation by this."""
        return {"type": "DatabricksRelation"}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key, default)

    def render(self) -> str:
        return str(self)

    def is_hive_metastore(self) -> bool:
        return str(self.database).lower() == "hive_metastore"

    def include(self, **parts: bool) -> "DbtRelation":
        return replace(self, **{part: None for part, is_kept in parts.items() if not is_kept})

    def without_identifier(self) -> "DbtRelation":
        return self.include(identifier=False)

    def incorporate(self, path: dict[str, str] | None = None, **changes: Any) -> "DbtRelation":
        return self.create(**{**vars(self), **(path or {}), **changes})

    def quote(self, **_: bool) -> "DbtRelation":
        return self
