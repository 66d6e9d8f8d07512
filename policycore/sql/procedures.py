"""Takes a BEGIN ... END compound apart into the queries, expressions and DML that it may run.

sqlglot does not read SQL scripting. Which branch runs does not matter to what a procedure depends
on, so the control words are peeled off and the rest is kept in the order written.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from .model import UnreadableBody
from .syntax import Fragment, cited

_BLOCKS = frozenset({"BEGIN", "IF", "CASE", "WHILE", "FOR", "LOOP", "REPEAT"})
_CONDITION_ENDS = {
    "IF": "THEN",
    "ELSEIF": "THEN",
    "WHEN": "THEN",
    "WHILE": "DO",
    "FOR": "DO",
    "UNTIL": "END",
    "CASE": "WHEN",
}
_DML = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE"})
_MAINTENANCE = frozenset({"OPTIMIZE", "VACUUM", "RESTORE", "REORG"})
_READS_NO_DATA = frozenset(
    {"GRANT", "REVOKE", "DENY", "UNDROP", "COMMENT", "UNSET", "SHOW", "DESCRIBE", "DESC"}
    | {"REFRESH", "ANALYZE", "MSCK", "REPAIR", "LEAVE", "ITERATE", "RESIGNAL", "GET"}
    | {"OPEN", "FETCH", "CLOSE", "COMMIT", "ROLLBACK"}
)
_CREATE_MODIFIERS = frozenset(
    {"OR", "REPLACE", "REFRESH", "TEMP", "TEMPORARY", "EXTERNAL", "MATERIALIZED", "STREAMING"}
)


class ProcedureCall(NamedTuple):
    """A CALL of a procedure."""

    name: tuple[str, ...]


class Creation(NamedTuple):
    """A table, view or function that the body creates. `sources` are what a view reads.

    If the CREATE may not run (`is_certain` is false), the name may still mean an older object.
    """

    name: tuple[str, ...]
    is_function: bool
    is_temporary: bool
    is_certain: bool
    sources: tuple[exp.Expr, ...]


class Removal(NamedTuple):
    """A DROP. After it, the name no longer means an object that the body created."""

    name: tuple[str, ...]


ProcedureStep = exp.Expr | ProcedureCall | Creation | Removal


def procedure_steps(text: str) -> Iterator[ProcedureStep]:
    """Everything that a procedure's body may evaluate, call or create."""
    blocks: list[str] = []
    has_handler = False  # which may carry on after a CREATE has failed
    for statement in _statements(Fragment.of(text)):
        while statement:
            if statement.word(1) == ":":
                statement = statement[2:]
            word = statement.word()
            if not blocks and word != "BEGIN":
                raise UnreadableBody(f"{cited(str(statement))} is outside BEGIN ... END")
            if word in _BLOCKS:
                blocks.append(word)
            if word in _CONDITION_ENDS:
                condition, statement = _cut_condition(statement)
                if condition or word != "CASE":
                    yield condition.expression()
            elif word in ("BEGIN", "LOOP", "REPEAT", "ELSE", "ATOMIC"):
                statement = statement[1:]
            elif word == "DECLARE" and statement.word(2) == "HANDLER":
                statement, has_handler = _handler_action(statement), True
            elif word == "END":
                _check_end(statement, blocks.pop())
                break
            else:
                always_runs = len(blocks) == 1 and not has_handler
                for step in _simple_steps(statement):
                    if isinstance(step, Creation) and not always_runs:
                        step = step._replace(is_certain=False)
                    yield step
                break
    if blocks:
        raise UnreadableBody(f"{blocks[-1]} has no END; is a semicolon missing?")


def _statements(whole: Fragment) -> Iterator[Fragment]:
    if not whole:
        raise UnreadableBody("the body is empty")
    start = 0
    for index in range(len(whole)):
        if whole.word(index) == ";":
            yield whole[start:index]
            start = index + 1
    yield whole[start:]


def _cut_condition(statement: Fragment) -> tuple[Fragment, Fragment]:
    """What a control word tests or loops over, and what follows that."""
    word = statement.word()
    closer = _CONDITION_ENDS[word]
    end = statement.find(closer, start=1)
    if end is None:
        raise UnreadableBody(f"{word} has no {closer} in {cited(str(statement))}")
    start = 3 if word == "FOR" and statement.word(2) == "AS" else 1
    # WHEN and END begin the next piece; THEN and DO belong to this one.
    return statement[start:end], statement[end + (closer in ("THEN", "DO")) :]


def _check_end(statement: Fragment, block: str) -> None:
    expected = ["END"] if block == "BEGIN" else ["END", block]
    rest = statement[len(expected) :]  # at most a label
    words = [statement.word(index) for index in range(len(expected))]
    if words != expected or len(rest) > 1 or rest.word() in _BLOCKS:
        raise UnreadableBody(f"expected '{' '.join(expected)};' at {cited(str(statement))}")


def _handler_action(declaration: Fragment) -> Fragment:
    """The statement after DECLARE kind HANDLER FOR condition, ..."""
    rest = declaration[3:]
    while True:
        rest = rest[1:]  # FOR, or a comma
        if rest.word() in ("SQLSTATE", "NOT"):
            rest = rest[3 if rest.word(1) == "VALUE" else 2 :]
        else:
            rest = rest[rest.name_end() :]
        if rest.word() != ",":
            return rest


