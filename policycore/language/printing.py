"""Statements as SQL that parses back to them. Users' text stays text."""

import re
from collections.abc import Iterable
from functools import lru_cache

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language import types
from policycore.language.conditions import ALWAYS, Condition, TagTest
from policycore.language.parser import UNKNOWN_BODY, parse
from policycore.language.quoting import quote, quote_name, quote_parts, quote_string
from policycore.language.tokens import split_statements
from policycore.language.variables import Variables, escape_yaml

_WITH_QUERY = ("VIEW", "METRIC VIEW", "MATERIALIZED VIEW")
_ROUTINES = ("FUNCTION", "PROCEDURE")
# Written bare, a column of such a name would be read as a constant or an option.
_NOT_A_COLUMN = re.compile(r"(?i)true|false|null|constraint|out|inout|mask|key")
_OF_A_COLUMN, _OF_A_RESULT = "CREATE TABLE t (c {})", "CREATE FUNCTION f() RETURNS {} RETURN 1"


def to_sql(statement: s.Statement) -> str:
    """One statement, with its semicolon."""
    sql = _sql(statement)
    return sql + ("\n;" if "--" in sql.rpartition("\n")[2] and _has_body(statement) else ";")


def _has_body(statement: s.Statement) -> bool:
    return (
        isinstance(statement, s.AddFlow | s.Write) or getattr(statement, "body", None) is not None
    )


def _sql(statement: s.Statement) -> str:
    if isinstance(statement, s.Targeted):
        return _about(statement, _ref(statement.target))
    match statement:
        case s.CreatePrincipal(kind, name, _, display_name, workspace):
            shown = f" DISPLAY_NAME {quote_string(display_name)}" if display_name else ""
            local = f" IN WORKSPACE {quote(workspace)}" if workspace else ""
            if statement.is_empty:  # said once the group is there
                return f"CREATE GROUP IF NOT EXISTS {quote(name)} WITH NO MEMBERS"
            return f"CREATE {kind} {quote(name)}{shown}{local}"
        case s.DropPrincipal(kind, name):
            return f"DROP {kind} {quote(name)}"
        case s.RenamePrincipal(kind, name, new_name):
            return f"ALTER {kind or 'GROUP'} {quote(name)} RENAME TO {quote(new_name)}"
        case s.SetActive(kind, name, active):
            return f"ALTER {kind} {quote(name)} SET {'ACTIVE' if active else 'INACTIVE'}"
        case s.AlterGroup(group, add, members):
            return f"ALTER GROUP {quote(group)} {_change(add, members)}"
        case s.AlterAccount(add, admins):
            return f"ALTER ACCOUNT {_change(add, admins, as_admins=True)}"
        case s.CreateWorkspace(name, _, with_catalog):
            return f"CREATE WORKSPACE {quote(name)}{' WITH CATALOG' * with_catalog}"
        case s.DropWorkspace(name):
            return f"DROP WORKSPACE {quote(name)}"
        case s.AlterWorkspace(name, add, members, as_admins):
            return f"ALTER WORKSPACE {quote(name)} {_change(add, members, as_admins)}"
    raise TypeError(f"cannot print {type(statement).__name__}")


def _about(statement: s.Targeted, target: str) -> str:
    match statement:
        case s.Grant() | s.Revoke() | s.Deny():
            verb = type(statement).__name__.upper()
            grantee = f"{'RECIPIENT ' * statement.to_recipient}{quote(statement.grantee)}"
            preposition = "FROM" if verb == "REVOKE" else "TO"
            return f"{verb} {', '.join(statement.privileges)} ON {target} {preposition} {grantee}"
        case s.Create():
            return _create(statement)
        case s.CreatePolicy():
            return _policy(statement, target)
        case s.Drop():
            return f"DROP {target}{' CASCADE' * statement.cascade}"
        case s.SetComment(table, text, commented):
            subject = f"COLUMN {quote_parts((*table.parts, commented))}" if commented else target
            return f"COMMENT ON {subject} IS {quote_string(text) if text else 'NULL'}"
        case s.AddFlow(table, name, query):
            into = f"INSERT INTO {_name(table)} BY NAME"
            return f"CREATE FLOW {quote(name)} AS {into} {_inert(query).strip()}"
        case s.Write(_, text):
            return _inert(text).strip()
        case s.Use():
            return f"USE {target}"
        case s.Bind(_, workspace, read_only):
            return f"BIND {target} TO WORKSPACE {quote(workspace)}{' READ ONLY' * read_only}"
        case s.Unbind(_, workspace):
            return f"UNBIND {target} FROM WORKSPACE {quote(workspace)}"
    column = getattr(statement, "column", None)
    place = f" ALTER COLUMN {_column(column)}" if column else ""
    return f"ALTER {target}{place} {_alteration(statement)}"


