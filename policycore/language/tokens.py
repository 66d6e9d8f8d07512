"""Cuts SQL text into statements, each a list of tokens."""

import re
from collections.abc import Iterator
from itertools import pairwise

from policycore import limits
from policycore.errors import Refusal
from policycore.language.quoting import split_name, unquote_string

PLACEHOLDER = r"\$\{[^{}\n]*\}|\{\{[^{}\n]*\}\}|\{[A-Za-z_]\w*\}"
WIDGET = r"\$[A-Za-z_]\w*+"  # the oldest way to write one
NAME_PART = rf"`(?:[^`]|``)*+`|(?:\w++|{PLACEHOLDER}|{WIDGET})++"

SURROGATE = re.compile("[\ud800-\udfff]")  # what undecodable bytes in an argument become

_TOKEN = re.compile(
    rf"""(?:\s++|--(?:\\\n|[^\n])*+|\ufeff)*+(?:
        (?P<word>(?![rR]['"])\w++(?![.${{]))
      | (?P<end>;|\Z)
      | (?P<string>[rR]'[^']*+'|[rR]"[^"]*+"|'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.)*+")
      | (?P<name>(?:{NAME_PART})(?:\.(?:{NAME_PART}))*+)
      | (?P<code>\$\$.*?\$\$)
      | (?P<comment>/\*)
      | (?P<unclosed>['"`]|\$\$)
      | (?P<symbol>\|\||::|.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*(?!\+)|\*/")
_BARE_FORMS = ("symbol", "end")
_ENDS_A_FLOW = {"IF", "FOR", "WHILE", "LOOP", "REPEAT"}  # END IF closes no BEGIN or CASE


class Token:
    """`form` is a group name of the pattern above. `type` is what the grammar takes it for."""

    __slots__ = ("end", "form", "missing", "parts", "stand_in", "start", "text", "type", "word")

    def __init__(self, form: str, text: str, start: int, end: int) -> None:
        self.form = form
        self.text = text
        self.start = start
        self.end = end
        self.word = text.upper() if form == "word" else text if form in _BARE_FORMS else ""
        self.type = ""
        self.parts: tuple[str, ...] | None = None  # set if a variable's value made the name
        self.missing: Refusal | None = None  # raised only if the token's value is used
        self.stand_in: str | None = None  # its value, with a name of its own for what is missing

    @property
    def is_number(self) -> bool:
        return self.form == "word" and self.parts is None and self.text.isdecimal()

    def name(self) -> tuple[str, ...]:
        if self.missing and self.stand_in is None:
            raise self.missing
        if self.form == "word":
            return (self.text,)
        return self.parts or split_name(self.text) or (self.text,)

    def string(self) -> str:
        if self.missing:
            raise self.missing
        return unquote_string(self.text)

    def place(self) -> str:
        """A string in which an unknown value may keep its name: a name, a path or a tag's value."""
        return self.string() if self.stand_in is None else self.stand_in


def split_statements(text: str) -> Iterator[list[Token] | Refusal]:
    """Each statement's tokens. A quote or block that never closes ends the text with a refusal."""
    if not text.isascii() and (broken := SURROGATE.search(text)):
        yield Refusal("this is not a Unicode character", "", "syntax", broken.start())
        return
    tokens: list[Token] = []
    blocks = position = 0
    while match := _TOKEN.match(text, position):
        form = match.lastgroup or ""
        start, position = match.span(form)
        if form == "comment":
            if (position := _end_of_comment(text, position)) < 0:
                yield Refusal("this comment is never closed", "Add */.", "syntax", start)
                return
        elif form == "unclosed":
            yield Refusal(f"this {match[form]} is never closed", "", "syntax", start)
            return
        elif form != "end" or (blocks and start < position):
            token = Token(form, match[form], start, position)
            if token.word == "BEGIN" or (blocks and token.word in ("CASE", "END")):
                following = _TOKEN.match(text, position)
                word = following[following.lastgroup or 0].upper() if following else ""
                blocks += _block_change(tokens, token.word, word, blocks)
            tokens.append(token)
            if position - tokens[0].start > limits.STATEMENT_CHARACTERS:
                message = f"a statement may hold {limits.STATEMENT_CHARACTERS:,} characters"
                yield Refusal(message, "", "unsupported", tokens[0].start)
                return
        else:
            if blocks:
                yield Refusal("BEGIN has no END", "", "syntax", tokens[0].start)
            elif tokens:
                yield tokens
            if start == position:
                return
            tokens = []


def _block_change(before: list[Token], word: str, following: str, blocks: int) -> int:
    """How a word changes the depth of BEGIN...END, inside which `;` ends no statement."""
    if word == "END":
        return 0 if following in _ENDS_A_FLOW else -1
    if word == "CASE":
        return before[-1].word != "END"
    if following in ("TRANSACTION", ";"):
        return 0
    is_script = not before or (len(before) == 2 and before[1].word == ":")
    return blocks > 0 or is_script or any(each.word == "PROCEDURE" for each in before[:4])


def _end_of_comment(text: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return -1


def joined(form: str, run: list[Token], source: str, after: str = "") -> Token:
    """One token for several, with the spacing and comments between them. `after` is a word."""
    pieces = [run[0].text]
    for before, token in pairwise(run):
        pieces += [source[before.end : token.start], token.text]
    whole = Token(form, "".join(pieces), run[0].start, run[-1].end)
    words = [after, *(each.word for each in run)]
    whole.missing = next(
        (t.missing for w, t in zip(words, run, strict=False) if _spoils(w, t)), None
    )
    if whole.missing and all(t.stand_in or not _spoils("", t) for t in run):
        whole.stand_in = whole.text
    return whole


def _spoils(before: str, token: Token) -> bool:
    """Whether a missing value makes a body unreadable. In a string or a name it does not."""
    if token.missing is None or token.text[0] == ":":
        return False
    if token.stand_in is None:
        return True
    is_one_word = token.form == "name" and len(token.name()) == 1
    return is_one_word and before not in ("FROM", "JOIN", "STREAM")


def find(tokens: list[Token], *words: str, start: int = 0) -> int | None:
    """Where one of the words first stands, outside parentheses and CASE expressions."""
    closers: list[str] = []
    for position in range(start, len(tokens)):
        word = tokens[position].word
        if word == ";":
            closers.clear()  # a CASE statement holds whole statements
        if not closers and word in words:
            return position
        if word == "(" or (word == "CASE" and ")" not in closers):
            closers.append(")" if word == "(" else "END")
        elif closers and word == closers[-1]:
            closers.pop()
    return None


def cut(tokens: list[Token], separator: str) -> list[list[Token]]:
    pieces, start = [], 0
    while (end := find(tokens, separator, start=start)) is not None:
        pieces.append(tokens[start:end])
        start = end + 1
    return [*pieces, tokens[start:]]


def outline(tokens: list[Token]) -> str:
    """The statement's shape, for patterns to match: keywords, NAME for a name, '' for a string."""
    return " ".join(t.word or ("''" if t.form in ("string", "code") else "NAME") for t in tokens)
