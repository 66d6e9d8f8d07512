"""The text that a Python expression gives, as far as it can be told without running anything.

A given variable stays in the text as `${name}`, so that the parser binds it as it does in SQL.
"""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from itertools import count
from string import Formatter

from policycore.language.variables import Variables
from policycore.sources import limits

UNKNOWN = "\ue000"  # stands for any text that is only known at run time

Scope = MutableMapping[str, str]

_WIDGET_READS = ("dbutils.widgets.get", "dbutils.widgets.getArgument", "getArgument")
_TRIMS: dict[str, Callable[[str], str]] = {
    "strip": str.strip,
    "lstrip": str.lstrip,
    "rstrip": str.rstrip,
}
_CASES: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper}
_PLACEHOLDER = re.compile(r"\$\{([^{}\n]*)\}")


def dotted(node: ast.expr) -> str:
    """`a.b.c` as written. What is no plain name, such as a call, leaves its place empty."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def filled(text: str, variables: Variables) -> str:
    """The text with the value of each variable in its place."""
    values = {**variables.defaults, **variables.given}
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], UNKNOWN), text)


class Reader:
    def __init__(self, scope: Scope, variables: Variables) -> None:
        self._scope = scope
        self._variables = variables

    def text(self, node: ast.expr) -> str:
        text = self._text(node)
        return text if len(text) <= limits.TEXT_CHARACTERS else UNKNOWN

    def _text(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=str() | int() as value):
                return str(value)
            case ast.Name(id=name):
                text = self._scope.get(name, UNKNOWN)
                return f"${{{name}}}" if UNKNOWN in text and name in self._variables.given else text
            case ast.JoinedStr(values=pieces):
                return self._joined(map(self.text, pieces))
            case ast.FormattedValue(value=inner, conversion=-1 | 115, format_spec=None):
                return self.text(inner)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._operand(left) + self._operand(right)
            case ast.BinOp(left=left, op=ast.Mod(), right=right):
                values = iter(right.elts if isinstance(right, ast.Tuple) else [right])
                return self._percent(self._operand(left), values)
            case ast.Call():
                return self._call(node)
        return UNKNOWN

    def _operand(self, node: ast.expr) -> str:
        """Numbers add up and do not join, and a name does not say which it holds."""
        text = self.text(node)
        is_string = isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", 0), str)
        return UNKNOWN if text.isdigit() and not is_string else text

    def _joined(self, pieces: Iterable[str]) -> str:
        kept, length = [], 0
        for piece in pieces:
            if (length := length + len(piece)) > limits.TEXT_CHARACTERS:
                return UNKNOWN
            kept.append(piece)
        return "".join(kept)

    def _percent(self, template: str, values: Iterator[ast.expr]) -> str:
        def piece(text: str) -> str:
            if text in ("%s", "%d") and (value := next(values, None)):
                return self.text(value)
            return "%" if text == "%%" else UNKNOWN if text[:1] == "%" else text

        return self._joined(map(piece, re.split(r"(%.?)", template)))

    def _call(self, call: ast.Call) -> str:
        function = dotted(call.func)
        if function in _WIDGET_READS and call.args:
            name = self.text(call.args[0])
            return f"${{{name}}}" if re.fullmatch(r"[\w.-]+", name) else UNKNOWN
        if function in ("textwrap.dedent", "dedent") and len(call.args) == 1:
            return textwrap.dedent(self.text(call.args[0]))
        if not isinstance(call.func, ast.Attribute):
            return UNKNOWN
        subject, method = self.text(call.func.value), call.func.attr
        if method == "format":
            return self._format(subject, call)
        if method in _TRIMS and not call.args:
            return _TRIMS[method](subject)
        if method in _CASES and "${" not in subject:
            return _CASES[method](subject)
        return UNKNOWN

    def _format(self, template: str, call: ast.Call) -> str:
        values = {str(n): each for n, each in enumerate(call.args)}
        values |= {each.arg: each.value for each in call.keywords if each.arg}
        numbers = map(str, count())

        def pieces() -> Iterator[str]:
            escaped = _PLACEHOLDER.sub(r"${{\1}}", template)
            for literal, field, specification, conversion in Formatter().parse(escaped):
                yield literal
                if field is not None:
                    value = values.get(field or next(numbers))
                    yield (
                        self.text(value) if value and not (specification or conversion) else UNKNOWN
                    )

        try:
            return self._joined(pieces())
        except ValueError:
            return UNKNOWN
