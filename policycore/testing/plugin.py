"""The pytest plugin. It is loaded in every project, so it imports the rest only when it is used."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from policycore.engine.engine import Engine

_SECTION = rb"(?m)^[^#\n]*\btool\.policycore\b"  # found without parsing another project's file


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # Other tools have files of this name too.
    if not (file_path.name.lower().endswith(".test.sql") and _is_configured(file_path)):
        return None
    from policycore.testing.collection import SqlFile

    return SqlFile.from_parent(parent, path=file_path)


@pytest.fixture
def policy_engine(request: pytest.FixtureRequest) -> "Engine":
    """A fork of the estate in [tool.policycore]. A failing test explains its last decisions."""
    from policycore.testing import recording

    return recording.engine_for(request)


def _is_configured(path: Path) -> bool:
    projects = (folder / "pyproject.toml" for folder in path.parents)
    nearest = next(filter(Path.is_file, projects), None)
    return nearest is not None and bool(re.search(_SECTION, nearest.read_bytes()))
