"""The function in the repository that a wheel task starts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from policycore.errors import Refusal
from policycore.sources import disk, files
from policycore.sources.bundles.configuration import matching
from policycore.sources.reading import Reading

_METADATA = ("pyproject.toml", "setup.py", "setup.cfg")
_FUNCTION = r"([A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+):([A-Za-z_]\w*+)"


def entry_point(reading: Reading, folder: Path, written: str) -> tuple[Path, str] | None:
    """From `package:name`: the module's file, and Python that calls the function."""
    package, _, name = written.partition(":")
    package = package.replace("-", "_")
    entry = re.compile(rf"""(?<![\w-]){re.escape(name)}["']? *= *["']?{_FUNCTION}""")
    found = [
        (project, module, function)
        for project, text in _projects(reading, folder)
        for module, function in entry.findall(text)
        if package.lower() in text.lower().replace("-", "_")
    ]
    # A name that the package's metadata lacks is a function of the package itself.
    if re.fullmatch(_FUNCTION, f"{package}:{name}"):
        found.append((folder, package, name))
    found.sort(key=lambda each: not each[1].startswith(package))
    for project, module, function in found:
        for top in (project, project / "src"):
            stem = top.joinpath(*module.split("."))
            for path in filter(disk.is_file, (Path(f"{stem}.py"), stem / "__init__.py")):
                return path, f"from {module} import {function}; {function}()"
    return None


def _projects(reading: Reading, folder: Path) -> Iterator[tuple[Path, str]]:
    for path in (p for name in _METADATA for up in ("", "*/") for p in matching(folder, up + name)):
        if files.lies_in(path, reading.repository):
            with suppress(Refusal):
                yield path.parent, files.read_text(path)
