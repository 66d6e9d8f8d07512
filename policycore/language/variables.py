"""Fills in `${x}`, `{{x}}`, `{x}`, `:x` and IDENTIFIER(...).

A value replaces part of one token and is never read as SQL, so it cannot add to a statement.
"""

import re
from collections.abc import Iterable, Mapping
from copy import copy
from itertools import pairwise

from policycore import limits
from policycore.delimited import backticked, unbackticked
from policycore.errors import Refusal
from policycore.language.expressions import GAP, TooLong, evaluate
from policycore.language.quoting import quote_string, split_name, unquote_string
from policycore.language.tokens import (
    NAME_PART,
    PLACEHOLDER,
    SURROGATE,
    WIDGET,
    Token,
    find,
    outline,
    split_statements,
)
from policycore.unknowns import is_unknown, known_pieces, unknown, unknowns_in, variable_of

_IN_NAME = re.compile(f"{PLACEHOLDER}|{WIDGET}")
_IN_STRING = re.compile(rf"\$\{{[^{{}}\n]*\}}|\{{\{{\s*[\w.]+\s*\}}\}}|(?<!\\){WIDGET}")  # no `{3}`
_PARTS = re.compile(NAME_PART)
_IN_YAML = re.compile(r"\$(\\*)\{([\w.]+)\}")  # with a backslash it is text, less one backslash
_DOTTED = re.compile(r"[\w.]*")
_QUOTED = re.compile("`[^`]*`")
_WORD = re.compile(r"\w+")
_WIDGET = re.compile(r"CREATE WIDGET \w+ \S+ DEFAULT ''")
_ASSIGNMENT = re.compile(
    r"(?:DECLARE(?: OR REPLACE)?(?: VAR| VARIABLE)?|SET VAR|SET VARIABLE"
    r"|SET(?= (?:HIVE(?:VAR|CONF) : )?\S+ =| \())(?= )"
)
_LONG = 256  # characters; a shorter value cannot make much more text than the script itself has
_DECLARED = "session."  # keeps what DECLARE makes apart from widgets and settings


def escape_yaml(text: str) -> str:
    """A metric view's YAML, so that it is read back as it is, with no variable filled in."""
    return _IN_YAML.sub(lambda match: f"$\\{match[0][1:]}", text)


