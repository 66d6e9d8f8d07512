"""Feeds one statement's tokens to Lark, giving each the type that the grammar can take there."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Tree, UnexpectedToken
from lark.lexer import Lexer

from policycore.errors import Refusal
from policycore.language.grammar_cache import tables_file
from policycore.language.kinds import KINDS, PLURALS
from policycore.language.mistakes import diagnose
from policycore.language.tokens import Token, outline

_SYMBOLS = {"(": "LPAR", ")": "RPAR", ",": "COMMA", "=": "EQUAL", "-": "MINUS"}
_NOT_KEYWORDS = {"NAME", "STRING", "KIND", "PLURAL", "PHRASE", "OTHER", "REST", *_SYMBOLS.values()}
_ENDS_A_PHRASE = {"ON", "FOR", "TO", "FROM"}
_GENERIC_TYPES = {"ARRAY", "MAP", "STRUCT"}
_BEFORE_CREDENTIAL = ("STORAGE", "CREDENTIAL")
_AFTER_IF = ("NOT", "EXISTS")
_MOST_RETRIES = 4


class Terminal:
    """A run of tokens, as the grammar takes it. For KIND and PLURAL, `value` is the kind."""

    __slots__ = ("start", "stop", "type", "value")

    # Lark reads these from any token that it is fed. Our tokens keep their own places.
    start_pos = end_pos = line = column = end_line = end_column = None

    def __init__(self, type_: str, start: int, stop: int, value: str = "") -> None:
        self.type = type_
        self.start = start
        self.stop = stop
        self.value = value


class _Feed:
    """One attempt at a statement. `as_names` are the words to take as names, not keywords."""

    def __init__(self, tokens: list[Token], as_names: tuple[int, ...]) -> None:
        self.tokens = tokens
        self.as_names = as_names
        self.position = 0
        self.doubtful = -1  # the last word taken as a keyword where a name would have fitted

    def terminals(self, parser: Any) -> Iterator[Terminal]:
        previous = ""
        while self.position < len(self.tokens):
            terminal = self._next(parser.parse_conf.states[parser.position], previous)
            yield terminal
            previous, self.position = terminal.type, terminal.stop

    def _next(self, accepted: Mapping[str, Any], previous: str) -> Terminal:
        start, token = self.position, self.tokens[self.position]
        if "REST" in accepted:
            return Terminal("REST", start, len(self.tokens))
        if token.form == "word" and start not in self.as_names:
            return self._word(token.word, accepted)
        # A bracket after passed-over text belongs to it, as in DECIMAL(6, 1).
        is_passed_over = token.word == "(" and previous == "OTHER"
        if token.word == "(" and previous == "WITH":  # only a credential there bears on access
            is_passed_over = outline(self.tokens[start + 1 : start + 2]) not in _BEFORE_CREDENTIAL
        type_ = {"word": "NAME", "name": "NAME", "string": "STRING"}.get(token.form)
        type_ = type_ or _SYMBOLS.get(token.word, "")
        if type_ in accepted and not is_passed_over:
            return Terminal(type_, start, start + 1)
        if token.missing and "OTHER" not in accepted:
            raise token.missing
        return Terminal("OTHER", start, self._end_of_group())

    def _word(self, word: str, accepted: Mapping[str, Any]) -> Terminal:
        start = self.position
        is_keyword = word in accepted and word not in _NOT_KEYWORDS
        spelled = self._spelled("KIND", KINDS, accepted) or self._spelled(
            "PLURAL", PLURALS, accepted
        )
        is_condition = word == "IF" and outline(self.tokens[start + 1 : start + 2]) in _AFTER_IF
        if (spelled or is_keyword) and "NAME" in accepted and not is_condition:
            self.doubtful = start
        if word in ("TIMESTAMP", "VERSION"):  # a type, unless it begins time travel
            is_keyword &= outline(self.tokens[start + 1 : start + 3]) == "AS OF"
        if spelled and (spelled.stop > start + 1 or not is_keyword):
            return spelled
        if is_keyword or "NAME" in accepted:
            return Terminal(word if is_keyword else "NAME", start, start + 1)
        stop = start
        while "PHRASE" in accepted and stop < len(self.tokens):
            if self.tokens[stop].form != "word" or self.tokens[stop].word in _ENDS_A_PHRASE:
                break
            stop += 1
        return (
            Terminal("PHRASE", start, stop) if stop > start else Terminal("OTHER", start, start + 1)
        )

    def _spelled(
        self, type_: str, spellings: Mapping[str, str], accepted: Mapping[str, Any]
    ) -> Terminal | None:
        start = self.position
        for stop in range(min(start + 3, len(self.tokens)), start, -1) if type_ in accepted else ():
            if kind := spellings.get(" ".join([each.word for each in self.tokens[start:stop]])):
                return Terminal(type_, start, stop, kind)
        return None

    def _end_of_group(self) -> int:
        """Just past the bracket that closes the current token, or past that token alone."""
        opener = self.tokens[self.position].word
        is_generic = self.tokens[self.position - 1].word in _GENERIC_TYPES
        closer = ")" if opener == "(" else ">" if opener == "<" and is_generic else None
        depth = 0
        for end in range(self.position, len(self.tokens) if closer else 0):
            depth += (self.tokens[end].word == opener) - (self.tokens[end].word == closer)
            if depth == 0:
                return end + 1
        if closer or opener == ")":
            offset = self.tokens[self.position].start
            raise Refusal(f"this {opener} has no partner", "", "syntax", offset)
        return self.position + 1


class _FeedLexer(Lexer):
    """Lark's hook for a lexer that sees the parser's state."""

    __future_interface__ = 2

    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Iterator[Any]:
        feed: _Feed = lexer_state.text
        return feed.terminals(parser_state)


def parse_tree(tokens: list[Token]) -> Tree[Any]:
    """The statement's tree, with `Terminal`s for leaves."""
    as_names: tuple[int, ...] = ()
    first_failure = None
    while True:
        feed: Any = _Feed(tokens, as_names)
        try:
            return _lark().parse(feed)
        except UnexpectedToken as error:
            first_failure = first_failure or (feed.position, error.expected)
        # A schema may be called `share`, and a column `comment`.
        if feed.doubtful < 0 or len(as_names) == _MOST_RETRIES:
            raise diagnose(tokens, *first_failure)
        as_names += (feed.doubtful,)


@cache
def vocabulary() -> frozenset[str]:
    """Every word and symbol on which the feed can depend. It treats all other words alike."""
    spellings = (word for spelling in [*KINDS, *PLURALS] for word in spelling.split())
    keywords = (terminal.name for terminal in _lark().terminals)
    return frozenset([*keywords, *spellings, *_GENERIC_TYPES, *_SYMBOLS, "<", ">"])


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_FeedLexer, cache=tables_file("grammar"))
