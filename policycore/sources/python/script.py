"""One run of a Python file or notebook, with the modules that it imports."""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from policycore import limits
from policycore.errors import Notice, Origin, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.sources import disk, files
from policycore.sources.python import codebase, hints, inputs, texts
from policycore.sources.python.branches import EXIT, Leave
from policycore.sources.python.codebase import BadPython, Codebase
from policycore.sources.python.expressions import CallFrame
from policycore.sources.python.functions import Definition
from policycore.sources.python.outside import Outside
from policycore.sources.python.repository import Repository
from policycore.sources.python.sql import in_doubt
from policycore.sources.python.values import (
    Arguments,
    Bindings,
    Function,
    Instance,
    Maybe,
    NameScope,
    RunDoubt,
    Unknown,
    opaque,
)

_ASSIGNED = re.compile(r"(?m)^\s*(\w+)\s*(?:[-+|]?=|\.(?:append|extend|update)\()")
_LIBRARIES = {*sys.stdlib_module_names, "databricks", "pyspark", "dlt", "yaml", "requests"}


# The items of another notebook, from its name, its caller and its parameters.
RunNotebook = Callable[[str, Path, Mapping[str, str]], Iterable[Item]]


class SharedByRuns(NamedTuple):
    """What the runs of one load share."""

    codebase: Codebase
    variables: Variables
    texts: dict[str, str]  # of the files, by name
    run_notebook: RunNotebook


class Script(Outside):
    """The cells of a notebook, and of those that it brings in with `%run`, share their names."""

    def __init__(self, around: SharedByRuns, repository: Repository, path: Path | None) -> None:
        folder = path.parent if path else Path()
        super().__init__(around.codebase, around.variables, repository, folder)
        self.has_exited = False
        self._around, self.codebase, self._path = around, around.codebase, path
        self._main = self._new_scope("__main__", path)
        self._modules: dict[str, Instance] = {}

    def read(self, text: str, start: Origin) -> list[Item]:
        """The items of one cell, or of a whole file."""
        try:
            self._run(text, start, self._main)
        except Leave as leave:
            self.has_exited |= leave.kind == "exit"
        except RecursionError:
            self._give_up(
                Refusal("this Python nests too deeply to follow", kind="unsupported"), start
            )
        except Refusal as refusal:
            self._give_up(refusal, start)
        items, self.items = self.items, []
        return items

    def sql_cell(self, items: Iterable[Item]) -> Iterator[Item]:
        if self.has_exited:
            first = next((each for each in items if isinstance(each, s.Statement)), None)
            return iter([codebase.skipped_notice(first.origin)] if first else [])
        return (self.short_names.see(in_doubt(each, self.doubt)) for each in items)

    def doubt_exit(self) -> None:
        """After an exit in a notebook that `%run` brought in, its caller may go on or not."""
        if self.has_exited:
            self.has_exited = False
            self.left.append(("exit", RunDoubt(EXIT)))

    def _give_up(self, refusal: Refusal, start: Origin) -> None:
        self.items.append(refusal.at(self.frames[-1].origin if self.frames else start))
        self.frames.clear()
        self.handlers, self.most_steps = 0, self.steps + limits.PYTHON_STEPS // 100
        self._forget(list(self._main.names), self._main)

    def _forget(self, names: Iterable[str], scope: NameScope) -> None:
        """Make unknown the variables that code which was not followed may have changed."""
        for name in names:
            if isinstance(scope.names.get(name), str | int | list | tuple | set | dict):
                self.changing(scope.names)
                scope.names[name] = opaque(name)

    def _new_scope(self, name: str, path: Path | None) -> NameScope:
        names = self.made(Bindings(__name__=name))
        if path and self.repository.holds(path):
            names["__file__"] = str(self.repository.mounted(path))
        return NameScope(names)

    def _run(self, text: str, start: Origin, scope: NameScope) -> None:
        try:
            tree = self.codebase.parse(text, start)
        except BadPython as fault:
            self._forget(_ASSIGNED.findall(text), scope)
            if hints.may_hold_governance(text) or self._calls_own_code(text, scope):
                self.items.append(fault.at(start._replace(line=start.line + fault.line - 1)))
            return
        if not self.has_exited:
            self.frames.append(CallFrame(scope, start))
            try:
                self.block(tree.body)
            except Leave:
                self.frames.pop()
                raise
            self.frames.pop()

    def _calls_own_code(self, text: str, scope: NameScope) -> bool:
        called = (scope.names.get(each) for each in re.findall(r"(\w+)\(", text))
        bodies = (ast.unparse(each.node) for each in called if type(each) is Function)
        return any(map(hints.may_hold_governance, bodies))

    def define(self, node: Definition) -> Function:
        function = super().define(node)
        self.codebase.functions.setdefault(node, function)
        return function

    def text_of_file(self, file: str) -> str:
        return self._around.texts.get(file, "")

    # Other files

    def import_module(self, name: str, level: int) -> Any:
        here = Path(self.frames[-1].start.file).parent
        if level:
            folders = self.repository.upward(here)[level - 1 : level]
        else:
            near = self.repository.import_folders
            folders = [*self.import_folders, *near(self.folder), *near(here)]
        path = self.repository.module(name, folders)
        # A mere folder, such as `databricks/` or `dlt/`, does not hide a library of that name.
        if path is None or (path.suffix != ".py" and name.partition(".")[0] in _LIBRARIES):
            return Unknown(name, name, is_named=True)
        module = self._module(name, path)
        package, _, last = name.rpartition(".")
        if package and type(parent := self.import_module(package, level)) is Instance:
            self.changing(parent.attributes)
            parent.attributes.setdefault(last, module)
        return module

    def _module(self, name: str, path: Path) -> Any:
        if (module := self._modules.get(real := disk.real_name(path))) is None:
            scope = self._new_scope(name, path)
            module = self._modules[real] = Instance(None, scope.names)
            if path.suffix == ".py":
                self._import_file(path, scope)
        return module

    def _import_file(self, path: Path, scope: NameScope) -> None:
        file, known = str(path), self._around.texts
        try:
            text = known[file] = known.get(file) or files.read_text(path)
        except Refusal as refusal:
            self.items.append(refusal.at(Origin(file)))
        else:
            self._run(text, Origin(file, 1, 1), scope)

    def run_notebook(self, arguments: Arguments) -> None:
        """`dbutils.notebook.run`, which gives the other notebook a session of its own."""
        name, values = arguments.get(0, "path"), arguments.get(2, "arguments") or {}
        origin = self.frames[-1].origin
        if self.is_probing:
            return
        parameters = {
            str(key): inputs.as_variable(
                self.variables,
                texts.formatted(self, opaque(str(key)) if type(value) is Maybe else value),
            )
            for key, value in (values.items() if isinstance(values, dict) else ())
        }
        try:
            if not (isinstance(name, str) and isinstance(values, dict) and self._path):
                raise Refusal("")
            items = list(self._around.run_notebook(name, self._path, parameters))
        except Refusal:
            message = "the notebook that this runs is not followed: load it too"
            self.items += self.codebase.once(Notice(origin, message))
            return
        self.progress = self.steps
        self.items += [s.EndOfFile(), *(in_doubt(each, self.doubt) for each in items)]
        self.items += self.short_names.resumed()
