"""Takes a script's BEGIN ... END apart into its simple statements, and says which may not run."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from policycore.errors import Refusal
from policycore.language.governance import governance_start
from policycore.language.tokens import Token, cut, find, outline
from policycore.language.variables import Variables

_OPENERS = {"BEGIN", "IF", "CASE", "WHILE", "FOR", "LOOP", "REPEAT"}
_BARE = {"BEGIN", "LOOP", "REPEAT", "ELSE", "ATOMIC"}
# The word that ends each one's condition. THEN and DO go with it; WHEN and END begin what follows.
_CONDITIONS = {"IF": "THEN", "ELSEIF": "THEN", "WHEN": "THEN", "WHILE": "DO", "FOR": "DO"}
_CONDITIONS |= {"UNTIL": "END", "CASE": "WHEN"}
_JUMPS = {"LEAVE", "ITERATE", "SIGNAL", "RESIGNAL"}
_CURSORS = {"OPEN", "FETCH", "CLOSE", "GET"}
_DEEPEST = 100


class ScriptStep(NamedTuple):
    """A simple statement, or one control word such as IF or END."""

    tokens: list[Token]
    is_certain: bool = True
    is_control: bool = False


def is_block(tokens: list[Token]) -> bool:
    if len(tokens) < 3:
        return False
    if tokens[1].word == ":":  # after a label
        return tokens[2].word == "BEGIN"
    return tokens[0].word == "BEGIN" and tokens[1].word != "TRANSACTION"


def run(block: list[Token], variables: Variables) -> Iterator[ScriptStep]:
    """The statements that do more than set variables, each yielded while its variables hold."""
    steps = list(_steps(block))
    assigned = (each for step in steps if not step.is_certain for each in _assigned(step.tokens))
    unsteady = dict.fromkeys(variables.saved(assigned))
    shadowed: list[dict[str, str | None]] = []  # by each open BEGIN
    for step in steps:
        word = step.tokens[0].word
        if step.is_control:
            variables.restore(unsteady)  # any way through the script may have led here
            if word == "BEGIN":
                shadowed.append({})
            elif word == "END" and shadowed:
                variables.restore(shadowed.pop())
        elif word in _CURSORS or word in _JUMPS:
            variables.forget(_assigned(step.tokens))
        else:
            if word == "DECLARE" and shadowed:
                shadowed[-1] = variables.saved(_assigned(step.tokens)) | shadowed[-1]
            if governance_start(step.tokens) or not variables.assign(step.tokens, in_block=True):
                yield step


def _steps(block: list[Token]) -> Iterator[ScriptStep]:
    opened: list[str] = []  # BEGIN for a block that always runs, and HANDLER for a handler's
    may_have_left = False
    for rest in cut(block, ";"):
        is_handler, words = False, count()
        while rest:
            if max(len(opened), next(words)) > _DEEPEST:
                message = f"a script's blocks may nest {_DEEPEST} deep"
                raise Refusal(message, "", "unsupported", rest[0].start)
            if len(rest) > 2 and rest[1].word == ":" and rest[2].word in _OPENERS:  # a label
                rest = rest[2:]
            first, word = rest[0], rest[0].word
            if word == "DECLARE" and outline(rest[2:3]) == "HANDLER":
                rest, is_handler = _after_conditions(rest[3:]), True
                yield ScriptStep([first], is_control=True)
            elif word == "END":
                closed = opened.pop() if opened else ""  # only a bare END closes a scope
                ending = first if closed in ("BEGIN", "HANDLER") else rest[-1]
                yield ScriptStep([ending], is_control=True)
                break
            elif word in _BARE or word in _CONDITIONS:
                if word in _OPENERS:
                    opened.append("HANDLER" if is_handler and word == "BEGIN" else word)
                rest = rest[1:] if word in _BARE else _after_condition(rest)
                yield ScriptStep([first], is_control=True)
            elif word == "CREATE" and "PROCEDURE" in outline(rest[:4]).split():
                message, advice = "a procedure is created inside BEGIN...END", "Move it out."
                raise Refusal(message, advice, "unsupported", first.start)
            else:
                always_runs = not (is_handler or may_have_left) and set(opened) <= {"BEGIN"}
                may_have_left |= word in _JUMPS and not (is_handler or "HANDLER" in opened)
                yield ScriptStep(rest, always_runs)
                break


def _after_condition(tokens: list[Token]) -> list[Token]:
    first = tokens[0]
    closer = _CONDITIONS[first.word]
    if (end := find(tokens, closer, start=1)) is None:
        raise Refusal(f"{first.word} has no {closer}", "", "syntax", first.start)
    return tokens[end + (closer in ("THEN", "DO")) :]


def _after_conditions(tokens: list[Token]) -> list[Token]:
    """A handler's statement, which follows FOR and a list of the errors that it catches."""
    position = 0
    while position == 0 or outline(tokens[position : position + 1]) == ",":
        shape = outline(tokens[position + 1 : position + 3])
        position += 2 + shape.startswith(("SQLSTATE ", "NOT ")) + (shape == "SQLSTATE VALUE")
    return tokens[position:]


def _assigned(tokens: list[Token]) -> list[Token]:
    """The variables that a statement may set, and perhaps a few more words."""
    word = tokens[0].word
    if word in ("SET", "DECLARE", "GET"):
        return [each for part in cut(tokens, ",") for each in part[: find(part, "=", "DEFAULT")]]
    if word in ("EXECUTE", "FETCH"):
        return tokens[find(tokens, "INTO") or len(tokens) : find(tokens, "USING")]
    return tokens[2:] if word == "CALL" else []
