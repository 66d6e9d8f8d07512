"""INSERT, UPDATE and MERGE, which change no grant but may copy a column to where others read it."""

from itertools import pairwise

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language.quoting import quote
from policycore.language.tokens import Token, cut, find, joined, outline, split_statements
from policycore.language.variables import Variables

_VERBS = ("INSERT", "UPDATE", "MERGE")
_BEFORE_TARGET = {"INTO", "OVERWRITE", "TABLE", "WITH", "SCHEMA", "EVOLUTION"}
_FOLDERS = ("DIRECTORY ''", "LOCAL DIRECTORY")
_QUERY_WORDS = frozenset({"SELECT", "FROM", "TABLE"})
_NO_COLUMNS = frozenset({"NULL", "TRUE", "FALSE", "DEFAULT", "SET"})


def statement(tokens: list[Token], source: str, variables: Variables) -> s.Statement | None:
    """The write that these tokens make, unless all that it stores is written out in it."""
    if tokens[0].word not in (*_VERBS, "WITH", "FROM") or find(tokens, *_VERBS) is None:
        return None
    if (calls := _calls_among_constants(tokens)) == ():
        return None
    try:
        tokens = variables.resolve(tokens)
    except Refusal:
        return None
    text = joined("code", tokens, source).text
    targets = [tokens[each] for each in _target_positions(tokens)]
    named = (each.name() for each in targets if each.stand_in or not each.missing)
    writes = tuple(
        s.Write(s.Ref("TABLE", parts), text, calls) for parts in named if "/" not in parts[-1]
    )
    return s.Several(writes) if len(writes) > 1 else next(iter(writes), None)


def into(parts: tuple[str, ...], text: str) -> s.Write:
    """A stored write, with its target replaced by the table's present name."""
    tokens = next(iter(split_statements(text)))
    targets = [] if isinstance(tokens, Refusal) else [tokens[n] for n in _target_positions(tokens)]
    if len(targets) == 1 and (old := targets[0]):
        written = tuple(each.lower() for each in old.name())
        if written != parts[-len(written) :]:
            text = text[: old.start] + ".".join(map(quote, parts)) + text[old.end :]
    return s.Write(s.Ref("TABLE", parts), text)


def _target_positions(tokens: list[Token]) -> list[int]:
    """Only `FROM t INSERT ... INSERT ...` has more than one."""
    found, position = [], 0
    while (verb := find(tokens, *_VERBS, start=position)) is not None:
        position = verb + 1
        while position < len(tokens) - 1 and tokens[position].word in _BEFORE_TARGET:
            position += 1
        is_folder = outline(tokens[position : position + 2]) in _FOLDERS
        if position < len(tokens) and tokens[position].form in ("word", "name") and not is_folder:
            found.append(position)
        if tokens[verb].word != "INSERT":
            break
    return found


def _calls_among_constants(tokens: list[Token]) -> tuple[tuple[str, ...], ...] | None:
    """The functions in VALUES or SET. None if a query or a column stands there too."""
    first = tokens[0].word
    start = find(tokens, "SET" if first == "UPDATE" else "VALUES")
    if first not in ("INSERT", "UPDATE") or start is None:
        return None
    if first == "UPDATE":
        assignments = cut(tokens[start + 1 : find(tokens, "WHERE")], ",")
        stored = [each for assignment in assignments for each in (*assignment[2:], tokens[start])]
        bare = (a for a, b in pairwise(stored) if a.form in ("word", "name") and b.word != "(")
        if not all(each.text[0].isdecimal() or each.word in _NO_COLUMNS for each in bare):
            return None
    else:
        stored = tokens[start + 1 :]
    if not _QUERY_WORDS.isdisjoint([each.word for each in (*tokens[3:start], *stored)]):
        return None
    called = (a for a, b in pairwise(stored) if b.word == "(" and a.form in ("word", "name"))
    return tuple({each.name(): None for each in called})
