"""From SQL text to statements and problems, in order."""

import re
from collections.abc import Iterator

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import blocks, flows, immediate, writes
from policycore.language import statements as s
from policycore.language.assertions import AssertFails
from policycore.language.conditions import Condition
from policycore.language.governance import QUERIES_AND_DML, governance_start
from policycore.language.mistakes import missing_semicolon
from policycore.language.recipes import build
from policycore.language.tokens import Token, outline, split_statements
from policycore.language.variables import Variables

Item = s.Statement | Problem | Notice

UNKNOWN_BODY = "<not exported>"  # stands for the body of a view or routine that no source gave

_ALWAYS_PARSED = {"GRANT", "REVOKE", "DENY", "ALTER", "USE", "BIND", "ASSERT"}
_CHANGES_NO_ACCESS = re.compile(
    rf"({QUERIES_AND_DML}|\(|LOAD DATA|ADD (JAR|FILE|ARCHIVE)S?|CLEAR|MSCK|REPAIR|COMMIT|ROLLBACK"
    r"|(BEGIN|START) TRANSACTION|SET (TIME ZONE|RECIPIENT|TIMEZONE|NAME|QUERY_TAGS|COLLATION|- V)"
    r"|RESET(?! SESSION)|(CREATE|DROP) BLOOMFILTER|DROP FLOW|DROP( TEMPORARY)? VAR(IABLE)?)( |$)"
    r"|(BEGIN|SET|SET \S+)$"
)
_SHOWN = re.compile(r"(SHOW|EXPLAIN( EXTENDED| CODEGEN| COST| FORMATTED)?) \S+")
_BARE_IN_SHARE = re.compile(r"ALTER SHARE \S+ (ADD|ALTER|REMOVE) NAME")
# On a table that is named by its path, these statements change only files, and no securable.
_OF_FILES = (
    s.Create,
    s.Drop,
    s.OtherChange,
    s.SetComment,
    s.AddColumns,
    s.DropColumns,
    s.SetDefaultCollation,
)
_IN_A_BRANCH = "a condition, a loop or a handler decides whether it runs"


def parse(text: str, file: str, variables: Variables, first_line: int = 1) -> Iterator[Item]:
    """Statements that change no access are left out. Lines end in a bare line feed."""
    line, counted = first_line, 0

    def origin(offset: int) -> Origin:
        nonlocal line, counted
        line += text.count("\n", counted, offset) - text.count("\n", offset, counted)
        counted = offset
        return Origin(file, line, offset - text.rfind("\n", 0, offset))

    for tokens, is_certain in _simple_statements(text, variables):
        try:
            if isinstance(tokens, Refusal):
                raise tokens
            if (statement := _statement(tokens, text, variables)) is None:
                continue
            statement.origin = at = origin(tokens[0].start)
            if type(statement) is AssertFails:
                statement.statement.origin = at
            for each in statement.statements if type(statement) is s.Several else (statement,):
                each.origin = at
                if is_certain or type(each) is s.Write:  # what may be copied counts as copied
                    yield each
                elif s.bears_on_access(each):
                    yield s.Perhaps(each, _IN_A_BRANCH, "Move it out of the branch.", origin=at)
        except Refusal as refusal:
            start = tokens[0].start if isinstance(tokens, list) else 0
            yield refusal.at(origin(refusal.offset or start))


def _simple_statements(
    text: str, variables: Variables
) -> Iterator[tuple[list[Token] | Refusal, bool]]:
    """The tokens of each statement outside or inside a block, with whether it is sure to run."""
    for tokens in split_statements(text):
        if isinstance(tokens, Refusal) or not blocks.is_block(tokens):
            yield tokens, True
            continue
        try:
            yield from (step[:2] for step in blocks.run(tokens, variables))
        except Refusal as refusal:
            yield refusal, True


