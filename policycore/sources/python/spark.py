"""Calls of Spark and `dbutils`. Each is recognised by its dotted path, such as `spark.sql`."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from policycore.language.quoting import quote_string
from policycore.sources.python import frames, inputs, objects, tables, texts
from policycore.sources.python.branches import CALLBACK, Leave
from policycore.sources.python.sql import SqlRunner
from policycore.sources.python.values import (
    Arguments,
    Function,
    Partial,
    RunDoubt,
    Unknown,
    is_open,
    joined,
    opaque,
    truth,
)

Route = Callable[[Any, Unknown, Arguments], Any]


def _sql(runner: SqlRunner, _: Unknown, arguments: Arguments) -> Any:
    text = arguments.get(0, "sqlQuery", opaque("sql"))
    if fields := {k: v for k, v in arguments.keywords.items() if k not in ("sqlQuery", "args")}:
        # Spark writes a string as a literal, and a DataFrame as the name of a view of it.
        literals = {k: quote_string(v) if isinstance(v, str) else v for k, v in fields.items()}
        text = runner.call(objects.attribute(runner, text, "format"), Arguments([], literals))
    return runner.run_sql(text, arguments.get(1, "args"))


def _on_a_warehouse(runner: SqlRunner, _: Unknown, arguments: Arguments) -> Any:
    """Code reads the reply to any statement, so that is no sign of a query here."""
    keywords = arguments.keywords
    text = arguments.get(0, "statement", keywords.get("operation", opaque("sql")))
    defaults = [(each.upper(), keywords.get(each)) for each in ("catalog", "schema")]
    resumed = runner.short_names.resumed()
    for kind, name in defaults:
        if name is not None:
            _use(kind, runner, name)
    runner.run_sql(text, keywords.get("parameters"), is_query=True)
    if any(name is not None for _, name in defaults):
        runner.items += map(runner.short_names.see, resumed)
    return opaque("reply", text, path="reply")


def _use(kind: str, runner: SqlRunner, name: Any) -> None:
    runner.run_sql(joined([f"USE {kind} ", texts.formatted(runner, name)]))


def _set_catalog(runner: SqlRunner, function: Unknown, arguments: Arguments) -> None:
    name = texts.formatted(runner, next(iter(arguments.values()), ""))
    if function.path.endswith("Catalog"):
        _use("CATALOG", runner, name if "`" in str(name) else joined(["`", name, "`"]))
    else:
        _use("SCHEMA", runner, name)


def _current(runner: SqlRunner, function: Unknown, _: Arguments) -> Any:
    level = 0 if function.path.endswith("Catalog") else 1
    name = runner.short_names.current(level)
    return opaque(function.name) if name is None else inputs.from_variable(name)


def _set_variable(runner: SqlRunner, function: Unknown, arguments: Arguments) -> None:
    is_widget = "widgets" in function.path
    name = arguments.get(0, "name" if is_widget else "key")
    value = texts.formatted(runner, arguments.get(1, "defaultValue" if is_widget else "value", ""))
    if not isinstance(name, str) or runner.is_probing:
        return
    if (runner.doubt and not is_widget) or (type(value) is Unknown and not value.is_text):
        runner.variables.defaults.pop(name, None)
    elif text := inputs.as_variable(runner.variables, value):
        runner.variables.defaults[str(name)] = text


def _get_variable(runner: SqlRunner, function: Unknown, arguments: Arguments) -> Any:
    name = arguments.get(0, "name", arguments.keywords.get("key"))
    value = inputs.read(runner.variables, name, arguments.get(1, "default"), is_shared=True)
    runner.risks += is_open(value)  # there may be no such widget
    return value


def _all_widgets(runner: SqlRunner, *_: object) -> dict[str, Any]:
    names = [*runner.variables.defaults, *runner.variables.given]
    return runner.made(
        {each: inputs.read(runner.variables, each, is_shared=True) for each in names}
    )


def _save(runner: SqlRunner, function: Unknown, arguments: Arguments) -> Any:
    runner.risks += 1
    name = arguments.get(0, "name", arguments.keywords.get("tableName"))
    makes_it = not function.path.endswith("Into")
    if makes_it and runner.variables.keeps_unknowns:  # a strict load would let it hide a CREATE
        tables.declare(runner, name, function.query)
    tables.fill(runner, name, function)
    return opaque("written", path="written")


def _merge(runner: SqlRunner, function: Unknown, arguments: Arguments) -> Any:
    """Delta Lake's `merge`. Its clauses may put any column of the source anywhere."""
    for each in frames.receivers(function):
        if each.path.endswith(".forName()") and each.arguments:
            source = opaque("merge", arguments.get(0, "source"))
            tables.fill(runner, each.arguments.get(1, "tableOrViewName"), source)
    return NotImplemented


