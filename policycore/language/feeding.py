"""Feeds one statement's tokens to Lark, giving each the type that the grammar can take there."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
from lark import Lark, UnexpectedToken
from lark.lexer import Lexer

from policycore.errors import Refusal
from policycore.language.building.access import Access
from policycore.language.building.common import Common
from policycore.language.building.objects import Objects
from policycore.language.building.protections import Protections
from policycore.language.building.tests import Tests
from policycore.language.kinds import KINDS, PLURALS
from policycore.language.mistakes import diagnose
from policycore.language.statements import Statement
from policycore.language.tokens import Token, text_of

_SYMBOLS = {"(": "LPAR", ")": "RPAR", ",": "COMMA", "=": "EQUAL", "-": "MINUS"}
_PLACEHOLDERS = {"NAME", "STRING", "KIND", "PLURAL", "PHRASE", "OTHER", "REST"}
_NOT_KEYWORDS = {*_PLACEHOLDERS, *_SYMBOLS.values()}
_ENDS_A_PHRASE = {"ON", "FOR", "TO", "FROM"}
_FIRST_OF_SEVERAL = {spelling.split()[0] for spelling in KINDS if " " in spelling}
_MOST_RETRIES = 4


class _Builder(Common, Access, Objects, Protections, Tests):
    pass


class Feed:
    """One attempt at a statement. `as_names` are the words to take as names, not keywords."""

    def __init__(self, tokens: list[Token], source: str, as_names: tuple[int, ...]) -> None:
        self.tokens = tokens
        self.source = source
        self.as_names = as_names
        self.position = 0
        self.doubtful = -1  # the last word taken as a keyword where a name would have fitted
        self.passed_over = len(tokens)  # where the first OTHER or REST starts

    def typed(self, parser: Any) -> Iterator[Token]:
        tokens, states, stack = self.tokens, parser.parse_conf.states, parser.state_stack
        while self.position < len(tokens):
            token, accepted, width = tokens[self.position], states[stack[-1]], 1
            word, form = token.word, token.form
            if "REST" in accepted:
                token, width = self._span("REST", "code", len(tokens))
            elif form == "word" and self.position not in self.as_names:
                token, width = self._word(token, accepted)
            elif form in ("name", "word") and "NAME" in accepted:
                token.type = "NAME"
            elif form == "string" and "STRING" in accepted:
                token.type = "STRING"
            elif _SYMBOLS.get(word) in accepted and not self._opens_a_type(accepted):
                token.type = _SYMBOLS[word]
            elif token.parts and not {"PHRASE", "KIND"}.isdisjoint(accepted):  # GRANT ${privilege}
                token.word = " ".join(token.parts).upper()
                token, width = self._word(token, accepted)
            elif token.missing and "OTHER" not in accepted:
                raise token.missing
            else:
                token, width = self._span("OTHER", "group", self._end_of_group())
            yield token
            self.position += width

    def _word(self, token: Token, accepted: Mapping[str, Any]) -> tuple[Token, int]:
        word = token.word
        is_keyword = word in accepted and word not in _NOT_KEYWORDS
        spelled = None
        if not is_keyword or word in _FIRST_OF_SEVERAL:
            if "KIND" in accepted:
                spelled = self._spelled("KIND", KINDS)
            if "PLURAL" in accepted and not spelled:
                spelled = self._spelled("PLURAL", PLURALS)
        if (spelled or is_keyword) and "NAME" in accepted:
            self.doubtful = self.position
        if spelled and (spelled[1] > 1 or not is_keyword):
            return spelled
        if is_keyword:
            token.type = word
        elif "NAME" in accepted:
            token.type = "NAME"
        elif "PHRASE" in accepted and word not in _ENDS_A_PHRASE:
            return self._phrase()
        else:
            token.type = "OTHER"
            self.passed_over = min(self.passed_over, self.position)
        return token, 1

    def _spelled(self, type_: str, spellings: Mapping[str, str]) -> tuple[Token, int] | None:
        first = self.tokens[self.position]
        for width in (3, 2, 1) if first.word in _FIRST_OF_SEVERAL else (1,):
            words = [each.word for each in self.tokens[self.position : self.position + width]]
            if len(words) == width and (kind := spellings.get(" ".join(words))):
                return _made(type_, kind, first), width
        return None

    def _phrase(self) -> tuple[Token, int]:
        words = [self.tokens[self.position].word]
        for token in self.tokens[self.position + 1 : self.position + 8]:
            if token.form != "word" or token.word in _ENDS_A_PHRASE:
                break
            words.append(token.word)
        phrase = " ".join(words).replace("_", " ")
        return _made("PHRASE", phrase, self.tokens[self.position]), len(words)

    def _opens_a_type(self, accepted: Mapping[str, Any]) -> bool:
        """Whether this `(` follows passed-over text, and so belongs to it: DECIMAL(6, 1)."""
        previous = self.tokens[self.position - 1]
        is_bracket = self.tokens[self.position].word == "("
        return is_bracket and "OTHER" in accepted and previous.type == "OTHER"

    def _end_of_group(self) -> int:
        """Just past the bracket that closes the current token, or past that token alone."""
        opener = self.tokens[self.position].word
        is_generic = self.tokens[self.position - 1].word in ("ARRAY", "MAP", "STRUCT")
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

    def _span(self, type_: str, form: str, end: int) -> tuple[Token, int]:
        spanned = self.tokens[self.position : end]
        token = spanned[0]
        if len(spanned) > 1:
            token = Token(form, text_of(spanned, self.source), token.start, spanned[-1].end)
            unfilled = (each for each in spanned if each.missing and each.text[0] != ":")
            token.missing = next((each.missing for each in unfilled), None)
        token.type = type_
        self.passed_over = min(self.passed_over, self.position)
        return token, len(spanned)


class _FeedLexer(Lexer):
    """Lark's hook for a lexer that sees the parser's state."""

    __future_interface__ = 2

    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Iterator[Any]:
        feed: Feed = lexer_state.text
        return feed.typed(parser_state)


def parse_tokens(tokens: list[Token], source: str) -> tuple[Statement, int]:
    """The statement, and the index of the first token that was passed over."""
    as_names: tuple[int, ...] = ()
    first_failure = None
    while True:
        feed: Any = Feed(tokens, source, as_names)
        try:
            statement: Any = _lark().parse(feed)
            return statement, feed.passed_over
        except UnexpectedToken as error:
            first_failure = first_failure or (feed.position, error.expected)
        # A schema may be called `share`, and a column `comment`.
        if feed.doubtful < 0 or len(as_names) == _MOST_RETRIES:
            raise diagnose(tokens, *first_failure)
        as_names += (feed.doubtful,)


@cache
def _lark() -> Lark:
    # Building the LALR tables takes a second. Lark's own place for them is the shared temporary
    # folder, where another user could plant a pickle, so they are kept in the user's cache.
    tables: str | bool = False
    with suppress(OSError):
        folder = platformdirs.user_cache_path("policycore", ensure_exists=True)
        (folder / "grammar.cache").touch(0o600)
        tables = str(folder / "grammar.cache")
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer=_FeedLexer, transformer=_Builder(), cache=tables)


def _made(type_: str, text: str, first: Token) -> Token:
    token = Token("name", text, first.start, first.end)
    token.type = type_
    return token
