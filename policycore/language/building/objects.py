"""CREATE, ALTER and DROP of securables."""

import re
from functools import partial
from typing import Any

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language import types
from policycore.language.building.columns import leading_type
from policycore.language.building.common import (
    Alteration,
    body_text,
    column_ref,
    comment_among,
    mistake,
    prose,
    ref,
    single,
)
from policycore.language.quoting import STRING, unquote_string
from policycore.language.tokens import Token

# What may follow a name in CREATE. Anything else is more likely a name that lacks its backticks.
_CLAUSE_WORDS = re.compile(
    r"COMMENT|USING|MANAGED|(TBL|DB)?PROPERTIES|OPTIONS|CLUSTER(ED)?|DEEP|SHALLOW|RETURNS|SQL|TYPE"
    r"|DESCRIPTION|DEFAULT|STORED|SCHEDULE|TRIGGER|NOT|DETERMINISTIC|CONTAINS|READS|MODIFIES"
    r"|SPECIFIC|RETAIN|REFRESH|ENVIRONMENT|FLOW|STRICT|PARAMETER|HANDLER|CREDENTIALS|SKEWED"
)
_NOT_NAMES = {"USING", "AS", "WITH", "ON", "TO", "FROM"}
_PATH_OPTION = re.compile(r"""(?i)[(,]\s*['"`]?path['"`]?\s*=?\s*('[^']*'|"[^"]*")""")
# The other strings are matched too, so that the word is not found inside one of them.
_COMMENT_PROPERTY = re.compile(
    rf"""(?s)[(,]\s*(['"`]?)comment\1(?![\w.])\s*=?\s*({STRING})?|{STRING}"""
)
_SOURCES = {"CONNECTION": "CONNECTION", "CLONE": "TABLE", "LIKE": "TABLE"}


