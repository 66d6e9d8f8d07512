"""Tokens whose meaning rests on the token beside them, where sqlglot reads them otherwise."""

from sqlglot.tokenizer_core import Token, TokenType

_STRINGS = (TokenType.STRING, TokenType.RAW_STRING)


def read_together(written: list[Token], text: str) -> list[Token]:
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
