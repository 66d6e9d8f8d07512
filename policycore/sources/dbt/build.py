"""All that one `dbt build` would do, as either reader gives it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from policycore.sources.dbt.config_values import Values
from policycore.sources.dbt.configs import Hook
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.nodes import DbtNode


class RunHook(NamedTuple):
    """A hook of the whole run."""

    when: str  # on-run-start or on-run-end
    hook: Hook
    package: str
    unique_id: str


@dataclass
class Build:
    values: Values
    nodes: list[DbtNode] = field(default_factory=list)
    operations: list[RunHook] = field(default_factory=list)
    disabled: list[DbtNode] = field(default_factory=list)
    never_run: list[tuple[str, FileLine]] = field(default_factory=list)  # such as analyses
    other_targets: list[str] = field(default_factory=list)  # of the profile, unless one was given
    has_every_node: bool = True  # no package is missing, and no file is excluded
    uses_materialization_v2: bool | None = None  # None if the project's flags are not known