class ObjectRules:
    def or_replace(self, _: list[Any]) -> str:
        return "replace"

    def or_refresh(self, _: list[Any]) -> str:
        return "refresh"

    def private(self, _: list[Any]) -> str:
        return "private"

    def create(self, items: list[Any]) -> s.Create:
        replacing, temporary, kind, if_not_exists, name, columns, clauses, body = items
        if name.word in _NOT_NAMES:
            raise mistake(name, f"the {kind.text.lower()}'s name is missing")
        if replacing and if_not_exists:
            raise mistake(kind, "OR REPLACE and IF NOT EXISTS cannot be used together")
        on_existing: Any = replacing or ("keep" if if_not_exists else "fail")
        create = s.Create(ref(kind, name), on_existing, bool(temporary), columns)
        language = _read_clauses(create, clauses) if clauses else "SQL"
        is_refreshed = kind.text in ("STREAMING TABLE", "MATERIALIZED VIEW")
        create.in_pipeline = temporary == "private" or (create.temporary and is_refreshed)
        properties = _after(clauses, "TBLPROPERTIES") if clauses else []
        create.comment = comment_among(clauses) or _comment_property(properties) or ""
        if collation := clauses and _after(clauses, "DEFAULT", "COLLATION"):
            create.collation = types.collation_name(collation[0])
        if clauses and create.target.kind == "TABLE" and (using := _after(clauses, "USING")):
            create.file_format = types.file_format(using[0].text)
        if not body and language != "SQL" and create.target.kind == "FUNCTION":
            create.body = s.Code("python", "")  # its HANDLER is in a library
        if body:
            is_temporary_view = create.temporary and create.target.kind == "VIEW"
            sort = "TABLE" if is_temporary_view else create.target.kind
            create.body = _code(sort, language, *body)
            if create.body.language == "function":
                create.body = create.body._replace(returns=_return_type(clauses))
        return create

    def replace(self, items: list[Any]) -> s.Create:
        return self.create(["replace", None, items[0], None, *items[1:]])

    def drop(self, items: list[Any]) -> s.Drop:
        temporary, kind, if_exists, name, mode = items
        return s.Drop(
            ref(kind, name), bool(if_exists), mode in ("CASCADE", "FORCE"), bool(temporary)
        )

    def undrop(self, items: list[Token]) -> s.Undrop:
        return s.Undrop(ref(*items))

    def undrop_by_id(self, items: list[Token]) -> None:
        advice = "UNDROP it by its name."
        raise Refusal("the sources do not say which table has this ID", advice, "unsupported")

    def sync(self, items: list[Any]) -> s.Statement:
        kind, name, source, owner, is_dry_run = items
        if kind.text not in ("TABLE", "SCHEMA"):
            raise mistake(kind, "SYNC takes a table or a schema")
        return s.Several(()) if is_dry_run else s.Sync(ref(kind, name), ref(kind, source), owner)

    def new_owner(self, items: list[Token]) -> str:
        return single(items[0])

    def comment(self, items: list[Any]) -> s.SetComment:
        target, column = column_ref(*items[:2])
        return s.SetComment(target, prose(items[2:]), column)

    def comment_columns(self, items: list[Any]) -> s.Several:
        kind, name, *columns = items
        table = ref(kind, name)
        return s.Several(tuple(s.SetComment(table, prose(c[1:]), single(c[0])) for c in columns))

    def alter(self, items: list[Any]) -> s.Statement:
        kind, name, alteration = items
        if name is None and kind.text not in ("METASTORE", "CATALOG"):
            raise mistake(kind, f"the {kind.text.lower()}'s name is missing")
        statement: s.Statement = alteration(ref(kind, name))
        return statement

    def rename(self, items: list[Token]) -> Alteration:
        return lambda target: s.Rename(target, items[0].name())

    def rename_container(self, items: list[Token]) -> Alteration:
        return lambda target: s.RenameContainer(target, single(items[0]))

    def alter_query(self, items: list[Token]) -> Alteration:
        return lambda target: s.AlterQuery(target, body_text(items[0]), items[0].text[:2] == "$$")

    def set_properties(self, items: list[Token]) -> Alteration:
        """Also SET COMMENT and SET DESCRIPTION, which are followed by a string."""
        return partial(_change_properties, prose(items) or _comment_property(items))

    def unset_properties(self, items: list[Token]) -> Alteration:
        return partial(_change_properties, _comment_property(items[-1:]))

    def other_change(self, _: list[Any]) -> Alteration:
        return lambda target: s.OtherChange(target, "ALTER")

    def set_collation(self, items: list[Token]) -> Alteration:
        return lambda target: s.SetDefaultCollation(target, types.collation_name(items[0]))

    def set_location(self, items: list[Token]) -> Alteration:
        return lambda target: s.SetLocation(target, items[0].place(), bool(items[1]))

    def set_managed(self, _: list[Any]) -> Alteration:
        return lambda target: s.ConvertTable(target, to_managed=True)

    def unset_managed(self, _: list[Any]) -> None:
        message = "the sources do not say to which path UNSET MANAGED takes the table back"
        raise Refusal(message, "Write ALTER TABLE ... SET LOCATION instead.", "unsupported")

    def set_external(self, items: list[Any]) -> Alteration:
        return lambda target: s.Several(()) if items[0] else s.ConvertTable(target, False)

    def set_credential(self, items: list[Token]) -> Alteration:
        return lambda target: s.SetCredential(target, s.Ref("STORAGE CREDENTIAL", items[0].name()))

    def share(self, items: list[Token]) -> Alteration:
        if items[2:] and items[2].form == "name":
            raise mistake(items[2], "a statement adds only one object to a share")
        alias = ".".join(named[0].name()) if (named := _after(items[2:], "AS")) else ""
        is_partial = any(each.word == "PARTITION" for each in items[2:])
        return lambda target: s.AlterShare(target, True, ref(*items[:2]), alias, is_partial)

    def unshare(self, items: list[Token]) -> Alteration:
        return lambda target: s.AlterShare(target, False, ref(*items))


def _change_properties(comment: str | None, target: s.Ref) -> s.Statement:
    change = s.OtherChange(target, "SET PROPERTIES")
    if comment is None or target.path:
        return change
    return s.Several((change, s.SetComment(target, comment)))


def _comment_property(tokens: list[Token]) -> str | None:
    """The property `comment`, if the first token is a list with it. "" if it has no value."""
    is_list = tokens and tokens[0].form == "group"
    for found in _COMMENT_PROPERTY.finditer(tokens[0].text) if is_list else ():
        if found[0][0] in "(,":
            return unquote_string(found[2]) if found[2] else ""
    return None


