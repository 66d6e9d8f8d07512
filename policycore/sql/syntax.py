"""Databricks SQL into sqlglot's trees, quietly, with every failure an UnreadableBody."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ClassVar, Self

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.errors import ErrorLevel, ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from .model import UnreadableBody
from .pipes import PipeParser

DIALECT = Databricks()
# What Python code raises when it is given a value or a tree that it does not expect.
BAD_OPERANDS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

_QUERY_WORDS = frozenset({"SELECT", "WITH", "FROM", "VALUES", "TABLE"})
_BEFORE_RELATION = frozenset(
    {"(", ")", ",", "=>", "FROM", "JOIN", "USING", "UNION", "EXCEPT", "INTERSECT", "ALL"}
)
# The pipe operators that sqlglot lacks, with what stands before and after their operands.
_PIPES = {
    "DROP": ("SELECT * EXCEPT (", ")"),
    "SET": ("SELECT * REPLACE (", ")"),
}
# Only other dialects reserve these, so a user's function may be called by one.
_FREE_WORDS = """
    APPLY CACHE COMMENT COPY EXPORT FILE FINAL KEEP KILL LOAD LOCK MATCH MODEL OVERLAPS PERCENT PUT
    REFRESH RENAME SESSION SETTINGS SOURCE STAGE TAG TOP TYPE WAREHOUSE
"""
_LONGEST_QUOTE = 60
_MOST_REREAD = 50_000  # tokens

# A filter rather than a level, so that the application's own use of sqlglot still logs.
_muted: ContextVar[bool] = ContextVar("muted", default=False)
logging.getLogger("sqlglot").addFilter(lambda _record: not _muted.get())
_STRINGS = (TokenType.STRING, TokenType.RAW_STRING)


class _Tokenizer(Databricks.Tokenizer):
    # sqlglot would swallow all that follows CALL, SHOW or EXECUTE as one string.
    COMMANDS: ClassVar[set[TokenType]] = set()


class SqlParser(PipeParser):
    """sqlglot backtracks exponentially over nested struct(...), or many a JOIN with no ON."""

    EXPRESSION_PARSERS: ClassVar = {
        **Databricks.Parser.EXPRESSION_PARSERS,  # its own would pass over a type's collation
        exp.DataType: lambda self: self._parse_types(
            schema=True, allow_identifiers=False, with_collation=True
        ),
    }
    FUNC_TOKENS: ClassVar[set[TokenType]] = {
        *Databricks.Parser.FUNC_TOKENS,
        *(TokenType[word] for word in _FREE_WORDS.split()),
    }
    _reread = 0

    def _retreat(self, index: int) -> None:
        self._reread += max(0, self._index - index)
        if self._reread > _MOST_REREAD + 4 * len(self._tokens):
            raise UnreadableBody("the body is nested too deeply")
        super()._retreat(index)


@contextmanager
def guarded() -> Iterator[None]:
    """Keep sqlglot from logging, and report nesting that exhausts the stack."""
    before = _muted.set(True)
    try:
        yield
    except RecursionError:
        raise UnreadableBody("the body is nested too deeply") from None
    finally:
        _muted.reset(before)


def cited(text: str) -> str:
    """Some of the user's text, fit for a one-line message."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return f"'{line}'" if len(line) <= _LONGEST_QUOTE else f"'{line[:_LONGEST_QUOTE]}...'"


def to_sql(node: exp.Expr) -> str:
    """A tree as Databricks SQL."""
    return node.sql(dialect=DIALECT, comments=False, unsupported_level=ErrorLevel.IGNORE)