def _apply_changes(runner: SqlRunner, _: Unknown, arguments: Arguments) -> Any:
    source = arguments.get(1, "source")
    if isinstance(source, str) or is_open(source):
        frame = Unknown("source", query=joined(["SELECT * FROM ", source]))
        left_out = arguments.keywords.get("except_column_list")
        step, columns = ("drop", left_out) if left_out else ("select", ["*"])
        columns = arguments.keywords.get("column_list") or columns
        method = objects.attribute(runner, frame, step)
        frame.query = frames.query_after(runner, method, Arguments([columns], {})) or frame.query
        tables.fill(runner, arguments.get(0, "target"), frame)
    return NotImplemented


def _hand_frame_to(runner: SqlRunner, function: Unknown, arguments: Arguments) -> Any:
    """`transform` and `foreachBatch` call a function with the frame that they are called on."""
    callback = arguments.get(0, "func")
    if not isinstance(callback, Function | Partial):
        return NotImplemented
    frame = Unknown(function.name, "frame", query=function.query, made_of=function.made_of)
    if function.path.endswith("transform"):
        return runner.call(
            callback, arguments._replace(positional=[frame, *arguments.positional[1:]])
        )
    batch = Arguments([frame, opaque("batch")], {})
    runner.repeatedly(RunDoubt(CALLBACK), lambda: runner.call(callback, batch))
    return opaque("written", path="written")


def _streaming_table(runner: SqlRunner, _: Unknown, arguments: Arguments) -> None:
    tables.define(runner, arguments.get(0, "name"), None, arguments, "STREAMING TABLE")


def _temporary_view(runner: SqlRunner, function: Unknown, arguments: Arguments) -> None:
    tables.declare_temporary(runner, arguments.get(0, "name"), function)


def _exit(runner: SqlRunner, function: Unknown, arguments: Arguments) -> None:
    if "notebook" in function.path or not truth(arguments.get(0)):
        raise Leave("exit")
    runner.fail(Unknown("error", "SystemExit()"))


_ROUTES: list[tuple[str, Route]] = [
    (r"(?!.*(?:duckdb|snowflake|snowpark))(?:.*\.)?sql", _sql),
    (r".*statement_execution\.execute_statement|databricks\.sql\..*\.execute", _on_a_warehouse),
    (r".*catalog\.setCurrent(?:Catalog|Database)", _set_catalog),
    (r".*catalog\.current(?:Catalog|Database)", _current),
    (r".*(?:widgets\.(?:text|dropdown|combobox|multiselect)|\.conf\.set)", _set_variable),
    (r".*(?:widgets\.get|getArgument|\.conf\.get)", _get_variable),
    (r".*widgets\.getAll", _all_widgets),
    (
        r".*(?:\.saveAsTable|\.toTable|\.writeStream\b.*\.table|\.writeTo|\.(?:insert|merge)Into)",
        _save,
    ),
    (r".*DeltaTable\.forName\(\).*\.merge", _merge),
    (rf"{tables.PIPELINES}\.(?:apply_changes|create_auto_cdc)\w*", _apply_changes),
    (r".*\.(?:transform|foreachBatch)", _hand_frame_to),
    (rf"{tables.PIPELINES}\.create_(?:streaming(?:_live)?|target)_table", _streaming_table),
    (r".*\.create(?:OrReplace)?TempView", _temporary_view),
    (r".*notebook\.exit|(?:sys\.)?exit|quit", _exit),
]


@lru_cache(maxsize=4096)
def route(path: str) -> Route | None:
    return next((each for pattern, each in _ROUTES if re.fullmatch(pattern, path)), None)