def parse_condition(text: str) -> Condition:
    """A policy's condition on its own, as Terraform and the REST API hold it."""
    frame = f"CREATE POLICY p ON METASTORE TO p GRANT EXECUTE FOR MODELS WHEN {text}"
    # The condition ends the frame, so text that holds anything more cannot parse as one statement.
    match list(split_statements(frame)):
        case [list(tokens)]:
            try:
                policy, _ = build(tokens, frame)
            except Refusal as refusal:
                message = f"cannot read a condition: {refusal.message}"
                raise Refusal(message, refusal.advice, refusal.kind) from None
            assert isinstance(policy, s.CreatePolicy)
            return policy.when
    raise Refusal("cannot read a condition: it holds a `;` or an open quote", kind="syntax")


def _statement(tokens: list[Token], text: str, variables: Variables) -> s.Statement | None:
    first = tokens[0].word
    if first == "EXECUTE" and immediate.is_immediate(tokens):
        return _execute_immediate(tokens, variables)
    if first not in _ALWAYS_PARSED and _is_passed_over(tokens, variables):
        return writes.statement(tokens, text, variables)
    if first == "CALL":
        variables.forget(tokens[2:])  # any of them may be an OUT parameter
    written = text[tokens[0].start : tokens[-1].end].upper()
    if "{" in written or ":" in written or "$" in written or "IDENTIFIER" in written:
        tokens = variables.resolve(tokens)
    if first in ("APPLY", "AUTO") or (first == "CREATE" and "FLOW" in written):
        return _with_flow(tokens, text)
    if first == "ALTER" and "SHARE" in written and _BARE_IN_SHARE.match(outline(tokens[:5])):
        tokens.insert(4, Token("word", "TABLE", tokens[4].start, tokens[4].start))
    return _built(tokens, text)


def _with_flow(tokens: list[Token], text: str) -> s.Statement | None:
    if flows.is_flow(tokens):
        _refuse_run_on(tokens[1:])
        return flows.statement(tokens, text)
    start = flows.clause_start(tokens)
    table = _built(tokens[:start], text)
    if not (start and isinstance(table, s.Targeted)):
        return table
    _refuse_run_on(tokens[start:])
    return s.Several((table, flows.clause(table.target, tokens[start:], text)))


def _built(tokens: list[Token], text: str) -> s.Statement | None:
    statement, passed_over = build(tokens, text)
    inner = statement.statement if type(statement) is AssertFails else statement
    # What a procedure holds is judged when it is called.
    if passed_over and not (type(inner) is s.Create and inner.target.kind == "PROCEDURE"):
        _refuse_run_on(passed_over)
    if type(statement) is s.Create and statement.body and statement.body.text == UNKNOWN_BODY:
        return s.Declare(
            statement.target,
            statement.columns,
            as_invoker=statement.as_invoker,
            collation=statement.collation,
        )
    return None if isinstance(statement, _OF_FILES) and statement.target.path else statement


def _execute_immediate(tokens: list[Token], variables: Variables) -> s.Statement | None:
    _refuse_run_on(tokens[2:])
    try:
        inner = immediate.unwrap(tokens, variables)
        return _statement(*inner, variables) if inner else None
    except Refusal as refusal:
        refusal.offset = None  # it counts in the string, and not in the file
        raise


def _is_passed_over(tokens: list[Token], variables: Variables) -> bool:
    if tokens[0].word == "CREATE" and tokens[1:2] and tokens[1].word in ("TABLE", "OR"):
        return False
    if tokens[0].word == "MSCK" and tokens[-1].word == "PRIVILEGES":
        advice = "REVOKE each grant that it removes."
        raise Refusal("MSCK REPAIR ... PRIVILEGES is not modelled", advice, "unsupported")
    if variables.assign(tokens) or _CHANGES_NO_ACCESS.match(outline(tokens[:4])):
        shown = _SHOWN.match(outline(tokens[:3]))
        _refuse_run_on(tokens[len(shown[0].split()) if shown else 1 :])
        return True
    return False


def _refuse_run_on(passed_over: list[Token]) -> None:
    if start := governance_start(passed_over):
        raise missing_semicolon(start)