class Fragment:
    """A run of tokens of some SQL text."""

    PARSER = SqlParser

    def __init__(self, text: str, tokens: list[Token]) -> None:
        self._text = text
        self.tokens = tokens

    @classmethod
    def of(cls, text: str) -> Self:
        """The whole of a text, without its closing semicolons."""
        try:
            tokens = _Tokenizer(dialect=DIALECT).tokenize(text)
        except TokenError:
            raise UnreadableBody(f"a quote or comment is not closed in {cited(text)}") from None
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        for token in tokens:
            token.comments = []  # sqlglot obeys directives in comments; Databricks does not
        return cls(text, tokens)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, span: slice) -> Self:
        return type(self)(self._text, self.tokens[span])

    def __str__(self) -> str:
        return self._text[self.tokens[0].start : self.tokens[-1].end + 1] if self.tokens else ""

    def word(self, index: int = 0) -> str:
        """A token as written, in upper case. It keeps its quotes, so a string is no keyword."""
        if not 0 <= index < len(self):
            return ""
        token = self.tokens[index]
        return self._text[token.start : token.end + 1].upper()

    def find(self, *words: str, start: int = 0) -> int | None:
        """Where one of the words first stands outside parentheses and CASE expressions."""
        closers: list[str] = []
        for index in range(start, len(self)):
            word = self.word(index)
            if self.word(index - 1) == ".":
                continue
            if not closers and word in words:
                return index
            if word == "(" or (word == "CASE" and ")" not in closers):
                closers.append(")" if word == "(" else "END")
            elif closers and word == closers[-1]:
                closers.pop()
        return None

    def items(self) -> Iterator["Fragment"]:
        """What commas separate."""
        rest = self
        while rest:
            end = rest.find(",") or len(rest)
            yield rest[:end]
            rest = rest[end + 1 :]

    def name_end(self, start: int = 0) -> int:
        """The position after the dotted name that begins at `start`."""
        end = start + 1
        while self.word(end) == ".":
            end += 2
        return end

    def name(self) -> tuple[str, ...]:
        """The lower-case parts of the dotted name with which this begins."""
        self._refuse_computed_names()
        parts = self.tokens[: self.name_end() : 2]
        if not parts or not all(map(_is_name, parts)):
            raise UnreadableBody(f"expected a name at {cited(str(self))}")
        return tuple(part.text.lower() for part in parts)

    def starts_query(self, index: int = 0) -> bool:
        """Whether a query begins here, perhaps in parentheses."""
        while self.word(index) == "(":
            index += 1
        return self.word(index) in _QUERY_WORDS

    def statement(self) -> exp.Expr:
        """Parse a query or a DML statement."""
        return self._parse(None)

    def query(self) -> exp.Expr:
        """Parse a query."""
        tree = self._parse(None)
        if not isinstance(tree, exp.Query | exp.Values):
            raise UnreadableBody(f"expected a query, not {cited(str(self))}")
        return tree

    def expression(self) -> exp.Expr:
        """Parse an expression, or a query that stands for one."""
        return self.query() if self.word() in _QUERY_WORDS else self._parse(exp.Condition)

    def table(self) -> exp.Expr:
        """Parse what may follow FROM."""
        return self._parse(exp.Table)

    def data_type(self) -> exp.Expr:
        """Parse the type of a column."""
        return self._parse(exp.DataType)

    def _parse(self, into: type[exp.Expr] | None) -> exp.Expr:
        if not self:
            raise UnreadableBody("a query or an expression is missing")
        self._refuse_computed_names()
        tokens, parser = _read_together(self._respelled(), self._text), self.PARSER(dialect=DIALECT)
        try:
            if into:
                trees = parser.parse_into(into, tokens, self._text)
            else:
                trees = parser.parse(tokens, self._text)
        except ParseError as error:
            if isinstance(error.__context__, RecursionError):
                raise error.__context__ from None
            culprit = error.errors[0].get("highlight") if error.errors else None
            near = f" near {cited(culprit)}" if culprit else ""
            raise UnreadableBody(f"cannot read {cited(str(self))}{near}") from None
        except (AssertionError, *BAD_OPERANDS):
            trees = []  # sqlglot's function builders trip over arguments that they do not expect
        tree: exp.Expr | None = trees[0] if len(trees) == 1 else None
        if tree is None or any(map(_is_unparsed, tree.walk())):
            raise UnreadableBody(f"cannot read {cited(str(self))}")
        return tree

    def _refuse_computed_names(self) -> None:
        for index in range(len(self)):
            if self.word(index) == "IDENTIFIER" and self.word(index + 1) == "(":
                raise UnreadableBody(
                    f"the name in {cited(str(self[index:]))} is not known until the body runs"
                )

    def _respelled(self) -> list[Token]:
        """The tokens, with the forms that sqlglot misreads put in ways that it understands."""
        tokens: list[Token] = []
        index = 0
        while index < len(self):
            token, word, after = self.tokens[index], self.word(index), index + 1
            if word == "TABLE" and (index == 0 or self.word(index - 1) in _BEFORE_RELATION):
                replacement, after = self._table_as_query(index)
                tokens += replacement
            elif word == "@" and index and self.tokens[index - 1].end + 1 == token.start:
                tokens += Fragment.of("VERSION AS OF 0").tokens  # t@v1; which one does not matter
                after += 1
            elif word in ("DATEDIFF", "DATE_DIFF") and self._has_three_arguments(after):
                tokens += Fragment.of("TIMESTAMPDIFF").tokens  # counts periods, and not dates
            elif end := self._ignored_end(index):
                after = end
            elif word == "?::" and (length := self._json_path_length(index)):
                opening, closing = Fragment.of("( )").tokens
                tokens[-length:] = [opening, *tokens[-length:], closing, token]
            elif word == "|>" and self.word(after) in ("UNION", "EXCEPT", "INTERSECT"):
                start = after + 1 + (self.word(after + 1) in ("ALL", "DISTINCT"))
                after = self.find("|>", ")", start=start) or len(self)
                opening, closing = Fragment.of("( )").tokens  # sqlglot wants them
                operand = self[start:after]._respelled()
                tokens += [*self.tokens[index:start], opening, *operand, closing]
            elif word == "|>" and self.word(after) in _PIPES:
                replacement, after = self._pipe_as_select(after)
                tokens += [token, *replacement]
            else:
                is_own = self.word(index - 1) == "." or word == "VECTOR_SEARCH"  # not BigQuery's
                if is_own and self.word(after) == "(":
                    self._mark_user_function(after)
                tokens.append(token)
            index = after
        return tokens

    def _table_as_query(self, index: int) -> tuple[list[Token], int]:
        """TABLE t, TABLE(t) or TABLE(query) as a subquery, and the position after it."""
        start = index + 1
        if self.word(start) == "(" and (end := self.find(")", start=start + 1)):
            inner, after = self[start + 1 : end], end + 1
        elif start < len(self) and _is_name(self.tokens[start]) and self.word(start) != "FROM":
            after = self.name_end(start)
            inner = self[start:after]
        else:
            return [self.tokens[index]], start
        opening = Fragment.of("(" if inner.starts_query() else "(SELECT * FROM")
        return [*opening.tokens, *inner._respelled(), *Fragment.of(")").tokens], after

    def _json_path_length(self, end: int) -> int:
        """How many tokens the `column:path[0].field` has that ends here, if one does."""
        start = end
        while start > 0:
            if self.word(start - 1) == "]" and self.word(start - 3) == "[":
                start -= 3
            elif self.word(start - 1) in (".", ":") or (
                _is_name(self.tokens[start - 1]) and self.word(start) in (".", ":", "[", "?::")
            ):
                start -= 1
            else:
                break
        return end - start if ":" in map(self.word, range(start, end)) else 0

    def _pipe_as_select(self, index: int) -> tuple[list[Token], int]:
        """The pipe operator that stands here as a SELECT, and the position after it."""
        end = self.find("|>", ")", start=index) or len(self)
        word, operands = self.word(index), self[index + 1 : end]
        tokens = operands._respelled()
        if word == "SET":  # `a = 1` becomes `1 AS a`
            tokens = []
            for item in operands.items():
                tokens += Fragment.of(",").tokens if tokens else []
                tokens += [*item[2:]._respelled(), *Fragment.of("AS").tokens, item.tokens[0]]
        before, after = (Fragment.of(each).tokens for each in _PIPES[word])
        return [*before, *tokens, *after], end

    def _has_three_arguments(self, opening: int) -> bool:
        is_call = self.word(opening) == "(" and self.word(opening - 2) != "."
        if not is_call or self.word(opening + 2) != ",":
            return False
        return self.word(self.find(",", ")", start=opening + 3) or -1) == ","

    def _ignored_end(self, index: int) -> int | None:
        """The position after a clause that sqlglot lacks and no reader's access rests on."""
        word = self.word(index)
        if word == "WATERMARK":
            delay = self.find("DELAY", ",", ")", "FROM", "WATERMARK", start=index + 1) or len(self)
            return delay + 5 if self._says(delay, "DELAY", "OF", "INTERVAL") else None
        if word == "MAX":
            return index + 4 if self._says(index + 1, "RECURSION", "LEVEL") else None
        if word == "WITH" and (  # the options of a stream or of a path
            self._says(index - 1, ")", "WITH", "(") or self._says(index + 1, "(", "CREDENTIAL")
        ):
            return (self.find(")", start=index + 2) or len(self)) + 1
        return None

    def _says(self, index: int, *words: str) -> bool:
        return all(self.word(index + offset) == word for offset, word in enumerate(words))

    def _mark_user_function(self, opening: int) -> None:
        """Stop sqlglot from taking the table function a.b.date(...) for the built-in."""
        if closing := self.find(")", start=opening + 1):
            self.tokens[closing].comments = [exp.SQLGLOT_ANONYMOUS]