def _alteration(statement: s.Targeted) -> str:
    match statement:
        case s.SetOwner(_, owner):
            return f"OWNER TO {quote(owner)}"
        case s.SetTags(_, tags):
            pairs = (f"{quote_string(key)} = {quote_string(value)}" for key, value in tags)
            return f"SET TAGS ({', '.join(pairs)})"
        case s.SetMask(_, s.FunctionUse() as use):
            return f"SET MASK {_name(use.function)}{_using(use)}"
        case s.SetRowFilter(_, s.FunctionUse() as use):
            return f"SET ROW FILTER {_name(use.function)} ON ({_arguments(use)})"
        case s.SetTagValues(_, values):
            return f"SET VALUES ({', '.join(map(quote_string, values))})"
        case s.SetIsolation(_, isolated):
            return f"SET ISOLATION {'ISOLATED' if isolated else 'OPEN'}"
        case s.SetExternalAccess(_, enabled):
            return f"SET EXTERNAL ACCESS {'ON' if enabled else 'OFF'}"
        case s.SetReadOnly(_, read_only):
            return f"SET READ {'ONLY' if read_only else 'WRITE'}"
        case s.SetLocation(_, url, force):
            return f"SET LOCATION {quote_string(url)}{' FORCE' * force}"
        case s.SetCredential(_, credential):
            return f"SET STORAGE CREDENTIAL {_name(credential)}"
        case s.AlterShare(_, add, content, alias, is_partial):
            partitions = " PARTITION (not kept)" * is_partial
            renamed = alias and f" AS {quote_name(alias)}"
            return f"{'ADD' if add else 'REMOVE'} {_ref(content)}{partitions}{renamed}"
        case s.SetDefaultCollation(_, collation):
            return f"DEFAULT COLLATION {quote(collation)}"
        case s.OtherChange():
            return "SET PROPERTIES ()"
    raise TypeError(f"cannot print {type(statement).__name__}")


def _ref(ref: s.Ref) -> str:
    return f"{ref.kind} {_name(ref)}".strip()


def _name(ref: s.Ref) -> str:
    name = ".".join(ref.parts)
    return quote(name) if ref.kind == "GOVERNED TAG" else name and quote_name(name)


def _column(name: str) -> str:
    return f"`{name}`" if _NOT_A_COLUMN.fullmatch(name) else quote(name)


def _change(add: bool, members: Iterable[s.Member], as_admins: bool = False) -> str:
    by_kind: dict[str, list[str]] = {}
    for kind, name in members:
        by_kind.setdefault("ADMIN" if as_admins else kind, []).append(quote(name))
    listed = " ".join(f"{kind} {', '.join(names)}" for kind, names in by_kind.items())
    return f"{'ADD' if add else 'DROP'} {listed}"


def _create(create: s.Create) -> str:
    kind, source = create.target.kind, create.source
    verb = "CREATE OR REPLACE" if create.on_existing == "replace" else "CREATE"
    words = [verb, _ref(create.target._replace(kind=kind.removeprefix("METRIC ")))]
    if create.columns or kind in _ROUTINES:
        words[-1] += (
            f"{' ' * (kind not in _ROUTINES)}({', '.join(map(_definition, create.columns or ()))})"
        )
    if source and kind == "CATALOG":
        is_shared = source.kind == "PROVIDER"
        words.append(f"USING SHARE {_name(source)}" if is_shared else f"USING {_ref(source)}")
    if create.file_format:
        words.append(f"USING {create.file_format}")
    if create.location is not None:
        keywords = {"EXTERNAL LOCATION": "URL", "TABLE": "LOCATION", "VOLUME": "LOCATION"}
        words.append(f"{keywords.get(kind, 'MANAGED LOCATION')} {quote_string(create.location)}")
    if source and kind == "EXTERNAL LOCATION":
        words.append(f"WITH (STORAGE CREDENTIAL {_name(source)})")
    if create.values:
        words.append(f"VALUES ({', '.join(map(quote_string, create.values))})")
    if kind == "METRIC VIEW":
        words.append("WITH METRICS LANGUAGE YAML")
    if create.as_invoker:
        words.append("SQL SECURITY INVOKER")
    if create.body:
        words.append(body_sql(create.body))
    elif kind in (*_WITH_QUERY, *_ROUTINES):
        words.append(f"AS {UNKNOWN_BODY}")
    sql = " ".join(words)
    if create.body and not is_one_statement(sql):
        raise Refusal(f"the body of {_ref(create.target)} cannot be written as one statement")
    return sql


def is_one_statement(sql: str) -> bool:
    """Another is put after it, which an open quote or comment would swallow."""
    return [type(each) for each in split_statements(f"{sql}\n;x")] == [list, list]


