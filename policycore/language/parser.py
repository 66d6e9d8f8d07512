"""From SQL text to statements and problems, in order."""

import re
from collections.abc import Iterator
from itertools import takewhile

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.assertions import AssertFails
from policycore.language.conditions import Condition
from policycore.language.governance import governance_start
from policycore.language.mistakes import missing_semicolon
from policycore.language.recipes import build
from policycore.language.statements import Create, CreatePolicy, Declare, Statement
from policycore.language.tokens import Token, outline, split_statements
from policycore.language.variables import Variables

Item = Statement | Problem | Notice

UNKNOWN_BODY = "<not exported>"  # stands for the body of a view or routine that no source gave

_ALWAYS_PARSED = {"GRANT", "REVOKE", "DENY", "ALTER", "USE", "BIND", "ASSERT"}
_CHANGES_NO_ACCESS = re.compile(
    r"(SELECT|WITH|FROM|VALUES|TABLE|\(|INSERT|UPDATE|DELETE|MERGE|COPY|TRUNCATE|APPLY CHANGES"
    r"|SHOW|DESC|DESCRIBE|EXPLAIN|LIST|GET|PUT|REMOVE|OPTIMIZE|VACUUM|ANALYZE|REFRESH|RESTORE"
    r"|CACHE|UNCACHE|CLEAR|MSCK|REPAIR|FSCK|REORG|CONVERT|GENERATE|COMMIT|ROLLBACK"
    r"|BEGIN TRANSACTION|SET TIME ZONE|SET RECIPIENT|SET TIMEZONE|SET NAME|RESET(?! SESSION)"
    r"|(CREATE|DROP) (BLOOMFILTER|FLOW)|DROP TEMPORARY VAR(IABLE)?)( |$)|SET( \S+)?$"
)
_SCRIPT = re.compile(r"(\S+ : )?BEGIN\b")
_JOINERS = ("||", "CONCAT", "(", ",", ")")


def parse(text: str, file: str, variables: Variables, first_line: int = 1) -> Iterator[Item]:
    """Statements that change no access are left out. Lines end in a bare line feed."""
    line, counted = first_line, 0

    def origin(offset: int) -> Origin:
        nonlocal line, counted
        line += text.count("\n", counted, offset)
        counted = offset
        return Origin(file, line, offset - text.rfind("\n", 0, offset))

    for tokens in split_statements(text):
        try:
            if isinstance(tokens, Refusal):
                raise tokens
            if statement := _statement(tokens, text, variables):
                statement.origin = origin(tokens[0].start)
                if type(statement) is AssertFails:
                    statement.statement.origin = statement.origin
                yield statement
        except Refusal as refusal:
            start = tokens[0].start if isinstance(tokens, list) else 0
            yield refusal.at(origin(refusal.offset or start))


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
            assert isinstance(policy, CreatePolicy)
            return policy.when
    raise Refusal("cannot read a condition: it holds a `;` or an open quote", kind="syntax")


def _statement(tokens: list[Token], text: str, variables: Variables) -> Statement | None:
    if _is_execute_immediate(tokens):
        return _execute_immediate(tokens, variables)
    if tokens[0].word not in _ALWAYS_PARSED and _is_passed_over(tokens, variables):
        return None
    written = text[tokens[0].start : tokens[-1].end]
    if "{" in written or ":" in written or "IDENTIFIER" in written.upper():
        tokens = variables.resolve(tokens)
    statement, passed_over = build(tokens, text)
    inner = statement.statement if type(statement) is AssertFails else statement
    # What a procedure holds is judged when it is called.
    if passed_over and not (type(inner) is Create and inner.target.kind == "PROCEDURE"):
        _refuse_run_on(passed_over)
    if type(statement) is Create and statement.body and statement.body.text == UNKNOWN_BODY:
        return Declare(statement.target, statement.columns, as_invoker=statement.as_invoker)
    return statement


def _is_execute_immediate(tokens: list[Token]) -> bool:
    return tokens[0].word == "EXECUTE" and outline(tokens[1:2]) == "IMMEDIATE"


def _execute_immediate(tokens: list[Token], variables: Variables) -> Statement | None:
    """The one statement that it runs, if that is made of strings and variables."""
    end = next((n for n, t in enumerate(tokens) if t.word in ("INTO", "USING")), len(tokens))
    _refuse_run_on(tokens[2:])
    sql = _joined(tokens[2:end], variables)
    inner = list(split_statements(sql))
    if len(inner) != 1 or isinstance(inner[0], Refusal) or _is_execute_immediate(inner[0]):
        raise Refusal("EXECUTE IMMEDIATE must hold exactly one plain statement", kind="unsupported")
    if inner[0][0].form == "name":
        raise _hidden()
    try:
        statement = _statement(inner[0], sql, variables)
    except Refusal as refusal:
        refusal.offset = None  # it counts in the string, and not in the file
        raise
    if statement and end < len(tokens):
        raise _hidden()
    variables.forget(takewhile(lambda token: token.word != "USING", tokens[end:]))  # INTO v
    return statement


def _joined(expression: list[Token], variables: Variables) -> str:
    """A given value is left as `${name}`, so that it is bound later and never read as SQL."""
    pieces, position = [], 0
    while position < len(expression):
        token, shape = expression[position], outline(expression[position : position + 4])
        if code := re.fullmatch(r"(?:CHR|CHAR) \( ([0-9]{1,3}) \)", shape):
            pieces.append(chr(int(code[1]) % 256))
            position += 3
        elif token.word == ":" and re.match(r": \w", shape):
            position += 1
            pieces.append(f"${{{expression[position].text}}}")
        elif token.form == "string":
            pieces.append(token.string())
        elif token.word in _JOINERS:
            pass
        elif token.form not in ("word", "name") or shape.split()[1:2] == ["("]:
            raise _hidden()
        elif (value := variables.declared(token)) is not None:
            pieces.append(value)
        elif token.text in variables.given:
            pieces.append(f"${{{token.text}}}")
        else:
            raise _hidden()
        position += 1
    return "".join(pieces)


def _hidden() -> Refusal:
    advice = "Write the statement out, with IDENTIFIER(:name) for the names that vary."
    return Refusal("what EXECUTE IMMEDIATE runs is only known at run time", advice, "unsupported")


def _is_passed_over(tokens: list[Token], variables: Variables) -> bool:
    if tokens[0].word == "CREATE" and tokens[1:2] and tokens[1].word in ("TABLE", "OR"):
        return False
    shape = outline(tokens[:4])
    if variables.assign(tokens) or _CHANGES_NO_ACCESS.match(shape):
        _refuse_run_on(tokens[2:] if tokens[0].word in ("SHOW", "EXPLAIN") else tokens[1:])
        return True
    if not _SCRIPT.match(shape):
        return False
    calls_and_uses = (token for token in tokens if token.word in ("CALL", "USE"))
    if hidden := governance_start(tokens) or next(calls_and_uses, None):
        message = "this statement bears on access, and stands inside BEGIN...END"
        raise Refusal(message, "Move it out of the block.", "unsupported", hidden.start)
    variables.forget(tokens)
    return True


def _refuse_run_on(passed_over: list[Token]) -> None:
    if start := governance_start(passed_over):
        raise missing_semicolon(start)
