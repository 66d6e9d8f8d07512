"""Statements that come several at a time, from standard input or from the shell."""

import sys
from collections.abc import Iterator

from policycore import limits
from policycore.errors import Refusal, RequestError
from policycore.language.tokens import split_statements
from policycore.sources.decoding import decode

STANDARD_INPUT = "<stdin>"


def read_standard_input() -> str:
    data = sys.stdin.buffer.read(limits.SCRIPT_BYTES + 1) if sys.stdin else b""
    if len(data) > limits.SCRIPT_BYTES:
        raise RequestError(f"standard input may hold {limits.SCRIPT_BYTES >> 20} MB")
    try:
        return decode(data).replace("\r\n", "\n").replace("\r", "\n")
    except Refusal as refusal:
        raise RequestError(f"{STANDARD_INPUT}: {refusal.message}. {refusal.advice}") from None


def statements(text: str) -> Iterator[tuple[int, str | Refusal]]:
    """Each with the line on which it starts. A quote that never closes ends them with a refusal."""
    line, counted = 1, 0
    for each in split_statements(text):
        start = (each.offset or 0) if isinstance(each, Refusal) else each[0].start
        line, counted = line + text.count("\n", counted, start), start
        yield line, each if isinstance(each, Refusal) else text[start : each[-1].end]


def is_finished(text: str) -> bool:
    """Whether the text ends after a whole statement, so that one more word would start another."""
    *_, (_, last) = statements(f"{text}\nnext")
    return last == "next"
