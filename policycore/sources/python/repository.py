"""The files that Python may import and read: those of its own repository, and no others."""

import os
from pathlib import Path, PurePosixPath

from policycore import limits
from policycore.errors import Refusal
from policycore.sources import disk, files

# Code sees its repository here, so that no answer depends on where it is checked out.
MOUNT = PurePosixPath("/Workspace/repository")

_CONFIGURATION = (".json", ".yml", ".yaml", ".toml", ".csv", ".sql", ".txt")


class Repository:
    def __init__(self, root: Path | None) -> None:
        self.root = root  # resolved; text that came from no file has none
        self._folders: dict[Path, list[Path]] = {}
        self._modules: dict[tuple[Path, str], Path | None] = {}

    def holds(self, path: Path) -> bool:
        return self.root is not None and files.lies_in(path, self.root)

    def mounted(self, path: Path) -> PurePosixPath:
        """The path as code sees it."""
        return MOUNT / Path(os.path.relpath(disk.real_name(path), self.root)).as_posix()

    def locate(self, written: str, start: Path) -> list[Path]:
        """Where a path in code may lead: from the running file's folder, or else from the top."""
        path = PurePosixPath(written)
        if self.root is None or not written.isprintable():
            return []
        if path.is_relative_to(MOUNT):
            top = os.path.relpath(self.root, disk.real_name(start))
            found = [Path(start, top, path.relative_to(MOUNT))]
        else:
            found = [] if path.is_absolute() else [each / path for each in self.upward(start)]
        return [each for each in map(_tidy, found) if self.holds(each)]

    def upward(self, folder: Path) -> list[Path]:
        """The folder and those around it, spelled from the folder as it was given."""
        if self.root is None or not self.holds(folder):
            return []
        depth = len(disk.resolved(folder).relative_to(self.root).parts)
        return [_tidy(folder.joinpath(*[".."] * n)) for n in range(depth + 1)]

    def configuration(self, written: str, start: Path) -> tuple[Path, str] | None:
        """A file of settings or SQL, and its text. Hidden files may hold secrets: none is read."""
        for path in self.locate(written, start):
            assert self.root is not None
            real = disk.resolved(path)
            if not disk.is_file(real) or real.suffix.lower() not in _CONFIGURATION:
                continue
            is_hidden = any(part[0] == "." for part in real.relative_to(self.root).parts)
            if is_hidden or disk.size_of(real) > limits.PYTHON_CHARACTERS:
                return None
            try:
                return path, files.read_text(path)
            except Refusal:
                return None
        return None

    def module(self, name: str, folders: list[Path]) -> Path | None:
        """A module's file, or the folder of a package that has no `__init__.py`."""
        found = [path for each in folders if (path := self._module_in(each, name))]
        return min(found, key=lambda path: path.suffix != ".py", default=None)

    def import_folders(self, folder: Path) -> list[Path]:
        if folder not in self._folders:
            self._folders[folder] = [
                f for above in self.upward(folder) for f in (above, above / "src")
            ]
        return self._folders[folder]

    def _module_in(self, folder: Path, name: str) -> Path | None:
        if (folder, name) not in self._modules:
            stem = folder.joinpath(*name.split("."))
            candidates = [stem / "__init__.py", *([Path(f"{stem}.py")] if name else [])]
            found = next(filter(disk.is_file, candidates), stem if disk.is_folder(stem) else None)
            self._modules[folder, name] = found if found and self.holds(found) else None
        return self._modules[folder, name]


def _tidy(path: Path) -> Path:
    return Path(os.path.normpath(path))