def _read_clauses(create: s.Create, clauses: list[Any]) -> str:
    """Put the clauses that bear on access into the statement. Returns the body's language."""
    if create.target.kind.endswith("CREDENTIAL"):
        return "SQL"
    first, language = clauses[0], "SQL"
    if (
        isinstance(first, Token)
        and first.type == "OTHER"
        and not _CLAUSE_WORDS.fullmatch(first.word)
    ):
        advice = "A name with hyphens or spaces needs backticks, and a statement ends with `;`."
        raise mistake(first, f"did not expect {first.text[:40]} here", advice)
    _refuse_misspelt_filter(clauses)
    for clause in clauses:
        parts = clause if isinstance(clause, list) else [clause]
        words = [part.word for part in parts if isinstance(part, Token)]
        keyword, last = next(iter(words), ""), parts[-1]
        if isinstance(last, s.FunctionUse):
            create.row_filter = last
        elif words[-1:] == ["METRICS"]:
            create.target = create.target._replace(kind="METRIC VIEW")
        elif not isinstance(clause, list):
            if clause.form == "group" and (path := _PATH_OPTION.search(clause.text)):
                is_table = create.target.kind == "TABLE"
                create.location = unquote_string(path[1]) if is_table else create.location
        elif keyword in ("LOCATION", "URL"):
            create.location = last.place()
        elif keyword == "SHARE":
            create.source = s.Ref("PROVIDER", last.name()[:1])
        elif keyword in _SOURCES:
            create.source = s.Ref(_SOURCES[keyword], last.name())
            if keyword == "CLONE":
                is_shallow = any(getattr(each, "word", "") == "SHALLOW" for each in clauses)
                create.clones = "shallow" if is_shallow else "deep"
        elif "CREDENTIAL" in words:
            create.source = s.Ref("STORAGE CREDENTIAL", parts[-2].name())
        elif keyword == "LANGUAGE":
            language = last.word
        elif keyword == "SECURITY":
            create.as_invoker = last.word == "INVOKER"
        elif keyword == "VALUES":
            create.values = tag_values(last)
        elif keyword == "PARTITIONED":
            typed = tuple(column for column in last if column.type[:1].isalpha())
            create.columns = (*(create.columns or ()), *typed) if typed else create.columns
    return language


def _refuse_misspelt_filter(clauses: list[Any]) -> None:
    """Only a row filter has `function ON (columns)`."""
    tokens = [each for each in clauses if isinstance(each, Token)]
    for function, on, columns in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if function.form != "group" and on.word == "ON" and columns.form == "group":
            advice = "Write WITH ROW FILTER function ON (columns)."
            raise mistake(function, "ROW FILTER is missing or misspelt before this", advice)


def _after(clauses: list[Any], *phrase: str) -> list[Token]:
    """The tokens that follow some words, if the clauses have those."""
    parts = (part for each in clauses for part in (each if isinstance(each, list) else [each]))
    tokens = [each for each in parts if isinstance(each, Token)]
    words = tuple(each.word for each in tokens)
    ends = range(len(phrase), len(words))
    return next((tokens[end:] for end in ends if words[end - len(phrase) : end] == phrase), [])


def _return_type(clauses: list[Any]) -> str:
    tokens = _after(clauses, "RETURNS")
    return types.returned(leading_type(tokens)) if tokens else ""


def tag_values(arguments: tuple[s.Argument, ...]) -> tuple[str, ...]:
    return tuple(unquote_string(a.value) if a.value[:1] == "'" else a.value for a in arguments)


def _code(kind: str, language: str, keyword: Token, rest: Token) -> s.Code:
    is_class = kind == "FUNCTION" and keyword.word == "AS" and rest.text[0] in "'\""  # as in Hive
    if is_class or (kind in ("FUNCTION", "PROCEDURE") and language != "SQL"):
        return s.Code("python", rest.text.strip("$"))
    # A name that a procedure builds from its parameters is no variable of ours.
    is_own = kind == "PROCEDURE" and "{" not in rest.text
    # Readers of a table get its stored rows, whatever its query turns out to be.
    is_stored = rest.stand_in and (kind.endswith("TABLE") or kind == "MATERIALIZED VIEW")
    text = rest.text if is_own or is_stored else body_text(rest)
    if keyword.word in ("SELECT", "BEGIN"):
        text = f"{keyword.text} {text}"
    languages = {"FUNCTION": "function", "PROCEDURE": "procedure", "METRIC VIEW": "metrics"}
    return s.Code(languages.get(kind, "query"), text)
