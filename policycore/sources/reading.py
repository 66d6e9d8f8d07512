"""What the readers of one load share."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from policycore.language.parser import Item
from policycore.sources import disk
from policycore.sources.completeness import Completeness
from policycore.sources.files import Exclusions
from policycore.sources.inventory import Directory, Inventory
from policycore.sources.scripts import Scripts


class Project(NamedTuple):
    """Files that mean something only together: a Terraform root, a bundle or a dbt project."""

    format: str  # as `policycore init` names it, or "" if it only claims files and reports on them
    anchor: Path  # in a folder, the project applies at the place of this file
    files: frozenset[Path]  # resolved; the project speaks for them, so none is read alone
    read: Callable[[], Iterable[Item]]  # a `Refusal` that it raises is a problem at the anchor
    variant: str = ""  # tells it from other deployments of the same files


class Reading:
    def __init__(
        self, scripts: Scripts, exclusions: Exclusions, catalog: str | None, schema: str | None
    ) -> None:
        self.scripts = scripts
        self.exclusions = exclusions
        self.catalog, self.schema = catalog, schema  # as given for short names
        self.repository = Path()  # resolved; a source may not lead us to a file outside it
        self.formats: dict[str, list[str]] = defaultdict(list)  # the files of each that was met
        self.claimed: set[Path] = set()  # the files of the projects that were met
        self.directory: Directory = {}
        self.first_users: dict[str, str] = {}  # the label of the first project with each unknown
        self.completeness = Completeness()
        self.inventory = self.new_inventory()

    def label(self, folder: Path, variant: str) -> str:
        """Names a project in the same way wherever the repository is checked out."""
        path = os.path.relpath(disk.real_name(folder), self.repository)
        return "/".join(each for each in (path, variant) if each.strip(".")) or "top"

    def new_inventory(self) -> Inventory:
        inventory = Inventory(self.directory, self.scripts.variables.given)
        inventory.completeness = self.completeness
        return inventory

    def flush(self) -> Iterator[Item]:
        """What the unordered files since the last flush said."""
        gathered, self.inventory = self.inventory, self.new_inventory()
        return gathered.items()
