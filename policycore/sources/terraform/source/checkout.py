"""The files that a configuration may read: those of its own repository, and no others."""

import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from policycore import limits
from policycore.errors import Refusal
from policycore.sources import disk, files
from policycore.sources.terraform.hcl.values import Fault, set_of, text_of

_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_MOST_ALTERNATIVES = 1024


class Checkout:
    def __init__(self, repository: Path) -> None:
        self.repository = repository
        self.text = cache(self._text)

    def check(self, path: Path) -> Path:
        """Refuse a path outside the repository, or in Git's folder, which may hold a token."""
        real = disk.resolved(path) if "\0" not in str(path) else Path()
        is_inside = real.is_relative_to(self.repository)
        if not is_inside or ".git" in real.relative_to(self.repository).parts:
            advice = "Nothing is read outside the nearest folder with .git or pyproject.toml."
            raise Refusal("a path leads out of the repository", advice, "unsupported")
        return path

    def place_of(self, path: Path) -> str:
        """A name for the path that does not depend on where the repository is checked out."""
        return os.path.relpath(disk.real_name(path), self.repository)

    def _text(self, path: Path) -> str:
        if not disk.is_file(self.check(path)):
            raise Refusal("a file that it reads is not there")
        if disk.size_of(path) > limits.TERRAFORM_CHARACTERS:
            megabytes = limits.TERRAFORM_CHARACTERS >> 20
            raise Refusal(f"a file of Terraform's may hold {megabytes} MB", kind="unsupported")
        return files.read_text(path)

    def functions(self, root: Path) -> dict[str, Callable[..., Any]]:
        """Terraform's functions on files. A relative path starts from the root module."""

        def file(path: Any) -> str:
            if not exists(path):
                raise Fault("a file that it reads is not there")
            return self.text(root / text_of(path))

        def exists(path: Any) -> bool:
            return disk.is_file(self.check(root / text_of(path)))

        def fileset(path: Any, pattern: Any) -> Any:
            folder = self.check(root / text_of(path))
            found = (
                each for one in _spelt_out(text_of(pattern)) for each in self._glob(folder, one)
            )
            return set_of(Path(os.path.relpath(each, folder)).as_posix() for each in found)

        return {
            "file": file,
            "fileexists": exists,
            "fileset": fileset,
            "abspath": lambda path: os.path.abspath(root / text_of(path)),
        }

    def _glob(self, folder: Path, pattern: str) -> list[Path]:
        """Match a pattern one folder at a time, so that none outside the repository is listed."""
        found = [folder]
        steps = [each for each in pattern.split("/") if each not in ("", ".")]
        for step in [*steps, "*"] if steps[-1:] == ["**"] else steps:
            folders = [self.check(each) for each in dict.fromkeys(found) if disk.is_folder(each)]
            if step == "**":
                below = (Path(at) for each in folders for at in disk.folders_below(each))
                found = [each for each in below if ".git" not in each.parts]
            elif step == "..":
                found = [each / step for each in folders]
            else:
                found = [
                    each / name
                    for each in folders
                    for name in disk.names_in(each)
                    if name != ".git" and fnmatchcase(name, step.replace("[^", "[!"))
                ]
        return [each for each in found if disk.is_file(each)]


def _spelt_out(pattern: str) -> list[str]:
    """`*.{yml,yaml}` as two patterns."""
    done: list[str] = []
    pending = [pattern]
    while pending:
        if len(done) + len(pending) > _MOST_ALTERNATIVES:
            raise Fault("a pattern of files has too many alternatives")
        if choice := _ALTERNATIVES.search(text := pending.pop()):
            before, after = text[: choice.start()], text[choice.end() :]
            pending += [before + each + after for each in choice[1].split(",")]
        else:
            done.append(text)
    return done