def _is_name(token: Token) -> bool:
    if token.token_type == TokenType.IDENTIFIER:
        return True
    return token.token_type != TokenType.STRING and token.text.replace("_", "a").isalnum()


def _is_unparsed(node: exp.Expr) -> bool:
    """Whether sqlglot gave up here, or accepted something unfinished."""
    return (
        isinstance(node, exp.Command | exp.Block)
        or (isinstance(node, exp.Select) and not node.expressions)
        or (isinstance(node, exp.Dot) and not node.expression)
    )


def _read_together(written: list[Token], text: str) -> list[Token]:
    """Strings side by side are one, and `SELECT all, ...` names a column."""
    tokens: list[Token] = []
    for token in written:
        last = tokens[-1].token_type if tokens else None
        if token.token_type in _STRINGS and last in _STRINGS:
            token = _joined(tokens.pop(), token, text)
        elif last == TokenType.ALL and token.token_type in (TokenType.COMMA, TokenType.FROM):
            tokens[-1].token_type = TokenType.VAR
        tokens.append(token)
    return tokens


def _joined(first: Token, second: Token, text: str) -> Token:
    """A quote that is written twice stands for itself, except in a raw string."""
    seam = text[first.end : second.start + 1]
    is_doubled = seam in ("''", '""') and first.token_type == TokenType.STRING
    joined = first.text + seam[0] * is_doubled + second.text
    return Token(TokenType.STRING, joined, first.line, first.col, first.start, second.end)
