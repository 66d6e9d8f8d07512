"""What one rendering of a template gave, and what it did on the way."""

from dataclasses import dataclass, field
from typing import Any

from jinja2 import TemplateSyntaxError

from policycore.sources.dbt.budget import TooMuch
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.macros import JinjaBlock
from policycore.sources.dbt.nodes import DbtNode
from policycore.sources.dbt.relations import DbtRelation


@dataclass
class RenderError:
    message: str
    error: Exception
    place: FileLine | None = None  # of the macro that failed
    line: int = 1  # in that macro, or in the template

    @property
    def is_past_a_limit(self) -> bool:
        return isinstance(self.error, TooMuch | RecursionError | MemoryError)

    @property
    def is_syntax(self) -> bool:
        return isinstance(self.error, TemplateSyntaxError)

    def where(self, template: FileLine) -> FileLine:
        start = self.place or template
        return start.at(start.line and start.line + self.line - 1)


@dataclass
class Rendered:
    """One way through a template."""

    output: Any = ""
    failure: RenderError | None = None
    configs: list[dict[str, Any]] = field(default_factory=list)
    executed: list[str] = field(default_factory=list)  # by run_query and its kin
    reads: dict[DbtRelation, DbtNode | None] = field(default_factory=dict)  # by ref and source
    unresolved: list[str] = field(default_factory=list)  # calls of those that name no node
    absent: list[str] = field(default_factory=list)  # macros whose source is not here
    macros: dict[str, JinjaBlock] = field(default_factory=dict)  # those that were called
    asked_if_incremental: bool = False
    asked_target: bool = False
