"""`REVISION:PATH` as a source, such as `main:governance/`."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from policycore.errors import RequestError

_VALUES = ("*.tfvars", "*.tfvars.json")
_STATE = "terraform.tfstate"
_DOWNLOADS = ".terraform/modules"


@contextmanager
def checked_out(source: str) -> Iterator[tuple[str, str]]:
    """A path to read, and the prefix of it that stands for `REVISION:`, if any."""
    revision, colon, path = source.partition(":")
    if not colon or Path(source).exists() or revision.startswith("-"):
        yield source, ""
        return
    with _folder_for(revision) as folder:
        # An index of our own leaves the user's checkout untouched. The whole tree is needed,
        # because a notebook may `%run` one outside the path.
        environment = {**os.environ, "GIT_INDEX_FILE": f"{folder}/index"}
        places = _git(environment, "rev-parse", "--show-toplevel", "--show-prefix")
        top, here, *_ = places.split("\n")
        _git(environment, "-C", top, "read-tree", revision)
        _git(environment, "-C", top, "checkout-index", "--all", f"--prefix={folder}/tree/")
        # As in git, a path is from the top of the repository unless it starts with a dot.
        tree, start = Path(folder, "tree"), here if path.startswith(("./", "../")) else ""
        (tree / ".git").mkdir(parents=True)  # marks the top, from which paths are counted
        _add_terraforms_own(environment, Path(top), tree)
        found = Path(os.path.normpath(tree / start / path))
        # An absolute path would be read from the disk, and a folder compared with itself.
        if not found.is_relative_to(tree):
            raise RequestError(f"after {revision}: write a path from the top of the repository")
        if not found.exists():
            raise RequestError(f"{path} does not exist in {revision}")
        yield str(found), f"{tree}/"


@contextmanager
def _folder_for(revision: str) -> Iterator[Path]:
    """A new, private folder. Its name is the same on each run, so that its load can be cached."""
    mark = hashlib.sha256(ascii((os.getcwd(), revision)).encode()).hexdigest()[:12]
    for number in count():
        folder = Path(gettempdir(), f"policycore-{mark}-{number}")
        with suppress(FileExistsError):  # it is another run's
            folder.mkdir(0o700)
            break
    try:
        yield folder
    finally:
        with TemporaryDirectory() as waste:  # which also removes what is read-only
            folder.rename(Path(waste, "checkout"))


def _add_terraforms_own(environment: dict[str, str], top: Path, tree: Path) -> None:
    """Copies Terraform's variable files, states and downloaded modules, which Git ignores.

    No revision has them. Without them, the working tree would differ from its own last commit.
    """
    roots = {each.parent.relative_to(tree) for each in tree.rglob("*.tf")}
    if not roots:
        return
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    listed = _git(environment, "-C", str(top), *listing, *_VALUES, f"*{_STATE}").split("\0")
    ignored = [each for each in map(Path, filter(None, listed)) if ".terraform" not in each.parts]
    wanted = [each for each in ignored if each.suffix != ".tfstate" or each.parent in roots]
    for path in (*wanted, *(root / _DOWNLOADS for root in roots)):
        source, copy = top / path, tree / path
        # A link may lead out of either side.
        is_plain = all(Path(os.path.realpath(e / path)) == e.resolve() / path for e in (top, tree))
        if is_plain and source.exists() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            else:
                shutil.copy(source, copy)


def _git(environment: dict[str, str], *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], env=environment, capture_output=True)
    if done.returncode:
        raise RequestError(f"git: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)
