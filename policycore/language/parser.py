"""From SQL text to statements and problems, in order."""

import re
from collections.abc import Iterator

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.assertions import AssertFails
from policycore.language.governance import governance_start, mentions_governance
from policycore.language.mistakes import missing_semicolon
from policycore.language.recipes import build
from policycore.language.statements import Create, Statement
from policycore.language.tokens import Token, outline, split_statements
from policycore.language.variables import Variables

Item = Statement | Problem | Notice

_ALWAYS_PARSED = {"GRANT", "REVOKE", "DENY", "ALTER", "USE", "BIND", "ASSERT"}
_CHANGES_NO_ACCESS = re.compile(
    r"(SELECT|WITH|FROM|VALUES|TABLE|\(|INSERT|UPDATE|DELETE|MERGE|COPY|TRUNCATE|APPLY CHANGES"
    r"|SHOW|DESC|DESCRIBE|EXPLAIN|LIST|GET|PUT|REMOVE|OPTIMIZE|VACUUM|ANALYZE|REFRESH|RESTORE"
    r"|CACHE|UNCACHE|CLEAR|MSCK|REPAIR|FSCK|REORG|CONVERT|GENERATE|COMMIT|ROLLBACK"
    r"|BEGIN TRANSACTION|SET TIME ZONE|SET RECIPIENT|SET TIMEZONE|SET NAME|RESET(?! SESSION)"
    r"|(CREATE|DROP) (BLOOMFILTER|FLOW)|DROP TEMPORARY VAR(IABLE)?)( |$)|SET( \S+)?$"
)
_SCRIPT = re.compile(r"(\S+ : )?BEGIN\b|EXECUTE IMMEDIATE")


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


def _statement(tokens: list[Token], text: str, variables: Variables) -> Statement | None:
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
    return statement


def _is_passed_over(tokens: list[Token], variables: Variables) -> bool:
    if tokens[0].word == "CREATE" and tokens[1:2] and tokens[1].word in ("TABLE", "OR"):
        return False
    shape = outline(tokens[:4])
    if _CHANGES_NO_ACCESS.match(shape) or variables.assign(tokens):
        _refuse_run_on(tokens[2:] if tokens[0].word in ("SHOW", "EXPLAIN") else tokens[1:])
        return True
    if not _SCRIPT.match(shape):
        return False
    if shape.startswith("EXECUTE"):
        # A lone literal that holds only a query is all that can be vouched for.
        code = tokens[2:3] if outline(tokens[2:4]) in ("''", "'' INTO", "'' USING") else []
        if code and not mentions_governance(code[0].text) and "{" not in code[0].text:
            return True
        advice = "Write the statement out, with IDENTIFIER(:name) for the names that vary."
        raise Refusal("EXECUTE IMMEDIATE hides what it runs", advice, "unsupported")
    if hidden := governance_start(tokens) or next((t for t in tokens if t.word == "CALL"), None):
        message = "this statement bears on access, and stands inside BEGIN...END"
        raise Refusal(message, "Move it out of the block.", "unsupported", hidden.start)
    return True


def _refuse_run_on(passed_over: list[Token]) -> None:
    if start := governance_start(passed_over):
        raise missing_semicolon(start)
