"""Lists of columns, and changes to them."""

import re
from itertools import dropwhile, pairwise, takewhile
from typing import Any

from policycore.language import statements as s
from policycore.language.building.common import Alteration, comment_among, mistake, prose, single
from policycore.language.tokens import Token

_OPEN_ENDED = {"DEFAULT", "GENERATED", "PRIMARY", "FOREIGN", "UNIQUE", "CONSTRAINT", "REFERENCES"}
_OPEN_ENDED |= {"CHECK", "AFTER"}
_AFTER_TYPE = {"NOT", "NULL", "COMMENT", "FIRST", *_OPEN_ENDED}
_IN_A_TYPE = re.compile(
    r"(YEAR|MONTH|DAY|HOUR|MINUTE|SECOND)S?|TO|WITH(OUT)?|LOCAL|TIME|ZONE|PRECISION|VARYING|COLLATE"
)

_OfColumn = s.SetTags | s.UnsetTags | s.SetMask | s.SetComment | s.SetColumnType | s.OtherChange


class ColumnRules:
    def columns(self, items: list[s.ColumnDefinition | None]) -> tuple[s.ColumnDefinition, ...]:
        return tuple(filter(None, items))

    def column(self, items: list[Any]) -> s.ColumnDefinition | None:
        name, *rest = items
        if len(rest) == 1 and type(rest[0]) is Token and name.form == rest[0].form == "word":
            return s.ColumnDefinition(name.text, rest[0].text)
        tokens = [item for item in rest if isinstance(item, Token)]
        words = [token.word for token in tokens]
        if name.word == "CONSTRAINT" or words[:1] == ["KEY"] or _is_unnamed_check(name, tokens):
            return None
        if name.word in ("IN", "OUT", "INOUT") and tokens:
            name, *tokens = tokens
            del words[0]
        _refuse_stray_word(tokens)
        mask = next((item for item in rest if isinstance(item, s.FunctionUse)), None)
        if len(name.name()) > 1 and not mask:  # a field of a struct
            return None
        default = (
            _until_option(tokens[words.index("DEFAULT") + 1 :]) if "DEFAULT" in words else None
        )
        generated = " ".join(token.text for token in tokens if token.form == "group")
        inputs = re.findall(r"`([^`]+)`|(\w+)", generated) if "GENERATED" in words else []
        return s.ColumnDefinition(
            single(name),
            _type(tokens),
            mask,
            default,
            tuple(map("".join, inputs)),
            comment_among(tokens),
        )

    def add_columns(self, items: list[Any]) -> Alteration:
        columns = items[0] if type(items[0]) is tuple else self.columns(items)
        return lambda target: s.AddColumns(target, columns)

    def replace_columns(self, items: list[tuple[s.ColumnDefinition, ...]]) -> Alteration:
        return lambda target: s.ReplaceColumns(target, items[0])

    def drop_columns(self, items: list[Any]) -> Alteration:
        columns = tuple(single(each) for each in items[1] if len(each.name()) == 1)
        return lambda target: s.DropColumns(target, columns, bool(items[0]))

    def rename_column(self, items: list[Token]) -> Alteration:
        column, *field = items[0].name()
        if field:
            return lambda target: s.OtherChange(target, "ALTER COLUMN", column)
        return lambda target: s.RenameColumn(target, column, single(items[1]))

    def redefine_column(self, items: list[Any]) -> Alteration:
        """Hive's CHANGE COLUMN, which gives the name and the type anew."""
        (column, *field), new = items[0].name(), items[1]
        if field or new is None:
            return lambda target: s.OtherChange(target, "ALTER COLUMN", column)
        if new.mask or not new.type:
            raise mistake(items[0], "CHANGE COLUMN takes the old name, the new name and the type")

        def steps(target: s.Ref) -> s.Several:
            rename = s.RenameColumn(target, column, new.name)
            comments = [s.SetComment(target, new.comment, new.name)] if new.comment else []
            return s.Several((rename, s.SetColumnType(target, new.type, new.name), *comments))

        return steps

    def alter_columns(self, items: list[Alteration]) -> Alteration:
        if len(items) == 1:
            return items[0]
        return lambda target: s.Several(tuple(each(target) for each in items))

    def alter_column(self, items: list[Any]) -> Alteration:
        def on_column(target: s.Ref) -> s.Statement:
            statement: _OfColumn = items[1](target)
            column, *field = items[0].name()
            if isinstance(statement, s.SetColumnType):
                return s.SetColumnType(target, statement.type, column, tuple(field))
            if field and not s.bears_on_access(statement):
                return s.OtherChange(target, "ALTER COLUMN", column)
            statement.column = single(items[0])
            return statement

        return on_column

    def comment_column(self, items: list[Token]) -> Alteration:
        return lambda target: s.SetComment(target, prose(items))

    def set_type(self, items: list[Token]) -> Alteration:
        _refuse_stray_word(items)
        return lambda target: s.SetColumnType(target, _type(items))

    def change_column(self, _: list[Any]) -> Alteration:
        return lambda target: s.OtherChange(target, "ALTER COLUMN")


def _is_unnamed_check(name: Token, rest: list[Token]) -> bool:
    return name.word in ("CHECK", "UNIQUE", "EXPECT") and bool(rest) and rest[0].form == "group"


def _refuse_stray_word(after_name: list[Token]) -> None:
    """Refuse an unknown word after a type: it may be a misspelt MASK, or follow a lost comma."""
    known = takewhile(lambda token: token.word not in _OPEN_ENDED, after_name)
    for previous, token in pairwise(known):
        is_expected = token.word in _AFTER_TYPE or _IN_A_TYPE.fullmatch(token.word)
        if token.form in ("word", "name") and not is_expected and previous.word != "COLLATE":
            advice = "Columns are separated by commas, and a mask is written MASK function."
            raise mistake(token, f"did not expect {token.text[:40]} here", advice)


def leading_type(tokens: list[Token]) -> str:
    """The type with which the tokens begin, whatever follows it."""

    def goes_on(pair: tuple[Token, Token]) -> bool:
        previous, token = pair
        is_part = token.form == "group" or _IN_A_TYPE.fullmatch(token.word)
        return bool(is_part) or previous.word == "COLLATE"

    rest = [token for _, token in takewhile(goes_on, pairwise(tokens))]
    return tokens[0].word + _spaced(rest)


def _type(after_name: list[Token]) -> str:
    """A column's COLLATE may stand anywhere among its options."""
    type_ = _until_option(after_name)
    options = dropwhile(lambda token: token.word not in _AFTER_TYPE, after_name)
    named = (name.text for word, name in pairwise(options) if word.word == "COLLATE")
    return f"{type_} COLLATE {name}" if type_ and (name := next(named, "")) else type_


def _spaced(tokens: list[Token]) -> str:
    return "".join(t.text if t.form == "group" else f" {t.text}" for t in tokens)


def _until_option(tokens: list[Token]) -> str:
    kept = [*tokens[:1], *takewhile(lambda token: token.word not in _AFTER_TYPE, tokens[1:])]
    if kept and kept[0].word in _AFTER_TYPE - {"NULL"}:
        return ""
    return _spaced(kept).strip()
