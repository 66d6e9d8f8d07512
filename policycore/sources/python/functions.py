"""Defines and calls the functions and classes of the repository."""

import ast
from functools import partial
from typing import Any

from policycore import limits
from policycore.errors import Refusal
from policycore.sources.python import containers, methods, objects, texts
from policycore.sources.python.branches import CONDITION
from policycore.sources.python.expressions import UNKNOWN_KEYWORDS, CallFrame
from policycore.sources.python.statements import Statements
from policycore.sources.python.values import (
    Arguments,
    Bindings,
    Class,
    Function,
    Maybe,
    Method,
    NameScope,
    Partial,
    RunDoubt,
    Unknown,
    either,
    is_text,
    opaque,
)

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_BINDINGS = {"staticmethod", "classmethod", "property", "cached_property"}


class PythonEvaluator(Statements):
    # What the rest of the package supplies

    def hand_over(self, value: Any, receiver: str) -> None:
        """Note that the value is passed to code that cannot be followed."""
        raise NotImplementedError

    def decorate(self, decorator: Unknown, function: Function) -> None:
        raise NotImplementedError

    def define(self, node: Definition) -> Function:
        frame, signature = self.frames[-1], node.args
        positional = [*signature.posonlyargs, *signature.args]
        pairs = [
            *zip(
                positional[len(positional) - len(signature.defaults) :],
                signature.defaults,
                strict=True,
            ),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.evaluate(value) for name, value in pairs if value}
        return Function(node, frame.scope, frame.start, defaults)

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._bind_decorated(node, self.define(node))

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> None:
        bases, frame = self._items(node.bases), self.frames[-1]
        outer = frame.scope
        inner = frame.scope = NameScope(self.made(Bindings()), outer)
        try:
            self.block(node.body)
        finally:
            frame.scope = outer
        for each in inner.names.values():  # a method does not see the names of its class
            if type(each) is Function and each.scope is inner:
                each.scope = outer
        annotated = (each.target for each in node.body if isinstance(each, ast.AnnAssign))
        fields = [each.id for each in annotated if isinstance(each, ast.Name)]
        self._bind_decorated(node, objects.new_class(node.name, bases, inner.names, fields))

    def _bind_decorated(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, value: Any
    ) -> None:
        """A library's decorator is taken to leave what a function does as it is."""
        for each in reversed(node.decorator_list):
            if isinstance(each, ast.Attribute) and each.attr in ("setter", "deleter"):
                return
            decorator = self.evaluate(each)
            if type(decorator) is not Unknown:
                value = self.apply(decorator, value)
                continue
            name = decorator.path.removesuffix("()").rpartition(".")[2]
            if type(value) is Class:
                value.traits.add(name)
            elif type(value) is Function and name in _BINDINGS:
                value.binding = name.removeprefix("cached_")
            elif type(value) is Function:
                self.frames[-1].line = each.lineno
                self.decorate(decorator, value)
        self.bind(node.name, value)

    def call(self, function: Any, arguments: Arguments) -> Any:
        self.spend(2)
        if type(function) is Function:
            return self._invoke(function, arguments)
        if type(function) is Partial:
            positional, keywords = function.arguments
            whole = Arguments(positional + arguments.positional, keywords | arguments.keywords)
            return self.call(function.function, whole)
        if type(function) is Class:
            return objects.instantiate(self, function, arguments)
        if type(function) is Method and is_text(function.receiver):
            attribute = partial(objects.attribute, self)
            return texts.call_method(self, function.receiver, function.name, arguments, attribute)
        if type(function) is Method and isinstance(function.receiver, list | tuple | set | dict):
            return methods.call_method(self, function.receiver, function.name, arguments)
        if objects.defines(function, "__call__"):
            return self.call(objects.attribute(self, function, "__call__"), arguments)
        if type(function) is Unknown and any(choices := function.choices):
            ways = [partial(self.call, each, arguments) for each in choices if each is not None]
            return self.fork(RunDoubt(CONDITION, function.needs), ways) if ways[1:] else ways[0]()
        return self.call_outside(function, arguments)

    def _invoke(self, function: Function, arguments: Arguments) -> Any:
        node, doubts = function.node, len(self.doubts) + len(self.left)
        running = [each for each in self.frames if each.function is function]
        if len(running) > 1 and doubts > running[-1].doubts:
            # Nothing known ends this recursion. A round on unknown arguments stands for the rest.
            if not running[-1].arguments:
                return opaque("recursion")
            self.hand_over(arguments.values(), "")
            arguments = Arguments([], {UNKNOWN_KEYWORDS: None})
        if len(self.frames) > limits.PYTHON_CALL_DEPTH:
            message = f"calls and imports in Python may nest {limits.PYTHON_CALL_DEPTH} deep"
            raise Refusal(message, kind="unsupported")
        self.coverage.called.add(node)
        scope = NameScope(self.made(self._parameters(function, arguments)), function.scope)
        frame = CallFrame(scope, function.start, node.lineno, function, doubts=doubts)
        frame.arguments = [each for each in arguments.values() if each is not None]
        frame.yielded = self.made([]) if self._is_generator(node) else None
        self.frames.append(frame)
        try:
            if isinstance(node, ast.Lambda):
                return self.evaluate(node.body)
            self.until("return", partial(self._run_body, node.body))
        finally:
            self.frames.pop()
        return either(frame.returned or [None]) if frame.yielded is None else frame.yielded

    def _run_body(self, body: list[ast.stmt]) -> None:
        self.block(body)
        self.frames[-1].returned.append(None)

    def _is_generator(self, node: Definition) -> bool:
        if (known := self.coverage.generators.get(node)) is None:
            known = self.coverage.generators[node] = _yields(node)
        return known

    def _parameters(self, function: Function, arguments: Arguments) -> Bindings:
        """A parameter that is given no value is unknown."""
        signature, keywords = function.node.args, dict(arguments.keywords)
        ordered = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        values = arguments.positional
        count = next((n for n, each in enumerate(values) if type(each) is Maybe), len(values))
        names = Bindings(zip(ordered, values[:count], strict=False))
        is_vague = count < len(values) or UNKNOWN_KEYWORDS in keywords
        if is_vague:
            self.hand_over([values[count : len(ordered)], keywords.get(UNKNOWN_KEYWORDS)], "")
        for name in (*ordered[count:], *(each.arg for each in signature.kwonlyargs)):
            if name in keywords:
                names[name] = keywords.pop(name)
            elif name in function.defaults and not is_vague:
                names[name] = function.defaults[name]
            else:
                names[name] = Unknown(name, name, True)
        if signature.vararg:
            names[signature.vararg.arg] = tuple(values[min(count, len(ordered)) :])
        if signature.kwarg:
            if UNKNOWN_KEYWORDS in keywords:
                del keywords[UNKNOWN_KEYWORDS]
                containers.update(self, keywords, opaque("keywords"))
            names[signature.kwarg.arg] = self.made(keywords)
        return names


def _yields(node: ast.AST) -> bool:
    pending = list(ast.iter_child_nodes(node))
    for each in pending:
        if isinstance(each, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(each, Definition):
            pending += ast.iter_child_nodes(each)
    return False
