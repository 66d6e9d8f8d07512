"""Data types as SQL text. They are kept as they were written, and changed only in places."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile

from policycore.delimited import backticked
from policycore.language.tokens import Token, split_statements

BINARY_COLLATION = "UTF8_BINARY"

_STRINGS = ("STRING", "VARCHAR", "CHAR", "CHARACTER")
_AFTER_A_FIELD = ("NOT", "COMMENT", "COLLATE")


def tokens_of(text: str) -> list[Token]:
    """The tokens of a type. Anything after a semicolon is left out."""
    first = next(split_statements(text), None)
    return first if isinstance(first, list) else []


def text_of(tokens: list[Token]) -> str:
    """The tokens, with one blank wherever something lay between two."""
    gaps = ["", *(" " * (a.end < b.start) for a, b in pairwise(tokens))]
    return "".join(gap + token.text for gap, token in zip(gaps, tokens, strict=False))


def collation_name(token: Token) -> str:
    """The collation's name, from `utf8_lcase` or `system.builtin.utf8_lcase`."""
    return token.name()[-1].upper()


def is_binary(collation: str) -> bool:
    """Whether strings compare byte by byte, as they do where no collation is named."""
    return collation in ("", BINARY_COLLATION)


def named_collation(text: str) -> str:
    """The first collation but the binary one that a type or a query names, or ""."""
    tokens = tokens_of(text) if "COLLATE" in text.upper() else []
    named = (name for word, name in pairwise(tokens) if word.word == "COLLATE")
    found = (collation_name(each) for each in named if each.form in ("word", "name"))
    return next((each for each in found if not is_binary(each)), "")


@lru_cache(maxsize=1024)
def collated(type_: str, collation: str) -> str:
    """The type, with the collation on each string in it that names none."""
    if is_binary(collation):
        return type_
    name = collation if collation.isidentifier() else backticked(collation)
    ends = [
        _bare(run)[-1].end
        for _, run in _simple_types(type_)
        if run[0].word in _STRINGS and not _names_collation(run)
    ]
    return f" COLLATE {name}".join(type_[a:b] for a, b in pairwise([0, *ends, len(type_)]))


def retyped(type_: str, field: Sequence[str], new: str, collation: str) -> str:
    """A column's type after ALTER COLUMN ... TYPE changes it, or a field in it."""
    wanted = [each.lower() for each in field]
    old = next((run for path, run in _simple_types(type_) if path == wanted), None)
    if old is None:
        return type_ if field else collated(new, collation)
    if [each.word for each in _bare(old)] == [each.word for each in tokens_of(new)]:
        return type_  # TYPE STRING leaves a string with the collation that it has
    return type_[: old[0].start] + collated(new, collation) + type_[old[-1].end :]


def returned(type_: str) -> str:
    """A function's return type as it is kept: that of a table function in one spelling."""
    is_table = type_.partition("(")[0].strip().upper() == "TABLE"
    return table_type(_listed_columns(type_)) if is_table else type_


def table_type(columns: Iterable[tuple[str, str]]) -> str:
    """What a table function returns. Unless each column has a type, none is listed."""
    listed = list(columns)
    if not listed or not all(type_ for _, type_ in listed):
        return "TABLE"
    named = (f"{name if name.isidentifier() else backticked(name)} {t}" for name, t in listed)
    return f"TABLE ({', '.join(named)})"


def _listed_columns(text: str) -> Iterator[tuple[str, str]]:
    """The name and type of each column in `TABLE (a INT COMMENT 'x', b STRING)`."""
    depth, run = 0, list[Token]()
    for token in tokens_of(text):
        depth -= token.word in (")", ">")
        if run and (depth == 0 or (depth == 1 and token.word == ",")):
            yield run[0].name()[0], text_of(run[1:])
            run = []
        elif depth > 1 or (depth == 1 and not _is_option(token, run)):
            run.append(token)
        depth += token.word in ("(", "<")


def _is_option(token: Token, before: list[Token]) -> bool:
    is_keyword = len(before) > 1 and token.word in ("NOT", "NULL", "COMMENT")
    return is_keyword or token.form == "string" or (len(before) == 1 and token.word == ":")


def _simple_types(type_: str) -> Iterator[tuple[list[str], list[Token]]]:
    """Each type in it that holds no other, with its options, after the path that leads to it.

    The path is as in ALTER COLUMN: names of fields, and `element`, `key` or `value`.
    """
    holders: list[str] = []
    path: list[str] = []
    for opener, run, closer in _runs(type_):
        if opener == ">":
            run = []  # the options of a field that has just ended
        elif holders[-1:] == ["STRUCT"] and run:
            path[-1] = run[0].name()[0].lower()
            run = run[2:] if run[1:] and run[1].word == ":" else run[1:]
        if closer == "<":
            holders.append(run[-1].word if run else "")
            path.append("key" if holders[-1] == "MAP" else "element")
            continue
        if run:
            yield path, run
        if holders and closer == ">":
            del holders[-1], path[-1]
        elif holders[-1:] == ["MAP"]:
            path[-1] = "value"


def _runs(type_: str) -> Iterator[tuple[str, list[Token], str]]:
    """The tokens between each two of `<`, `,` and `>`, with those two."""
    opener, run, is_in_size = "", list[Token](), False
    for token in tokens_of(type_):
        is_in_size = token.word == "(" or (is_in_size and token.word != ")")
        if token.word in ("<", ",", ">") and not is_in_size:
            yield opener, run, token.word
            opener, run = token.word, []
        else:
            run.append(token)
    yield opener, run, ""


def _bare(run: list[Token]) -> list[Token]:
    return [run[0], *takewhile(lambda token: token.word not in _AFTER_A_FIELD, run[1:])]


def _names_collation(run: list[Token]) -> bool:
    return any(token.word == "COLLATE" for token in run)


def file_format(written: str) -> str:
    """One word for what follows USING. A class name or an unknown value gives OTHER."""
    word = written.strip("`").upper()
    return word if word.isascii() and word.isidentifier() else "OTHER" * bool(word)
