"""What a Python model says of itself. As in dbt, it is parsed and not run."""

import ast
import re
import warnings
from typing import Any, NamedTuple

from policycore import limits
from policycore.errors import Refusal

_FULL_NAME = re.compile(r"[\w`-]+(\.[\w`-]+){1,2}")


class PythonModel(NamedTuple):
    config: dict[str, Any]
    template: str  # Jinja that names all that it reads


def read_python(code: str) -> PythonModel:
    config: dict[str, Any] = {}
    reads = []
    for call in (each for each in ast.walk(_parsed(code)) if isinstance(each, ast.Call)):
        match call:
            case ast.Call(ast.Attribute(ast.Name("dbt"), "config")):
                config |= _config(call)
            case ast.Call(ast.Attribute(ast.Name("dbt"), "ref" | "source" as function)):
                arguments = [repr(_literal(each)) for each in call.args]
                arguments += [f"{each.arg}={_literal(each.value)!r}" for each in call.keywords]
                reads.append(f"{{{{ {function}({', '.join(arguments)}) }}}}")
            case ast.Call(ast.Attribute(_, "table"), [ast.Constant(str(name))]):
                reads += [name] if _FULL_NAME.fullmatch(name) else []
    return PythonModel(config, "".join(f"FROM {each}\n" for each in reads))


def _parsed(code: str) -> ast.AST:
    if len(code) > limits.PYTHON_CHARACTERS:
        message = f"Python may hold {limits.PYTHON_CHARACTERS:,} characters"
        raise Refusal(message, kind="unsupported")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else "it cannot be parsed"
        raise Refusal(f"this model is not valid Python: {reason}", kind="syntax") from None


def _config(call: ast.Call) -> dict[str, Any]:
    return {each.arg: _literal(each.value) for each in call.keywords if each.arg}


def _literal(expression: ast.expr) -> Any:
    try:
        return ast.literal_eval(expression)
    except (ValueError, TypeError, RecursionError):
        raise Refusal("dbt.config, dbt.ref and dbt.source take only literals") from None