class Variables:
    """A variable takes the given value, else its file's default, else the latest earlier one."""

    def __init__(
        self,
        given: Mapping[str, str],
        defaults: Mapping[str, str] | None = None,
        keeps_unknowns: bool = False,
        fallbacks: Mapping[str, str] | None = None,
    ) -> None:
        self.given = given
        self.defaults = dict(defaults or {})
        self.fallbacks = fallbacks or {}  # a bundle's variables, for what its code leaves open
        self.keeps_unknowns = keeps_unknowns  # in a name, `${x}` with no value is `<var.x>`
        self._spent = 0

    def counted(self, value: str) -> str:
        """The value, unless it is too long, or is one long value too many."""
        if len(value) > limits.STATEMENT_CHARACTERS:
            raise TooLong
        if len(value) > _LONG:
            self._spent += len(value)
            if self._spent > limits.VARIABLE_CHARACTERS:
                raise TooLong("all that variables are filled in with", limits.VARIABLE_CHARACTERS)
        return value

    def _value(self, name: str, token: Token) -> str:
        if self.keeps_unknowns and is_unknown(name):  # as EXECUTE IMMEDIATE passes one on
            return name
        name = name.removeprefix("hivevar:").removeprefix("hiveconf:")
        for values in (self.given, self.defaults, self.fallbacks):
            if name in values:
                if SURROGATE.search(values[name]):
                    raise Refusal(f"the value of {name} is not Unicode text", offset=token.start)
                return self.counted(values[name])
        if not (self.keeps_unknowns and name):
            raise _no_value(name, token)
        return unknown(f"var.{name}")

    def declared(self, token: Token) -> str | None:
        """What DECLARE or SET VAR gave a bare name. It has a GAP if only its start is known."""
        return self.defaults.get(_declared_key(token)) if _is_variable(token) else None

    def forget(self, tokens: Iterable[Token]) -> None:
        """The declared variables among these may have been set to what only a run would tell."""
        self.restore(dict.fromkeys(self.saved(tokens)))

    def saved(self, tokens: Iterable[Token]) -> dict[str, str | None]:
        keys = (_declared_key(token) for token in tokens if token.form in ("word", "name"))
        return {key: self.defaults.get(key) for key in keys}

    def restore(self, saved: Mapping[str, str | None]) -> None:
        for key, value in saved.items():
            if value is None:
                self.defaults.pop(key, None)
            else:
                self.defaults[key] = value

    def read_widgets(self, text: str) -> None:
        """Take the defaults of a file's widgets, which hold from its first line."""
        if re.search(r"(?i)\bwidget\b", text):
            for tokens in split_statements(text):
                if isinstance(tokens, list) and _WIDGET.match(outline(tokens[:6])):
                    self.defaults[tokens[3].name()[0]] = tokens[5].string()

    def assign(self, tokens: list[Token], in_block: bool = False) -> bool:
        """Whether the statement only sets a variable, which is then done."""
        shape = outline(tokens[:7])
        if _WIDGET.match(shape):
            return True
        if not (assignment := _ASSIGNMENT.match(shape)):
            return False
        rest = tokens[assignment[0].count(" ") + 1 :]
        sign = next((n for n, t in enumerate(rest) if t.word in ("=", "DEFAULT")), len(rest))
        if assignment[0] == "SET" and not in_block:
            self._set_setting(rest[max(sign - 1, 0)], rest[sign + 1 :])
        else:
            self._set_declared(rest[:sign], rest[sign + 1 :])
        return True

    def _set_setting(self, target: Token, expression: list[Token]) -> None:
        """A setting's value is the text as it stands."""
        name = ".".join(target.name())
        try:
            value = self._fill("".join(t.text for t in expression), target, True)
            self.defaults[name] = self.counted(value)
        except Refusal as refusal:  # only known at run time, which is a problem only if it is used
            self.defaults.pop(name, None)
            if isinstance(refusal, TooLong):
                raise

    def _set_declared(self, targets: list[Token], expression: list[Token]) -> None:
        if not targets:
            return
        # A given value stands in for the variable's own, unless that is made from it.
        name = targets[0].text.rpartition(".")[2].strip("`")
        is_overridden = name in self.given and not any(_mentions(t, name) for t in expression)
        try:
            value = self.text_of(expression) if find(expression, ",") is None else GAP
        finally:
            # Of several variables, as in `(a, b) = ...` or `a = 1, b = 2`, none is followed.
            self.forget([*targets, *(t for t, sign in pairwise(expression) if sign.word == "=")])
        if value[:1] != GAP and targets[0].form != "symbol" and not is_overridden:
            self.defaults[_declared_key(targets[0])] = value

    def text_of(self, expression: list[Token]) -> str:
        """The value of an expression, with a GAP for each piece that is not known."""

        def value_of(token: Token) -> str:
            try:
                return self.counted(self.declared(token) or "") or self._piece(token)
            except TooLong:
                raise
            except Refusal:
                return GAP

        return self.counted(evaluate(self.resolve(expression), value_of))

    def resolve(self, tokens: list[Token]) -> list[Token]:
        """The tokens with every placeholder filled in, and IDENTIFIER(...) as one name."""
        if "" not in self.defaults.values():
            return self._resolve(tokens)
        resolved = self._resolve(list(map(copy, tokens)))
        if not any("" in (each.parts or ()) for each in resolved):
            return resolved
        # A widget that is left blank, where a name needs it, waits for someone to fill it in.
        filled = {name: value for name, value in self.defaults.items() if value}
        return Variables(self.given, filled, self.keeps_unknowns, self.fallbacks)._resolve(tokens)

    def _resolve(self, tokens: list[Token]) -> list[Token]:
        resolved: list[Token] = []
        opened: list[int] = []
        for token in tokens:
            previous = resolved[-1] if resolved else token
            if token.form == "word" and self._is_marker(resolved, token):
                token = self._parameter(resolved.pop(), token)
            elif token.form in ("name", "string") and self._has_placeholder(token):
                token = self._name(token) if token.form == "name" else self._string(token)
            elif token.form == "code" and any(each.word == "VIEW" for each in resolved[:5]):
                token = self._yaml(token)
            elif token.word == "(":
                opened.append(len(resolved))
            elif token.word == ")" and opened:
                start = opened.pop()
                if start and resolved[start - 1].word == "IDENTIFIER":
                    token = self._identifier([*resolved[start - 1 :], token])
                    del resolved[start - 1 :]
            elif previous.word == "." and len(resolved) > 1 and resolved[-2].form == "name":
                first, _ = resolved[-2:]  # IDENTIFIER(:catalog).sales
                if first.parts and token.form in ("word", "name"):
                    token = self._named(first.parts + token.name(), first.start, token.end)
                    del resolved[-2:]
            resolved.append(token)
        return resolved

    def _has_placeholder(self, token: Token) -> bool:
        if "$" not in token.text or "{" in token.text:
            return "{" in token.text
        is_bare = token.form == "name" and "$" in _QUOTED.sub("", token.text)
        return is_bare or not all(map(self._is_text, _IN_NAME.findall(token.text)))

    def _is_text(self, placeholder: str) -> bool:
        """Between quotes, `$x` is plain text unless a widget has that name."""
        return "{" not in placeholder and placeholder[1:] not in self.defaults

    def _is_marker(self, before: list[Token], word: Token) -> bool:
        """`:x` is a parameter, unless it follows a name directly, as in `raw:field`."""
        if not before or before[-1].word != ":" or before[-1].end != word.start:
            return False
        if len(before) == 1:
            return True
        owner = before[-2]
        return owner.end < before[-1].start or (owner.form == "symbol" and owner.word not in ")]")

    def _parameter(self, colon: Token, word: Token) -> Token:
        token = Token("string", f":{word.text}", colon.start, word.end)
        try:
            value = self._value(word.text, colon)
        except Refusal as missing:
            token.missing = missing
            return token
        self._note_unknown(token, value)
        token.text = token.text if token.missing else quote_string(value)
        return token

    def _string(self, token: Token) -> Token:
        values: list[str] = []

        def value(match: re.Match[str]) -> str:
            is_text = self._is_text(match[0])
            values.append(match[0] if is_text else self._value(match[0].strip("${} "), token))
            return values[-1]

        def literal(match: re.Match[str]) -> str:
            return quote_string(value(match))[1:-1].replace('"', '\\"')

        try:
            if token.text[0] in "rR":
                token.text = quote_string(_IN_STRING.sub(value, token.string()))
            else:
                token.text = _IN_STRING.sub(literal, token.text)
        except Refusal as missing:
            token.missing = missing
        else:
            if any(map(unknowns_in, values)):
                self._note_unknown(token, unquote_string(token.text))
        return token

    def _yaml(self, token: Token) -> Token:
        """A metric view's body. A value that is more than a name could add to it."""

        def value(match: re.Match[str]) -> str:
            if match[1]:
                return f"${match[0][2:]}"
            text = self._value(match[2], token)
            if not _DOTTED.fullmatch("x".join(known_pieces(text))):
                raise Refusal(f"the value of {match[2]} must be a name here", offset=token.start)
            return text

        try:
            token.text = "$$" + _IN_YAML.sub(value, token.text[2:])
        except Refusal as missing:
            token.missing = missing
        return token

    def _note_unknown(self, token: Token, value: str) -> None:
        if self.keeps_unknowns and (found := unknowns_in(value)):
            token.missing, token.stand_in = _no_value(variable_of(found[0]), token), value

    def _name(self, token: Token) -> Token:
        parts: tuple[str, ...] = ()
        try:
            for part in _PARTS.findall(token.text):
                if part[0] == "`":
                    parts += (self._fill(unbackticked(part), token, is_quoted=True),)
                elif (text := self._fill(part, token))[:1] in ("'", '"'):
                    return Token("string", quote_string(text[1:-1]), token.start, token.end)
                else:
                    parts += self._split(text, token)
        except Refusal as missing:
            token.missing = missing
            return token
        if len(parts) == 1 and _WORD.fullmatch(parts[0]) and "`" not in token.text:
            word = Token("word", parts[0], token.start, token.end)  # it may be a privilege
            word.parts = parts
            return word
        return self._named(parts, token.start, token.end)

    def _named(self, parts: tuple[str, ...], start: int, end: int) -> Token:
        quoted = (p if _WORD.fullmatch(p) else backticked(p) for p in parts)
        token = Token("name", ".".join(quoted), start, end)
        token.parts = parts
        self._note_unknown(token, token.text)
        return token

    def _fill(self, text: str, token: Token, is_quoted: bool = False) -> str:
        def value(match: re.Match[str]) -> str:
            is_text = is_quoted and self._is_text(match[0])
            return match[0] if is_text else self._value(match[0].strip("${} "), token)

        return _IN_NAME.sub(value, text)

    def _split(self, text: str, token: Token) -> tuple[str, ...]:
        if parts := split_name(text):
            return parts
        raise Refusal(f"{text!r} is not a name", "Its backticks do not pair.", offset=token.start)

    def _identifier(self, call: list[Token]) -> Token:
        """IDENTIFIER(...) as one name. In a procedure, its value may be a parameter's."""
        first, last = call[0], call[-1]
        try:
            if GAP in (name := evaluate(call[2:-1], self._piece)):
                raise next((each.missing for each in call if each.missing), _at_run_time(first))
            return self._named(self._split(name, last), first.start, last.end)
        except Refusal as missing:
            if any(each.form == "name" and each.text.endswith(")") for each in call):
                raise  # one within another, whose text would be copied again at each level
            token = Token("name", " ".join(each.text for each in call), first.start, last.end)
            token.missing = missing
            return token

    def _piece(self, token: Token) -> str:
        if token.form == "string":
            return token.place()
        if token.parts:  # a placeholder, which a job fills with a string
            return ".".join(token.parts)
        if (value := self.declared(token)) is not None:
            return self.counted(value)
        if not _is_variable(token):
            raise token.missing or _at_run_time(token)
        if (name := token.name()[-1]) not in self.given:
            raise _no_value(name, token)
        return self._value(name, token)


def _is_variable(token: Token) -> bool:
    """`row.v`, in a loop, is not the variable `v`."""
    if token.form not in ("word", "name") or token.missing or token.parts:
        return False
    return ".".join(token.name()[:-1]).lower() in ("", "session", "system.session")


def _declared_key(token: Token) -> str:
    """`v`, `V` and `session.v` are one variable."""
    return _DECLARED + token.text.rpartition(".")[2].strip("`").lower()


def _mentions(token: Token, name: str) -> bool:
    return token.word == name.upper() or any(
        each.strip("${} ") == name for each in _IN_NAME.findall(token.text)
    )


def _at_run_time(token: Token) -> Refusal:
    advice = "Build it from strings and variables, joined by ||."
    return Refusal("this name is only known at run time", advice, "unsupported", token.start)


def _no_value(name: str, token: Token) -> Refusal:
    advice = f"Give it one, with --var {name}=VALUE or variables={{{name!r}: ...}}."
    return Refusal(f"the variable {name} has no value", advice, "refused", token.start)
