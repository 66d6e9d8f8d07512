"""Follows statements."""

import ast
import builtins
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from policycore.sources.python import containers, objects, operators
from policycore.sources.python.branches import CONDITION, FAILURE, LOOP, Leave, Way
from policycore.sources.python.expressions import ExpressionEvaluator
from policycore.sources.python.values import (
    Arguments,
    Class,
    Instance,
    Method,
    RunDoubt,
    Unknown,
    either,
    opaque,
    truth,
)

_IN_PLACE: dict[tuple[type, type], str] = {
    (list, ast.Add): "extend",
    (set, ast.BitOr): "update",
    (dict, ast.BitOr): "update",
}


class Followed:
    """The statements and functions that some run has reached, in all the files of a load."""

    def __init__(self) -> None:
        self.followed: set[ast.AST] = set()
        self.called: set[ast.AST] = set()
        self.generators: dict[ast.AST, bool] = {}


class Statements(ExpressionEvaluator):
    def __init__(self, coverage: Followed) -> None:
        super().__init__()
        self.coverage = coverage
        self.statements = 0  # that the code has given

    # What the rest of the package supplies

    def call_outside(self, function: Any, arguments: Arguments) -> Any:
        """Call what the repository does not define."""
        raise NotImplementedError

    def import_module(self, name: str, level: int) -> Any:
        raise NotImplementedError

    def block(self, body: list[ast.stmt], start: int = 0) -> None:
        marks = len(self.left)
        for position in range(start, len(body)):
            if len(self.left) > marks:
                self.unless_left(marks, partial(self.block, body, position))
                return
            node = body[position]
            self.frames[-1].line = node.lineno
            self.coverage.followed.add(node)
            self.evaluate(node)

    def _Expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    # Assignment

    def _Assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        held, value = self.evaluate(node.target), self.evaluate(node.value)
        if method := _IN_PLACE.get((type(held), type(node.op))):
            self.apply(Method(held, method), value)
        else:
            self.assign(node.target, operators.binary(self, type(node.op), held, value))

    def bind(self, name: str, value: Any) -> None:
        scope = self.frames[-1].scope
        names = scope.declared.get(name, scope.names)
        self.changing(names)
        names[name] = value

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name():
                self.bind(target.id, value)
            case ast.Tuple() | ast.List():
                self._unpack(target.elts, value)
            case ast.Attribute():
                self.store(self.evaluate(target.value), target.attr, value, True)
            case ast.Subscript():
                self.store(self.evaluate(target.value), self.evaluate(target.slice), value, False)

    def store(self, owner: Any, key: Any, value: Any, is_attribute: bool) -> None:
        if type(owner) is Unknown and owner.choices:
            ways = [partial(self.store, each, key, value, is_attribute) for each in owner.choices]
            self.fork(RunDoubt(CONDITION, owner.needs), ways)
        elif is_attribute and isinstance(owner, Instance | Class):
            containers.set_item(self, owner.attributes, key, value)
        elif not is_attribute and isinstance(owner, list | dict):
            containers.set_item(self, owner, key, value)
        elif owner is not None:
            self.call_outside(
                objects.attribute(self, owner, "__set__"), Arguments([key, value], {})
            )

    def _unpack(self, targets: list[ast.expr], value: Any) -> None:
        star = next((n for n, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
        if star is None:
            items = containers.unpack(self, value, len(targets))
        else:
            whole, after = containers.listed(self, value), len(targets) - star - 1
            places = [*range(star), slice(star, -after or None), *range(-after, 0)]
            items = [containers.item_of(self, whole, each) for each in places]
        for target, item in zip(targets, items, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, item)

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Subscript):
                self.assign(target, opaque("deleted"))
                continue
            owner, key = self.evaluate(target.value), self.evaluate(target.slice)
            if isinstance(owner, list) and isinstance(key, slice):
                containers.set_item(self, owner, key, [])
            else:
                self.apply(objects.attribute(self, owner, "pop"), key)

    def _Global(self, node: ast.Global | ast.Nonlocal) -> None:
        own = self.frames[-1].scope
        for name in node.names:
            scope = own.outer or own
            while scope.outer and (isinstance(node, ast.Global) or name not in scope.names):
                scope = scope.outer
            own.declared[name] = scope.names

    _Nonlocal = _Global

    def _Import(self, node: ast.Import) -> None:
        for each in node.names:
            module, top = self.import_module(each.name, 0), each.name.partition(".")[0]
            self.bind(each.asname or top, module if each.asname else self.import_module(top, 0))

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self.import_module(node.module or "", node.level)
        for each in node.names:
            if type(module) is Unknown:
                path = f"{module.path}.{each.name}"
                self.bind(each.asname or each.name, Unknown(each.name, path, True))
            elif each.name == "*":
                for name, value in list(module.attributes.items()):
                    if not name.startswith("_"):
                        self.bind(name, value)
            elif each.name in module.attributes:
                self.bind(each.asname or each.name, module.attributes[each.name])
            else:
                inner = f"{node.module or ''}.{each.name}".lstrip(".")
                self.bind(each.asname or each.name, self.import_module(inner, node.level))

    # Control

    def _If(self, node: ast.If) -> None:
        test = self.evaluate(node.test)
        # A long chain of `elif` nests deeper than Python recurses.
        while truth(test) is False and len(node.orelse) == 1 and type(node.orelse[0]) is ast.If:
            node = node.orelse[0]
            self.coverage.followed.add(node)
            test = self.evaluate(node.test)
        self.decide(test, partial(self.block, node.body), partial(self.block, node.orelse))

    def _Match(self, node: ast.Match) -> None:
        subject = self.evaluate(node.subject)

        def from_case(position: int) -> None:
            if position < len(node.cases):
                case = node.cases[position]
                others = partial(from_case, position + 1)
                body = partial(self.block, case.body)
                guard = case.guard or ast.Constant(True)
                fits = self._fits(case.pattern, subject)
                self.decide(fits, lambda: self.decide(self.evaluate(guard), body, others), others)

        from_case(0)

    def _fits(self, pattern: ast.pattern, subject: Any) -> Any:
        match pattern:
            case ast.MatchValue():
                return operators.compare(self, ast.Eq, subject, self.evaluate(pattern.value))
            case ast.MatchSingleton():
                return operators.compare(self, ast.Is, subject, pattern.value)
            case ast.MatchOr():
                found = [self._fits(each, subject) for each in pattern.patterns]
                return any(each is True for each in found) or either(found)
            case ast.MatchAs():
                self.bind(pattern.name or "_", subject)
                return self._fits(pattern.pattern, subject) if pattern.pattern else True
        for each in ast.walk(pattern):
            if name := getattr(each, "name", None) or getattr(each, "rest", None):
                self.bind(name, opaque(name, subject))
        return opaque("match", subject)

    def _For(self, node: ast.For | ast.AsyncFor) -> None:
        body = partial(self.until, "continue", partial(self.block, node.body))
        self._loop_or_else(partial(self.loop, node.target, self.evaluate(node.iter), body), node)

    _AsyncFor = _For

    def _While(self, node: ast.While) -> None:
        body = partial(self.until, "continue", partial(self.block, node.body))

        def rounds() -> None:
            start, risks, marks = self.steps, self.risks, len(self.left)
            while (known := truth(test := self.evaluate(node.test))) is not False:
                if known is None or len(self.left) > marks or self.is_idle(start, risks):
                    self.repeatedly(self.doubt_of(test)._replace(reason=LOOP), body)
                    return
                body()

        self._loop_or_else(rounds, node)

    def _loop_or_else(self, rounds: Way, node: ast.For | ast.AsyncFor | ast.While) -> None:
        was_broken = self.until("break", rounds)
        if isinstance(was_broken, RunDoubt):
            self.perhaps(was_broken, partial(self.block, node.orelse))
        elif not was_broken:
            self.block(node.orelse)

    def _Break(self, _: ast.Break) -> None:
        raise Leave("break")

    def _Continue(self, _: ast.Continue) -> None:
        raise Leave("continue")

    def _Return(self, node: ast.Return) -> None:
        value = node.value and self.evaluate(node.value)
        self.frames[-1].returned.append(value)
        raise Leave("return")

    def _Raise(self, node: ast.Raise) -> None:
        self.fail(self.evaluate(node.exc) if node.exc else opaque("error"))

    def _Assert(self, node: ast.Assert) -> None:
        if truth(self.evaluate(node.test)) is False and self.handlers:
            self.fail(Unknown("error", "AssertionError()"))

    def _With(self, node: ast.With | ast.AsyncWith) -> None:
        managers = []
        for item in node.items:
            managers.append(value := self.evaluate(item.context_expr))
            if objects.defines(value, "__enter__"):
                value = self.apply(objects.attribute(self, value, "__enter__"))
            elif isinstance(value, list):  # what a `contextmanager` yields
                value = containers.item_of(self, value, 0)
            if item.optional_vars:
                self.assign(item.optional_vars, value)

        def close() -> None:
            for each in reversed(managers):
                if objects.defines(each, "__exit__"):
                    self.apply(objects.attribute(self, each, "__exit__"), None, None, None)

        self._and_finally(partial(self.block, node.body), close)

    _AsyncWith = _With

    def _Try(self, node: ast.Try | ast.TryStar) -> None:
        """The body's statements are taken to succeed. Any other call in it may fail."""
        may_fail, statements = False, self.statements

        def attempt() -> None:
            nonlocal may_fail
            risks, marks, error = self.risks, len(self.left), None
            self.handlers += 1
            try:
                self.block(node.body)
            except Leave as leave:
                if leave.kind != "raise":
                    raise
                error = leave
            finally:
                self.handlers -= 1
                may_fail = self.risks > risks
            if error is None:
                self.unless_left(marks, partial(self.block, node.orelse))
            elif handler := next((h for h in node.handlers if self._catches(h, error)), None):
                self._handle(handler)
            else:
                self.fail(error.error)

        def ways() -> Iterator[Way]:
            yield attempt
            for handler in node.handlers:
                if may_fail:
                    yield partial(self._handle, handler)
                elif self.statements > statements and not _is_for_python(handler):
                    returned = self.frames[-1].returned.copy()
                    self.aside(RunDoubt(FAILURE), partial(self._handle, handler))
                    self.frames[-1].returned = returned

        whole = partial(self.fork, RunDoubt(FAILURE), ways(), is_first_sure=True)
        body = whole if node.handlers else partial(self.block, node.body)
        self._and_finally(body, partial(self.block, node.finalbody))

    _TryStar = _Try

    def _and_finally(self, body: Way, ending: Way) -> None:
        marks = len(self.left)
        try:
            body()
        except Leave:
            self._surely(marks, ending)
            raise
        self._surely(marks, ending)

    def _surely(self, marks: int, ending: Way) -> None:
        left, self.left[marks:] = self.left[marks:], []
        ending()
        self.left += left

    def _handle(self, handler: ast.ExceptHandler) -> None:
        if handler.name:
            self.bind(handler.name, opaque("error"))
        self.block(handler.body)

    def _catches(self, handler: ast.ExceptHandler, raised: Leave) -> bool:
        caught = self.evaluate(handler.type) if handler.type else Unknown("", "Exception")
        names = _class_names(raised.error)
        wanted = {_class_names(c)[0] for c in (caught if isinstance(caught, tuple) else [caught])}
        return "" in names or not wanted.isdisjoint([*names, "Exception", "BaseException"])


def _is_for_python(handler: ast.ExceptHandler) -> bool:
    """Whether it catches only an error of Python's own, which no SQL raises."""
    return isinstance(handler.type, ast.Name) and handler.type.id in ("KeyError", "IndexError")


def _class_names(error: Any) -> list[str]:
    """The name of an exception's class, and those of its bases. An unknown name is empty."""
    of = error.of if type(error) is Instance else error
    if type(of) is Class:
        own = [each.name for each in of.lineage]
        return own + [name for each in of.traits for name in _class_names(Unknown("", each))]
    name = getattr(error, "path", "").removesuffix("()").rpartition(".")[2]
    built_in: Callable[..., Any] | None = getattr(builtins, name, None)
    return [name, *(each.__name__ for each in getattr(built_in, "__mro__", ()))]