def _simple_steps(statement: Fragment) -> Iterator[ProcedureStep]:
    word = statement.word()
    if word in _DML or statement.starts_query():
        yield statement.statement()
    elif word == "CALL":
        target = statement[1:]
        yield ProcedureCall(target.name())
        yield from _arguments(target[target.name_end() :])
    elif word == "DECLARE":
        if statement.word(2) != "CONDITION" and (value := statement.find("DEFAULT", "=", "FOR")):
            yield statement[value + 1 :].expression()
    elif word in ("SET", "SIGNAL"):
        yield from _assigned_values(statement)
    elif word in ("CREATE", "ALTER"):
        yield from _definition_steps(statement)
    elif word == "DROP":
        if (kind := statement.find("TABLE", "VIEW", "FUNCTION")) is not None:
            rest = statement[kind + (3 if statement.word(kind + 1) == "IF" else 1) :]
            yield Removal(rest.name())
    elif word == "COPY":
        yield from _copy_steps(statement)
    elif word in _MAINTENANCE:
        target = statement[2 if statement.word(1) == "TABLE" else 1 :]
        yield exp.Update(this=target[: target.name_end()].table())
    elif word == "EXECUTE":
        raise UnreadableBody("what EXECUTE IMMEDIATE runs is not known until the body runs")
    elif word == "USE":
        raise UnreadableBody("USE in a procedure hides what its names mean; write them in full")
    elif word not in _READS_NO_DATA:
        raise UnreadableBody(f"cannot read {cited(str(statement))}")


def _arguments(wrapped: Fragment) -> Iterator[exp.Expr]:
    if wrapped and (wrapped.word() != "(" or wrapped.find(")", start=1) != len(wrapped) - 1):
        raise UnreadableBody(f"expected arguments in parentheses, not {cited(str(wrapped))}")
    for argument in wrapped[1:-1].items():
        yield argument[2 if argument.word(1) == "=>" else 0 :].expression()


def _assigned_values(statement: Fragment) -> Iterator[exp.Expr]:
    for assignment in statement.items():
        equals = assignment.find("=")
        if equals is None:
            if any(assignment.starts_query(index) for index in range(3, len(assignment))):
                raise UnreadableBody(f"cannot read {cited(str(statement))}")
        elif assignment.word(equals + 1) != "DEFAULT":
            yield assignment[equals + 1 :].expression()


def _copy_steps(statement: Fragment) -> Iterator[exp.Expr]:
    """COPY INTO t FROM 'path' or FROM (SELECT ... FROM 'path'), as a write and a read of files."""
    target = statement[2:]
    yield exp.Insert(this=target[: target.name_end()].table())
    source = statement[(statement.find("FROM") or len(statement)) + 1 :]
    if source.word() == "(":
        source = source[1 : source.find(")", start=1)]
        start = source.find("FROM") or len(source)
        yield source[:start].query()
        source = source[start + 1 :]
    yield exp.Anonymous(this="read_files", expressions=[source[:1].expression()])


def _definition_steps(statement: Fragment) -> Iterator[ProcedureStep]:
    """What a CREATE or ALTER reads, and then what it creates."""
    rest, temporary = statement[1:], False
    while rest.word() in _CREATE_MODIFIERS:
        temporary |= rest.word().startswith("TEMP")
        rest = rest[1:]
    kind = rest.word()
    if kind == "PROCEDURE":
        raise UnreadableBody("cannot read a procedure that is defined inside another")
    if kind not in ("TABLE", "VIEW", "FUNCTION"):
        return
    may_exist = (rest.word(1), rest.word(2)) == ("IF", "NOT")
    rest = rest[4 if may_exist else 1 :]
    sources = tuple(_definition_sources(rest[rest.name_end() :]))
    yield from sources
    if statement.word() == "CREATE":
        beneath = sources if kind == "VIEW" else ()
        yield Creation(rest.name(), kind == "FUNCTION", temporary, not may_exist, beneath)


def _definition_sources(clauses: Fragment) -> Iterator[exp.Expr]:
    # A query is found by its own first word, because the AS before it is optional.
    keywords = ("AS", "RETURN", "CLONE", "LIKE", "WITH", "SELECT", "YAML")
    position = -1
    while (found := clauses.find(*keywords, start=position + 1)) is not None:
        position, word, source = found, clauses.word(found), clauses[found + 1 :]
        if word == "YAML":
            raise UnreadableBody("cannot read a metric view that is defined inside a procedure")
        if word in ("CLONE", "LIKE"):
            yield source[: source.name_end()].table()
        elif word == "RETURN" or (word == "AS" and source.starts_query()):
            yield source.expression()
        elif word == "SELECT" or (word == "WITH" and _starts_cte(source)):
            yield clauses[found:].query()
        else:
            continue
        return


def _starts_cte(after_with: Fragment) -> bool:
    return after_with.word() == "RECURSIVE" or after_with.word(1) in ("AS", "(")
