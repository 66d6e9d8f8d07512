"""What code sees of its process: its folder and files, its environment and its options."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from policycore.language.variables import Variables
from policycore.sources import disk
from policycore.sources.python import (
    containers,
    inputs,
    library,
    objects,
)
from policycore.sources.python.repository import Repository
from policycore.sources.python.sql import SqlRunner
from policycore.sources.python.statements import Followed
from policycore.sources.python.values import (
    Arguments,
    Bindings,
    File,
    Unknown,
    is_open,
    opaque,
)

_PARSED_OPTIONS = re.compile(r"\.parse_args\(\)$|\.parse_known_args\(\)\[\]$")


class Process(SqlRunner):
    def __init__(
        self, coverage: Followed, variables: Variables, repository: Repository, folder: Path
    ) -> None:
        super().__init__(coverage, variables)
        self.repository = repository
        self.folder = folder  # of the file that was started, which is the working directory
        self.import_folders: list[Path] = []  # that the code added to `sys.path`
        self._opened: dict[Path, str] = {}
        self._environment = Bindings()
        self._options: dict[str, tuple[str, Any]] = {}  # of `argparse`: each one's flag and default

    def run_notebook(self, arguments: Arguments) -> None:
        raise NotImplementedError

    def input_at(self, value: Unknown, key: Any) -> Any:
        if value.path == "os.environ" and isinstance(key, tuple):
            found = self._from_environment(key[0], None)
            self.risks += is_open(found)
            return (
                replace(found, is_text=True) if type(found) is Unknown and not found.path else found
            )
        if isinstance(key, str) and key in self._options and _PARSED_OPTIONS.search(value.path):
            flag, default = self._options[key]
            found = inputs.read(
                self.variables,
                flag if inputs.given_text(self.variables, flag) is not None else key,
                default,
            )
            is_switch = type(default) is bool and isinstance(found, str)
            return found.lower() != "false" if is_switch else found
        return None

    def _from_environment(self, name: Any, default: Any) -> Any:
        if isinstance(name, str) and name in self._environment:
            return self._environment[name]
        return inputs.read(self.variables, name, default)

    def call_of_process(self, path: str, arguments: Arguments) -> Any:
        """Follow a call that reads or changes the process. `NotImplemented` for any other."""
        first = arguments.get(0)
        match path:
            case "open" | "io.open":
                return self._open(arguments.get(0, "file"), arguments.get(1, "mode", "r"))
            case "os.getcwd" | "pathlib.Path.cwd":
                here = self.repository.mounted(self.folder)
                return str(here) if path == "os.getcwd" else here
            case "os.path.abspath" | "os.path.realpath" if isinstance(first, str | PurePosixPath):
                return str(self._absolute(first))
            case "os.path.exists" | "os.path.isfile" if type(self._open(first, "r")) is File:
                return True
            case "os.getenv" | "os.environ.get":
                return self._from_environment(arguments.get(0, "key"), arguments.get(1, "default"))
            case "os.environ.__set__" if isinstance(first, str):
                return containers.set_item(self, self._environment, first, arguments.get(1))
            case "sys.path.append" | "sys.path.insert" if arguments.positional:
                if isinstance(added := arguments.positional[-1], str | PurePosixPath):
                    self.import_folders += self.repository.locate(str(added), self.folder)[:1]
                return None
            case "globals" | "locals":
                scope = self.frames[-1].scope
                while path == "globals" and scope.outer:
                    scope = scope.outer
                return scope.names
            case _ if path.endswith(".add_argument"):
                return self._add_option(arguments)
            case _ if path.endswith("notebook.run"):
                self.risks += 1
                self.run_notebook(arguments)
                return opaque("notebook", *arguments.values())
        return NotImplemented

    def _add_option(self, arguments: Arguments) -> None:
        flags = [each for each in arguments.positional if isinstance(each, str)]
        flag = max(flags, key=len, default="").lstrip("-")
        keywords = arguments.keywords
        name, action = keywords.get("dest", flag.replace("-", "_")), keywords.get("action")
        unset = action == "store_false" if action in ("store_true", "store_false") else None
        self._options[str(name)] = flag, keywords.get("default", unset)

    def _absolute(self, path: str | PurePosixPath) -> PurePosixPath:
        return PurePosixPath(posixpath.normpath(self.repository.mounted(self.folder) / path))

    def _open(self, path: Any, mode: Any) -> Any:
        found = None
        if isinstance(path, str | PurePosixPath) and mode in ("r", "rt", "rb"):
            found = self.repository.configuration(str(path), self.folder)
        if found is None:
            self.risks += 1
            name = str(path) if isinstance(path, PurePosixPath) else path
            result = opaque("open", name)
            result.path = f"{result.name}()"  # the file's name may say what its SQL is for
            return result
        self._opened[found[0]] = found[1]
        self.spend_on(len(found[1]) // 8)
        return File(found[1])

    def call_on_file(self, receiver: Any, name: str, arguments: Arguments) -> Any:
        if type(receiver) is File:
            return library.file_method(receiver, name)
        if name in ("resolve", "absolute"):
            return self._absolute(receiver)
        if name == "open":
            return self._open(receiver, arguments.get(0, "mode", "r"))
        if name == "read_text":
            return self.apply(objects.attribute(self, self._open(receiver, "r"), "read"))
        if name in ("exists", "is_file") and type(self._open(receiver, "r")) is File:
            return True
        return library.path_method(self, receiver, name, arguments)

    def sql_files(self) -> set[Path]:
        """The SQL files that the code read and ran. The folder must not apply them again."""
        scripts = {
            path: text for path, text in self._opened.items() if path.suffix.lower() == ".sql"
        }
        starts = {each.strip()[:10] for each in self.said} if scripts else set()
        return {
            disk.resolved(path) for path, text in scripts.items() if any(s in text for s in starts)
        }
