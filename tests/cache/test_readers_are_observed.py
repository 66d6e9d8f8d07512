"""No reader looks at the disk or the environment except through `sources/disk.py`.

If one did, the cache would not notice a change there. Add an `observed` function for what it needs.
"""

import ast
import builtins
import io
import os
import shutil
import sys
from pathlib import Path

import pytest

import policycore
from policycore.sources import disk

PACKAGE = Path(policycore.__file__).parent
EXAMPLES = Path(__file__).parents[2] / "examples"

# These work on text, or on the current folder, which is in the key.
PURE = {"os.fspath", "os.getcwd", "os.path", "os.PathLike", "sys.intern", "sys.stdlib_module_names"}
PURE |= {f"os.path.{each}" for each in ("abspath", "dirname", "join", "normpath", "relpath")}
OUTWARD_MODULES = {"configparser", "fileinput", "getpass", "glob", "http", "linecache", "locale"}
OUTWARD_MODULES |= {"platform", "random", "secrets", "shutil", "socket", "sqlite3", "subprocess"}
OUTWARD_MODULES |= {"tarfile", "tempfile", "threading", "time", "urllib.request", "uuid", "zipfile"}
OUTWARD_MODULES |= {"concurrent.futures"}  # a thread would not see the recording
OUTWARD_METHODS = {name for name in dir(Path) if not hasattr(Path.__base__, name)}
OUTWARD_METHODS |= {"now", "today", "utcnow"}
# Other types have methods of these names. Only the call with no argument is a path's.
OUTWARD_IF_BARE = {"resolve", "walk"}
OUTWARD_METHODS -= {*OUTWARD_IF_BARE, "group", "owner", "rename", "replace"}
# `live/` is never cached. The others read the package's own files, or keep the grammar's tables.
EXEMPT = {"sources/disk.py", "language/grammar_cache.py", "sources/live"}
OWN_FILES = {
    "language/feeding.py": ["read_text"],
    "metastore/model.py": ["read_text", "rglob"],
    "metastore/privileges.py": ["is_dir", "read_text"],
    "sources/dbt/macros.py": ["read_text"],
    "sources/terraform/hcl/parsing.py": ["read_text"],
    "sql/builtins.py": ["read_text"],
}
# `disk` and `files` themselves, and dbt's packages, whose `read_text` asks `files`.
OBSERVERS = {"disk", "files", "package", "root", "self"}


def ways_out(code):
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Import(names):
                yield from (each.name for each in names if each.name in OUTWARD_MODULES)
            case ast.ImportFrom(module) if module in {*OUTWARD_MODULES, "os", "os.path", "sys"}:
                yield module
            case ast.Name("open" | "input"):
                yield node.id
            case ast.Attribute() if (text := ast.unparse(node)).startswith(("os.", "sys.")):
                yield from {text.partition("(")[0]} - PURE
            case ast.Attribute(ast.Name("Path"), name) if name in OUTWARD_METHODS | OUTWARD_IF_BARE:
                yield name
            case ast.Call(ast.Attribute(owner, name), arguments):
                is_outward = name in OUTWARD_METHODS or (name == "resolve" and not arguments)
                if is_outward and ast.unparse(owner) not in OBSERVERS:
                    yield name


@pytest.mark.parametrize(
    "code",
    ["path.exists()", "path.resolve()", "os.environ['X']", "filter(os.path.isfile, paths)", "open(name)", "import glob", "from os import getenv", "map(Path.is_file, paths)", "(a / b).read_text()", "date.today()"],
)  # fmt: skip
def test_a_way_out_is_recognised(code):
    assert list(ways_out(code))


def test_no_code_of_a_load_has_a_way_out():
    layers = ("sources", "metastore", "language", "sql")
    paths = [*PACKAGE.glob("[a-z]*.py"), *(p for e in layers for p in (PACKAGE / e).rglob("*.py"))]
    found = {}
    for path in paths:
        name = path.relative_to(PACKAGE).as_posix()
        if not name.startswith((*EXEMPT, "locks.py")) and (ways := [*ways_out(path.read_bytes())]):
            found[name] = sorted(ways)
    assert found == OWN_FILES


@pytest.fixture
def unobserved(monkeypatch):
    """Each look at the disk or the environment, also a library's, that `disk` does not make."""
    found = []

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*arguments, **named):
            frame = sys._getframe()
            while frame and frame.f_code.co_filename != disk.__file__:
                frame = frame.f_back
            is_own = isinstance(arguments[0], Path) and arguments[0].is_relative_to(PACKAGE)
            if frame is None and disk._recording.get() and not is_own:
                found.append((name, *arguments))
            return original(*arguments, **named)

        monkeypatch.setattr(owner, name, watched)

    for name in ("stat", "lstat", "listdir", "scandir", "readlink", "access", "open"):
        watch(os, name)
    watch(builtins, "open")
    watch(io, "open")
    watch(type(os.environ), "__getitem__")
    return found


def test_the_examples_load_with_no_unobserved_look(unobserved, tmp_path):
    examples = shutil.copytree(EXAMPLES, tmp_path / "examples")
    sources = [*examples.iterdir(), *(examples / "formats").iterdir()]
    for source in sources:  # the first load imports readers and reads their grammars
        policycore.load(source, keep_going=True, exclude=["x"])
    with disk.recorded() as recording:
        for source in sources:
            policycore.load(source, keep_going=True, exclude=["x"])
        os.path.exists("x")  # shows that a look would be found
    assert unobserved == [("stat", "x")]
    assert all(disk.ask_again(each) == answer for each, answer in recording.answers.items())
