"""All the Python of a load: each text is parsed once, however many files run it."""

import ast
import re
import textwrap
import warnings

from policycore import limits
from policycore.errors import Notice, Origin, Refusal
from policycore.sources.python import hints
from policycore.sources.python.statements import Followed
from policycore.sources.python.values import Function

_MAGIC_LINE = re.compile(r"(?m)^([ \t]*)(?:[%!][a-zA-Z./]|pip install ).*$")


def skipped_notice(origin: Origin) -> Notice:
    return Notice(origin, "this code may change access, and does not run with the values at hand")


class BadPython(Refusal):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(f"cannot read this Python: {message}", kind="syntax")
        self.line = line  # counted from the start of the text


class Codebase(Followed):
    def __init__(self) -> None:
        super().__init__()
        self.functions: dict[ast.AST, Function] = {}  # each as it was first defined
        self._noticed: set[Notice] = set()
        self.trees: dict[tuple[Origin, str], ast.Module] = {}

    def parse(self, text: str, start: Origin) -> ast.Module:
        """Raises `Refusal`."""
        if len(text) > limits.PYTHON_CHARACTERS:
            message = f"Python may hold {limits.PYTHON_CHARACTERS:,} characters in one cell or file"
            raise Refusal(message, kind="unsupported")
        if (start, text) not in self.trees:
            try:
                self.trees[start, text] = _parse(text)
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                line = getattr(error, "lineno", None) or 1
                raise BadPython(getattr(error, "msg", "it is nested too deeply"), line) from None
        return self.trees[start, text]

    def once(self, notice: Notice) -> list[Notice]:
        """The notice, unless it was given before."""
        is_new = notice not in self._noticed
        self._noticed.add(notice)
        return [notice] if is_new else []


def _parse(text: str) -> ast.Module:
    # A magic cell is indented by its markers, and its first line by its `%python` too.
    code = textwrap.dedent(text)
    start = len(code) - len(code.lstrip())
    code = "\n" * code.count("\n", 0, start) + code[start:]
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code)
        except SyntaxError:  # `%pip install` and `!ls` are no Python
            if any(hints.may_hold_governance(each[0]) for each in _MAGIC_LINE.finditer(code)):
                raise
            return ast.parse(_MAGIC_LINE.sub(r"\1pass", code))
