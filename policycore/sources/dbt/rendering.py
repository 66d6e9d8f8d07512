"""Renders a project's templates with the names that dbt gives them, and records what they do."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from jinja2 import TemplateSyntaxError

from policycore import limits
from policycore.delimited import backticked
from policycore.sources.dbt.branching import NOT_RENDERED, RUN_TIME, Ways
from policycore.sources.dbt.budget import TooMuch
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.functions import (
    FILTERS,
    ConfigObject,
    Lenient,
    PackageObject,
    Raised,
    Returned,
    VarObject,
    functions,
    nothing,
)
from policycore.sources.dbt.graph import NodeGraph
from policycore.sources.dbt.macros import BUILT_IN, JinjaBlock, Macros
from policycore.sources.dbt.nodes import DbtNode
from policycore.sources.dbt.outcomes import Rendered, RenderError
from policycore.sources.dbt.relations import DbtRelation
from policycore.sources.dbt.sandbox import Sandbox
from policycore.sources.dbt.variables import DbtVariables

_NOT_GIVEN = object()
_SILENT_METHODS = ("commit", "create_schema", "drop_relation", "rename_relation", "cache_added")


class Renderer:
    def __init__(self, given: Mapping[str, str], root: str = "") -> None:
        self.sandbox = Sandbox(self._look_up, self._call_absent, FILTERS)
        self.variables = DbtVariables(given, root)
        self.macros = Macros(root)
        self.target: dict[str, Any] = {}
        self.docs: dict[str, str] = {}
        self.graph: NodeGraph | None = (
            None  # once it is set, templates run as when dbt executes them
        )
        self._run = Rendered()
        self._node: DbtNode | None = None
        self._package = ""
        self._is_incremental = False
        self._depth = 0
        self._compiled: dict[str, Callable[..., Any]] = {}
        self._functions = functions(self.sandbox.budget) | self._own_functions()

    def render(
        self,
        text: str,
        node: DbtNode | None = None,
        package: str = "",
        *,
        native: bool = False,
        is_incremental: bool = False,
    ) -> Ways[Rendered]:
        self._is_incremental = is_incremental
        return self._explore(lambda: self.sandbox.render(text, native), node, package)

    def call(self, macro: JinjaBlock, *arguments: Any) -> Ways[Rendered]:
        return self._explore(lambda: self._call(macro, *arguments), None, macro.package)

    def _explore(
        self, work: Callable[[], Any], node: DbtNode | None, package: str
    ) -> Ways[Rendered]:
        self._node, self._package = node, node.package if node else package or self.macros.root
        self.sandbox.budget.start()
        ways = self.sandbox.doubts.explore(lambda: self._attempt(work))
        # Where a template stops the run, nothing is built, so the other ways are all that count.
        going_on = [r for r in ways.results if not (r.failure and type(r.failure.error) is Raised)]
        return ways._replace(results=going_on or ways.results[:1])

    def _attempt(self, work: Callable[[], Any]) -> Rendered:
        run = self._run = Rendered()
        self._depth = 0
        try:
            try:
                with suppress(Returned):
                    run.output = work()
            finally:
                self.sandbox.budget.weigh(run.output, run.configs)
        except Exception as error:  # a template can make Python raise anything
            self._fail(error, None)
            if isinstance(error, TooMuch):  # what it made may be too large to look at
                run.output, run.configs = "", []
        return run

    def _fail(self, error: Exception, place: FileLine | None) -> None:
        if self._run.failure is None:
            message = "it nests too deeply" if type(error) is RecursionError else str(error)
            line = error.lineno if isinstance(error, TemplateSyntaxError) else 1
            self._run.failure = RenderError(" ".join(message.split())[:200], error, place, line)

    # Names

    def _look_up(self, name: str, otherwise: Any) -> Any:
        if macro := self.macros.find(name, self._package, self.macros.root):
            return self._callable(macro)
        if name in self.macros.by_package:
            return PackageObject(partial(self._in_package, name))
        if name in self._functions:
            return self._functions[name]
        if (value := self._of_the_moment(name)) is not _NOT_GIVEN:
            return value
        macro = self.macros.find(name, BUILT_IN)
        return self._callable(macro) if macro else otherwise

    def _of_the_moment(self, name: str) -> Any:
        node, graph = self._node, self.graph
        match name:
            case "target":
                self._run.asked_target = True
                return dict(self.target)
            case "execute":
                return graph is not None
            case "project_name":
                return self.macros.root
            case "config":
                return ConfigObject(node.described["config"] if node and graph else {}, self._run)
            case "this" if node:
                return DbtRelation.of(node)
            case "model" if node:
                return node.described if graph else node.describe()
            case "database" | "schema":
                return getattr(node, name) if node else self.target.get(name, "")
            case "graph" | "schemas" | "database_schemas" | "results" | "selected_resources":
                return getattr(graph or NodeGraph([], ""), name)
        return _NOT_GIVEN

    def _own_functions(self) -> dict[str, Any]:
        adapter = Lenient(
            **dict.fromkeys(_SILENT_METHODS, nothing),
            dispatch=self._dispatch,
            type=lambda: "databricks",
            quote=lambda name: name if "`" in name else backticked(str(name)),
            get_relation=self._get_relation,
            execute=self._execute,
            add_query=self._execute,
        )
        reading = {"ref": self._ref, "source": self._source, "function": self._function}
        return reading | {
            "builtins": Lenient(
                **reading, config=lambda *a, **k: ConfigObject({}, self._run)(*a, **k)
            ),
            "context": PackageObject(lambda name: self._look_up(name, None)),
            "adapter": adapter,
            "api": Lenient(Relation=Lenient(create=DbtRelation.create)),
            "var": VarObject(self._var, lambda name: self.variables.has(name, self._package)),
            "env_var": self.variables.environment,
            "doc": lambda *names: self.docs.get(names[-1], ""),
            "render": self.sandbox.render,
            "is_incremental": self._ask_if_incremental,
            "run_query": self._execute,
            "statement": self._statement,
            "set_sql_header": self._statement,
        }

    # Macros

    def _callable(self, macro: JinjaBlock) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._call(macro, *args, **kwargs)

    def _call(self, macro: JinjaBlock, /, *args: Any, **kwargs: Any) -> Any:
        self._run.macros[macro.source] = self.macros.called[macro.source] = macro
        self._depth += 1
        try:
            if self._depth > limits.DBT_MACRO_DEPTH:
                raise TooMuch(f"macros may nest {limits.DBT_MACRO_DEPTH} deep")
            if macro.source not in self._compiled:
                self._compiled[macro.source] = self.sandbox.macro(macro.source)
            return self._compiled[macro.source](*args, **kwargs)
        except Returned as returned:
            return returned.value
        except Exception as error:
            self._fail(error, None if macro.package == BUILT_IN else macro.place)
            raise
        finally:
            self._depth -= 1

    def _in_package(self, package: str, name: str) -> Any:
        if macro := self.macros.find(name, package):
            return self._callable(macro)
        own = self._functions.get(name) if package == BUILT_IN else None
        return own or (lambda *_, **__: self._call_absent(f"{package}.{name}"))

    def _dispatch(self, macro_name: str, macro_namespace: str | None = None) -> Any:
        if macro := self.macros.dispatch(macro_name, macro_namespace, self._package):
            return self._callable(macro)
        return self._in_package(macro_namespace or BUILT_IN, macro_name)

    def _call_absent(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if stand_in := self.macros.find(name.replace(".", "__"), BUILT_IN):
            return self._call(stand_in, *args, **kwargs)
        self._run.absent.append(name)
        return NOT_RENDERED

    # dbt's functions

    def _var(self, name: str, default: Any = _NOT_GIVEN) -> Any:
        defaults = () if default is _NOT_GIVEN else (default,)
        return self.variables.value(name, self._package, self._rendered, *defaults)

    def _rendered(self, value: Any) -> Any:
        """dbt renders a variable that is text, and leaves what a list or mapping holds."""
        self.sandbox.budget.weigh(value)
        return self.sandbox.render(value) if isinstance(value, str) else value

    def _ref(self, *names: str, v: Any = None, version: Any = None) -> DbtRelation:
        wanted = version if v is None else v
        return self._read("ref", names, None if wanted is None else str(wanted))

    def _source(self, source_name: str, table_name: str) -> DbtRelation:
        return self._read("source", (source_name, table_name), None)

    def _function(self, *names: str) -> DbtRelation:
        return self._read("function", names, None)

    def _read(self, function: str, names: tuple[str, ...], version: str | None) -> DbtRelation:
        if self.graph is None:  # as in dbt, which does not know the other nodes yet
            return DbtRelation.of(self._node) if self._node else DbtRelation()
        node = self.graph.find(function, names, version, self._package)
        relation = DbtRelation.of(node) if node else self.graph.elsewhere(names)
        if node is None:
            self._run.unresolved.append(f"{function}({', '.join(map(repr, names))})")
        if function != "function":
            self._run.reads[relation] = node
        return relation

    def _get_relation(self, database: str, schema: str, identifier: str, **_: Any) -> DbtRelation:
        """It is taken to exist, as it does from the second run on."""
        node = self.graph and self.graph.named(database, schema, identifier)
        return DbtRelation.of(node) if node else DbtRelation(database, schema, identifier, "table")

    def _ask_if_incremental(self) -> bool:
        self._run.asked_if_incremental = True
        return self._is_incremental

    def _execute(self, sql: Any, *_: Any, **__: Any) -> str:
        self.sandbox.budget.weigh(sql)
        self._run.executed.append(str(sql))
        return RUN_TIME

    def _statement(self, *_: Any, caller: Callable[[], str], **__: Any) -> str:
        self._execute(caller())
        return ""
