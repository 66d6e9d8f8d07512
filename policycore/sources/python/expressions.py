"""Evaluates expressions."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from policycore import limits
from policycore.errors import Origin
from policycore.sources.python import containers, hints, methods, objects, operators, texts
from policycore.sources.python.branches import CONDITION, LOOP, Branches, Leave, Way
from policycore.sources.python.values import (
    Arguments,
    Bindings,
    Function,
    Maybe,
    Method,
    NameScope,
    RunDoubt,
    Text,
    Unknown,
    either,
    joined,
    needs_of,
    opaque,
    sketch,
    truth,
)

UNKNOWN_KEYWORDS = "**"  # among the keywords of a call, stands for any others


@dataclass(slots=True)
class CallFrame:
    scope: NameScope
    start: Origin  # of the cell or file that holds the code
    line: int = 1
    function: Function | None = None
    arguments: list[Any] = field(default_factory=list)
    returned: list[Any] = field(default_factory=list)  # by each way
    yielded: list[Any] | None = None
    doubts: int = 0  # that were open at the call

    @property
    def origin(self) -> Origin:
        return self.start._replace(line=self.start.line + self.line - 1)


class ExpressionEvaluator(Branches):
    """A method `_Kind` evaluates the node `ast.Kind`."""

    def __init__(self) -> None:
        super().__init__()
        self.frames: list[CallFrame] = []
        self.listed_at: dict[str | Text, tuple[Origin, int]] = {}  # texts that were put in lists
        self._methods: dict[type, Callable[[Any], Any]] = {}
        self._namesakes: dict[str, dict[str, int]] = {}

    # What the rest of the package supplies

    def given_for(self, unknown: Unknown) -> Any:
        """The value that `--var` gives for an unknown one, or else the unknown one."""
        raise NotImplementedError

    def input_at(self, value: Unknown, key: Any) -> Any:
        """The input that an item or attribute stands for, as in `os.environ["X"]`, or None."""
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def define(self, node: ast.Lambda) -> Function:
        raise NotImplementedError

    def evaluate(self, node: ast.AST) -> Any:
        self.spend()
        if (method := self._methods.get(type(node))) is None:
            method = getattr(self, f"_{type(node).__name__}", lambda _: opaque("value"))
            self._methods[type(node)] = method
        return method(node)

    # Names

    def _Constant(self, node: ast.Constant) -> Any:
        is_plain = node.value is None or isinstance(node.value, str | float)
        is_small = (
            isinstance(node.value, int) and node.value.bit_length() <= limits.PYTHON_NUMBER_BITS
        )
        return node.value if is_plain or is_small else opaque("constant")

    def _Name(self, node: ast.Name) -> Any:
        value = self._variable(node.id)
        return self.given_for(value) if type(value) is Unknown else value

    def _variable(self, name: str) -> Any:
        scope: NameScope | None = self.frames[-1].scope
        while scope and name not in (names := scope.declared.get(name, scope.names)):
            scope = scope.outer
        if scope is None:
            return Unknown(name, name, is_named=True)
        value = names[name]
        if type(value) is not Unknown or value.is_named:
            return value
        # Two values that one variable holds in turn must not be taken for the same.
        namesakes = self._namesakes.setdefault(name, {})
        number = namesakes.setdefault(value.name, len(namesakes) + 1)
        name = name if number == 1 else f"{name}_{number}"
        return replace(value, name=name, is_named=True)

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        value = self.evaluate(node.value)
        self.assign(node.target, value)
        return value

    def _Attribute(self, node: ast.Attribute) -> Any:
        frame = self.frames[-1]
        match node.value:
            case ast.Call(func=ast.Name(id="super")) if frame.function and frame.function.owner:
                receiver = next(iter(frame.arguments), None)
                return objects.of_base(self, frame.function.owner, receiver, node.attr)
            case ast.Name(id=name) if node.attr not in texts.METHODS:
                value = self._variable(name)  # it is no string, so `--var` does not mean it
            case _:
                value = self.evaluate(node.value)
        if type(value) is Unknown and (found := self.input_at(value, node.attr)) is not None:
            return found
        return objects.attribute(self, value, node.attr)

    def _Subscript(self, node: ast.Subscript) -> Any:
        value, key = self.evaluate(node.value), self.evaluate(node.slice)
        if type(value) is Unknown and (found := self.input_at(value, (key,))) is not None:
            return found
        return containers.item_of(self, value, key)

    def _Slice(self, node: ast.Slice) -> slice:
        return slice(
            *(each and self.evaluate(each) for each in (node.lower, node.upper, node.step))
        )

    # Text and operators

    def _JoinedStr(self, node: ast.JoinedStr) -> Any:
        text = joined([self.evaluate(each) for each in node.values])
        self.spend_on(len(text) // 64 if isinstance(text, str) else 0)
        return text

    def _FormattedValue(self, node: ast.FormattedValue) -> Any:
        value = self.evaluate(node.value)
        specification = self.evaluate(node.format_spec) if node.format_spec else ""
        conversion = chr(node.conversion) if node.conversion > 0 else ""
        return texts.formatted(self, value, conversion, specification)

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        return operators.unary(self, type(node.op), self.evaluate(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Any:
        chain = [node]  # a long `a + b + ...` nests deeper than Python recurses
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        value = self.evaluate(chain[-1].left)
        for each in reversed(chain):
            value = operators.binary(self, type(each.op), value, self.evaluate(each.right))
        return value

    def _Compare(self, node: ast.Compare) -> Any:
        left, answer = self.evaluate(node.left), True
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(operand)
            found = operators.compare(self, type(operator), left, right)
            if found is False:
                return False
            left, answer = right, answer if found is True else found
        return answer

    def _BoolOp(self, node: ast.BoolOp, start: int = 0) -> Any:
        decides = isinstance(node.op, ast.Or)
        for position in range(start, len(node.values) - 1):
            value = self.evaluate(node.values[position])
            if (known := truth(value)) is decides:
                return value
            if known is None:
                return self._open_bool_op(node, position, value)
        return self.evaluate(node.values[-1])

    def _open_bool_op(self, node: ast.BoolOp, position: int, value: Any) -> Any:
        # `unknown and False` is false either way.
        kept = value if isinstance(node.op, ast.Or) else False
        ways: list[Way] = [lambda: kept, partial(self._BoolOp, node, position + 1)]
        return self.fork(self.doubt_of(value), ways)

    def _IfExp(self, node: ast.IfExp) -> Any:
        ways = (partial(self.evaluate, each) for each in (node.body, node.orelse))
        return self.decide(self.evaluate(node.test), *ways)

    def decide(self, test: Any, if_so: Callable[[], Any], if_not: Callable[[], Any]) -> Any:
        if (known := truth(test)) is None:
            return self.fork(self.doubt_of(test), [if_so, if_not])
        return if_so() if known else if_not()

    def doubt_of(self, test: Any) -> RunDoubt:
        return RunDoubt(CONDITION, needs_of(test))

    # Containers and loops

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items = []
        for each in nodes:
            if isinstance(each, ast.Starred):
                items += containers.listed(self, self.evaluate(each.value))
            else:
                items.append(self.evaluate(each))
        return items

    def _List(self, node: ast.List) -> list[Any]:
        items = self._items(node.elts)
        for each, item in zip(node.elts, items, strict=False):
            if isinstance(each, ast.Starred):
                break
            self._note_listed(each, item)
        return self.made(items)

    def _note_listed(self, node: ast.expr, item: Any) -> None:
        if isinstance(node, ast.Constant | ast.JoinedStr) and isinstance(item, str | Text):
            if item not in self.listed_at and hints.changes_access(sketch(item)):
                self.progress = self.steps
            self.listed_at[item] = self.frames[-1].start, node.lineno

    def _Tuple(self, node: ast.Tuple) -> tuple[Any, ...]:
        return tuple(self._items(node.elts))

    def _Set(self, node: ast.Set) -> set[Any]:
        return containers.as_set(self, self._items(node.elts))

    def _Dict(self, node: ast.Dict) -> dict[Any, Any]:
        mapping: dict[Any, Any] = self.made({})
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                containers.update(self, mapping, self.evaluate(value))
            else:
                containers.set_item(self, mapping, self.evaluate(key), self.evaluate(value))
        return mapping

    def _ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> list[Any]:
        return self._comprehend(node.generators, partial(self.evaluate, node.elt))

    _GeneratorExp = _ListComp

    def _SetComp(self, node: ast.SetComp) -> set[Any]:
        return containers.as_set(self, self._ListComp(node))

    def _DictComp(self, node: ast.DictComp) -> dict[Any, Any]:
        mapping: dict[Any, Any] = self.made({})
        entry = partial(self._items, [node.key, node.value])
        containers.update(self, mapping, self._comprehend(node.generators, entry))
        return mapping

    def _comprehend(self, clauses: list[ast.comprehension], item: Callable[[], Any]) -> list[Any]:
        found: list[Any] = []
        frame, depth = self.frames[-1], len(self.doubts)

        def nest(level: int, passed: int = -1) -> None:
            if level == len(clauses):
                doubts = self.doubts[depth:]
                repeats = any(each.reason == LOOP for each in doubts)
                found.append(Maybe(item(), doubts[0], repeats) if doubts else item())
            elif passed < 0:
                clause = clauses[level]
                self.loop(clause.target, self.evaluate(clause.iter), partial(nest, level, 0))
            elif passed < len(clauses[level].ifs):
                test = self.evaluate(clauses[level].ifs[passed])
                self.decide(test, partial(nest, level, passed + 1), lambda: None)
            else:
                nest(level + 1)

        outer = frame.scope
        frame.scope = NameScope(self.made(Bindings()), outer)
        try:
            nest(0)
        finally:
            frame.scope = outer
        return self.made(found)

    def loop(self, target: ast.expr, iterable: Any, body: Callable[[], Any]) -> None:
        def one_round(item: Any) -> None:
            self.assign(target, item)
            body()

        items: Sequence[Any] = containers.iterate(self, iterable)
        start, risks, marks = self.steps, self.risks, len(self.left)
        is_long = isinstance(items, range) and bool(items[limits.PYTHON_ROUNDS :])
        for position, item in enumerate(items):
            if self.is_idle(start, risks, is_long):
                rest = containers.the_rest(items, position)
                self.repeatedly(rest.doubt, partial(one_round, rest.item))
                return
            if type(item) is Maybe:
                follow = self.repeatedly if item.repeats else self.perhaps
                follow(item.doubt, partial(one_round, item.item))
            else:
                self.unless_left(marks, partial(one_round, item))

    def unless_left(self, marks: int, way: Callable[[], Any]) -> None:
        """Follow code that an earlier jump may skip. `marks` counts the jumps known before."""
        doubt = next((why for how, why in self.left[marks:] if how != "exit"), None)
        if doubt is None:
            way()
            return
        leaves: list[Leave] = []

        def to_its_end() -> None:
            try:
                way()
            except Leave as leave:
                leaves.append(leave)

        self.perhaps(doubt, to_its_end)
        if leaves:
            raise leaves[0]

    # Calls

    def _Lambda(self, node: ast.Lambda) -> Function:
        return self.define(node)

    def _Await(self, node: ast.Await) -> Any:
        return self.evaluate(node.value)

    def _Yield(self, node: ast.Yield) -> None:
        self._yield([node.value and self.evaluate(node.value)])

    def _YieldFrom(self, node: ast.YieldFrom) -> None:
        self._yield(containers.listed(self, self.evaluate(node.value)))

    def _yield(self, items: list[Any]) -> None:
        if (yielded := self.frames[-1].yielded) is not None:
            methods.call_method(self, yielded, "extend", Arguments([items], {}))

    def _Call(self, node: ast.Call) -> Any:
        function, positional = self.evaluate(node.func), self._items(node.args)
        keywords: dict[str, Any] = {}
        for each in node.keywords:
            value = self.evaluate(each.value)
            if each.arg:
                keywords[each.arg] = value
            elif isinstance(value, dict):
                for key in value:
                    name = key if isinstance(key, str) else UNKNOWN_KEYWORDS
                    found = value[key]
                    is_maybe = type(found) is Maybe
                    keywords[name] = either([found.item, opaque(name)]) if is_maybe else found
            else:
                keywords[UNKNOWN_KEYWORDS] = value
        if type(function) is Method and function.name == "append" and positional:
            self._note_listed(node.args[0], positional[0])
        self.frames[-1].line = node.lineno
        return self.call(function, Arguments(positional, keywords))
