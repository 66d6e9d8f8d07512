"""The tables that pipelines define, and that DataFrames are saved as."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from policycore.language import statements as s
from policycore.language.quoting import split_name
from policycore.sources.python import frames, inputs
from policycore.sources.python.containers import use_rows
from policycore.sources.python.sql import SqlRunner
from policycore.sources.python.sql_text import advice_for, parsed
from policycore.sources.python.values import (
    Arguments,
    Function,
    Text,
    Unknown,
    is_open,
    is_text,
    joined,
    needs_of,
    sketch,
)
from policycore.unknowns import is_unknown

PIPELINES = r"(?:dlt|dp|sdp|pyspark\.pipelines)"

_DECORATOR = re.compile(
    rf"{PIPELINES}\.(?:create_)?(table|materialized_view|(?:temporary_)?view|append_flow)(\(\))?"
)
_MASK = re.compile(r"(?i)\sMASK\s")


def declare(runner: SqlRunner, name: Any, query: Any, kind: str = "TABLE") -> None:
    """Say that the table may exist, so that any other source's definition of it comes first."""
    if runner.is_probing or not (isinstance(name, str) or is_open(name)):
        return
    parts = split_name(inputs.as_variable(runner.variables, name))
    if not parts or is_unknown(parts[-1]):  # it would only add a name that means nothing
        return
    target = s.Ref(kind, parts)
    statements: list[s.Statement] = [s.Declare(target)]
    if body := _body(runner, query):
        statements.insert(0, s.Create(target, "keep", body=body))
    runner.note_progress(repr(target))
    runner.emit([s.Perhaps(each, "") for each in statements], runner.frames[-1].origin)


def fill(runner: SqlRunner, name: Any, frame: Any) -> None:
    """Record that the frame's rows are copied into the table."""
    if runner.is_probing or not (isinstance(name, str) or is_open(name)):
        return
    if query := frames.query_of(runner, frame):
        write = joined(["INSERT INTO ", name, " BY NAME ", query])
        # The query holds the arguments of steps, which Spark never runs as statements.
        writes = (each for each in parsed(write, runner.variables) if isinstance(each, s.Write))
        runner.emit(writes, runner.frames[-1].origin)


def declare_temporary(runner: SqlRunner, name: Any, frame: Any, in_pipeline: bool = False) -> None:
    if isinstance(name, str) and not runner.is_probing:
        body = _body(runner, frames.query_of(runner, frame))
        view = s.Create(s.Ref("VIEW", (str(name),)), "replace", True, body=body)
        runner.emit([replace(view, in_pipeline=in_pipeline)], runner.frames[-1].origin)


def _body(runner: SqlRunner, query: Any) -> s.Code | None:
    match query and parsed(joined(["CREATE VIEW v AS ", query]), runner.variables):
        case [s.Create(body=body)]:
            return body
    return None


def decorated(runner: SqlRunner, decorator: Unknown, function: Function) -> None:
    if not (found := _DECORATOR.fullmatch(decorator.path)):
        return
    options = (found[2] and decorator.arguments) or Arguments([], {})
    name = options.get(0, "name") or getattr(function.node, "name", "")
    frame = runner.apply(function)
    use_rows(frame)
    if found[1] == "append_flow":
        fill(runner, options.get(0, "target"), frame)
    elif found[1] in ("view", "temporary_view"):
        declare_temporary(runner, name, frame, in_pipeline=True)
    elif found[1] == "table" and _streams(frame):
        define(runner, name, frame, options, "STREAMING TABLE")
    else:
        define(runner, name, frame, options, "MATERIALIZED VIEW")


def _streams(frame: Any) -> bool:
    paths = [getattr(each, "path", "") for each in getattr(frame, "choices", ()) or [frame]]
    query = sketch(getattr(frame, "query", None) or "")
    return (
        re.search(r"readStream|read_stream|(?i:\bSTREAM\b)", " ".join([*paths, query])) is not None
    )


def define(runner: SqlRunner, name: Any, frame: Any, options: Arguments, kind: str) -> None:
    """A pipeline's table, with its `row_filter` and `comment`, and what its `schema` says."""
    keywords = options.keywords
    if keywords.get("private") is True or keywords.get("temporary") is True:
        declare_temporary(runner, name, frame, in_pipeline=True)  # no one else can read it
        return
    row_filter, schema = keywords.get("row_filter"), keywords.get("schema")
    declare(runner, name, getattr(frame, "query", None) if schema is None else None, kind)
    fill(runner, name, frame)
    if not (isinstance(name, str) or is_open(name)):
        return
    if isinstance(row_filter, str | Text) and row_filter:
        runner.run_sql(joined(["ALTER TABLE ", name, " SET ", row_filter]))
    elif is_open(row_filter):
        message = "this table's row filter is only known at run time"
        runner.report(message, advice_for(needs_of(row_filter)))
    if isinstance(schema, str | Text) and _MASK.search(sketch(schema)):
        _set_masks(runner, joined(["CREATE TABLE ", name, " (", schema, ")"]))
    target = s.Ref(kind, split_name(inputs.as_variable(runner.variables, name)) or ())
    for column, text in ((None, keywords.get("comment")), *_column_comments(runner, schema)):
        if is_text(text) and text and target.parts and not runner.is_probing:
            written = inputs.as_variable(runner.variables, text).strip()
            comment = s.SetComment(target, written, column, if_exists=True)
            runner.emit([comment], runner.frames[-1].origin)


def _column_comments(runner: SqlRunner, schema: Any) -> Iterator[tuple[str, Any]]:
    """The columns' comments, from a schema that is written as SQL or as a `StructType`."""
    if is_text(schema):
        for item in parsed(joined(["CREATE TABLE t (", schema, "\n)"]), runner.variables):
            yield from ((each.name, each.comment) for each in getattr(item, "columns", None) or ())
        return
    fields = _arguments(schema).get(0, "fields")
    for field in map(_arguments, fields if isinstance(fields, list) else ()):
        name, metadata = field.get(0, "name"), field.get(3, "metadata")
        if isinstance(name, str) and isinstance(metadata, dict):
            yield str(name), metadata.get("comment")


def _arguments(call: Any) -> Arguments:
    return (type(call) is Unknown and call.arguments) or Arguments([], {})


def _set_masks(runner: SqlRunner, create: Any) -> None:
    for item in parsed(create, runner.variables):
        found = [item]
        if isinstance(item, s.Create):
            masked = (each for each in item.columns or () if each.mask)
            found = [s.SetMask(item.target, each.mask, each.name) for each in masked]
        runner.emit(found, runner.frames[-1].origin)