def _definition(column: s.ColumnDefinition) -> str:
    words = [_column(column.name), type_sql(column.type)]
    if column.default is not None:
        words.append(f"DEFAULT {_inert(column.default)}")
    if column.generated_from:
        inputs = ", ".join(map(_column, column.generated_from))
        words.append(f"GENERATED ALWAYS AS (struct({inputs}))")
    return " ".join(filter(None, words))


@lru_cache(maxsize=4096)
def type_sql(written: str, frame: str = _OF_A_COLUMN) -> str:
    """A type that would be read as anything more, or less, is cut to its name."""
    tokens = types.tokens_of(written)
    is_plain = tokens and "--" not in written and "/*" not in written
    whole = written[: tokens[-1].end] if is_plain else types.text_of(tokens)
    candidates = _inert(whole), types.text_of(tokens[:1])
    return next((each for each in candidates if _reads_back(each, frame)), "")


def _reads_back(type_: str, frame: str) -> bool:
    def shape(text: str) -> list[str]:
        return [token.form for token in types.tokens_of(text)]

    match list(parse(frame.format(type_), "", Variables({}))):
        case [s.Create(body=s.Code(returns=read))] | [
            s.Create(columns=[s.ColumnDefinition(type=read)])
        ]:
            return shape(read) == shape(type_)
    return False


def body_sql(code: s.Code) -> str:
    if code.language in ("python", "metrics"):
        if "$$" in f"{code.text}$":
            raise Refusal("a Python or YAML body that holds $$ cannot be written as SQL")
        if code.language == "metrics":
            return f"AS $${escape_yaml(code.text)}$$"
        return f"LANGUAGE PYTHON AS $${code.text}$$"
    text = _inert(code.text).strip().rstrip(";")
    returns = f"RETURNS {type_} " if (type_ := type_sql(code.returns, _OF_A_RESULT)) else ""
    return f"{returns}RETURN {text}" if code.language == "function" else f"AS {text}"


def _inert(sql: str) -> str:
    """The same SQL, with no string or name that would seem to hold a variable when it is loaded."""
    statements = split_statements(sql) if "{" in sql else ()
    tokens = [token for each in statements if isinstance(each, list) for token in each]
    pieces, position = [], 0
    for token in tokens:
        if token.form == "string" and ("${" in token.text or "{{" in token.text):
            pieces += [sql[position : token.start], quote_string(token.string())]
            position = token.end
        elif token.form == "name" and any("{" in each for each in token.text.split("`")[1::2]):
            pieces += [sql[position : token.start], quote_parts(token.name())]
            position = token.end
    return "".join(pieces) + sql[position:]


def _policy(policy: s.CreatePolicy, target: str) -> str:
    lines = [f"CREATE POLICY {quote(policy.name)} ON {target}"]
    if policy.use:
        sort = "COLUMN MASK" if policy.effect == "mask" else "ROW FILTER"
        lines.append(f"{sort} {_name(policy.use.function)}")
    exempt = f" EXCEPT {', '.join(map(quote, policy.exempt))}" if policy.exempt else ""
    lines.append(f"TO {', '.join(map(quote, policy.to))}{exempt}")
    effect = "" if policy.use else f"{policy.effect.upper()} {', '.join(policy.privileges)} "
    when = "" if policy.when == ALWAYS else f" WHEN {condition_sql(policy.when)}"
    lines.append(f"{effect}FOR {policy.for_kind}S{when}")
    if policy.matches:
        matches = (condition_sql(c) + (a and f" AS {_column(a)}") for c, a in policy.matches)
        on_column = policy.on_column and f" ON COLUMN {_column(policy.on_column)}"
        lines.append(f"MATCH COLUMNS {', '.join(matches)}{on_column}")
    return "\n  ".join(lines) + (_using(policy.use) if policy.use else "")


def condition_sql(condition: Condition) -> str:
    terms = (" AND ".join(sorted(map(_test, term))) or "TRUE" for term in condition)
    return " OR ".join(sorted(terms)) or "NOT TRUE"


def _test(test: TagTest) -> str:
    arguments = ", ".join(quote_string(each) for each in (test.key, test.value) if each is not None)
    return f"{'NOT ' * (not test.wanted)}has_tag{'_value' * (test.value is not None)}({arguments})"


def _using(use: s.FunctionUse) -> str:
    return f" USING COLUMNS ({_arguments(use)})" if use.arguments else ""


def _arguments(use: s.FunctionUse) -> str:
    return ", ".join(map(_argument, use.arguments))


def _argument(argument: s.Argument) -> str:
    form, value, alias = argument
    if form == "tag" and alias:
        return f"get_column_tag_value({_column(alias)}, {quote_string(value)})"
    if form == "tag":
        return f"get_tag_value({quote_string(value)})"
    return _column(value) if form == "column" else value
