"""The views of `information_schema`, and SHOW GRANTS. Each is known by its columns."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import itemgetter
from typing import NamedTuple

from policycore.errors import Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language import types
from policycore.language.parser import Item
from policycore.language.quoting import quote_string, unquote_string
from policycore.sources import gaps, memberships, rest
from policycore.sources.inventory import Inventory, identity
from policycore.sources.managed_storage import note_managed_path
from policycore.sources.records import Record, kind_of, named, spelled
from policycore.sources.sheets import Sheet

Titles = tuple[str, ...]

# The columns that name each kind. A longer name stands before any that it contains.
_NAMES: tuple[tuple[str, Titles], ...] = (
    ("", ("tablecatalog", "tableschema", "tablename")),
    ("", ("catalogname", "schemaname", "tablename")),
    ("VOLUME", ("volumecatalog", "volumeschema", "volumename")),
    ("VOLUME", ("catalogname", "schemaname", "volumename")),
    ("FUNCTION", ("routinecatalog", "routineschema", "routinename")),
    ("FUNCTION", ("specificcatalog", "specificschema", "specificname")),
    ("SCHEMA", ("catalogname", "schemaname")),
    ("CATALOG", ("catalogname",)),
    ("EXTERNAL LOCATION", ("externallocationname",)),
    ("STORAGE CREDENTIAL", ("storagecredentialname",)),
    ("CREDENTIAL", ("credentialname",)),
    ("CONNECTION", ("connectionname",)),
    ("SHARE", ("sharename",)),
    ("RECIPIENT", ("recipientname",)),
    ("PROVIDER", ("providername",)),
    ("METASTORE", ("metastoreid",)),
    ("METASTORE", ("metastorename",)),
)
_LEAVES = {"tablename", "volumename", "routinename", "specificname", "functionname", "modelname"}
_GRANTEE = ("grantee", "principal", "recipientname")
_PRIVILEGE = ("privilegetype", "actiontype", "privilege")
_OBJECT_TYPE = ("objecttype", "securabletype")
_OBJECT_KEY = ("objectkey", "securablename", "fullname", "objectname")
_OWNER = tuple(
    f"{kind}owner"
    for kind in "table volume routine schema catalog externallocation storagecredential"  # noqa: SIM905
    " credential connection share recipient provider metastore".split()
)
_NULLS = ("", "null", "NULL", "Null")
_ANCESTORS = ("METASTORE", "CATALOG", "SCHEMA")  # by the number of parts in their names
_WORDS = re.compile(
    r".+?(?=catalog$|schema$|name$|position$|location|credential|securable|type$|$)"
)
_POSITION = re.compile(r"[0-9]{1,9}(\.0+)?|[0-9](\.[0-9]+)?E\+0[0-4]")  # as spreadsheets save it
_ARGUMENT = re.compile(r"""\s*('(?:[^'\\]|\\.)*'|`(?:[^`]|``)*`|"[^"]*"|[^,]+)\s*,?""")


class ExportedView(NamedTuple):
    """A table is this view if it has one title from each group of `marks`."""

    marks: tuple[Titles, ...]
    read: Callable[[Inventory, Sheet], None]
    lists: str = ""  # as completeness.py calls it


def find_view(titles: list[str]) -> ExportedView | None:
    present = set(titles)
    return next((v for v in VIEWS if not any(map(present.isdisjoint, v.marks))), None)


def read_export(inventory: Inventory, table: Sheet) -> None:
    view = find_view(table.titles)
    assert view is not None
    inventory.completeness.note_file(table.origin.file)
    inventory.completeness.note_list(view.lists)
    with inventory.reading(table.origin):
        if twice := [t for t in set(table.titles) if t and table.titles.count(t) > 1]:
            raise Refusal(f"the header names the column {min(twice)} twice", kind="syntax")
        view.read(inventory, table)


def _name_columns(titles: list[str]) -> tuple[str, Titles]:
    owned = next((each.removesuffix("owner") for each in _OWNER if each in titles), "")
    for kind, columns in _NAMES:
        # Rows that lack a name must not be taken for those of their schema or their credential.
        is_own = len(columns) == 3 or (_LEAVES.isdisjoint(titles) and owned in columns[-1])
        if is_own and set(columns) <= set(titles):
            return kind, columns
    advice = "Export every column of the view, such as table_catalog, table_schema and table_name."
    raise Refusal("the columns do not give the full name of each object", advice, "syntax")


# Grants. They may be millions, so they are streamed, and their cells are picked by position.


def _grants(inventory: Inventory, table: Sheet) -> None:
    def position(choices: Titles) -> int | None:
        return next((table.titles.index(each) for each in choices if each in table.titles), None)

    target: Callable[[list[str]], s.Ref]
    type_at, key_at = position(_OBJECT_TYPE), position(_OBJECT_KEY)
    if type_at is not None and key_at is not None:
        target = partial(_shown_target, type_at, key_at)
    else:
        kind, columns = _name_columns(table.titles)
        if "recipientname" in table.titles and kind != "SHARE":
            raise Refusal("only a share is granted to a recipient", kind="syntax")
        positions = [] if kind == "METASTORE" else [*map(table.titles.index, columns)]
        target = lambda cells: s.Ref(kind, tuple([cells[n].strip() for n in positions]))  # noqa: E731
    granted = itemgetter(position(_PRIVILEGE), position(_GRANTEE))
    inventory.stream(
        s.ListedGrant, _grant_rows(table, target, granted, position(("inheritedfrom",)))
    )


def _shown_target(type_at: int, key_at: int, cells: list[str]) -> s.Ref:
    return named(_shown_kind(cells[type_at]), cells[key_at].strip())


_shown_kind = cache(kind_of)


def _grant_rows(
    table: Sheet,
    target_of: Callable[[list[str]], s.Ref],
    granted: Callable[[list[str]], tuple[str, ...]],
    inherited_at: int | None,
) -> Iterator[Item]:
    spell = cache(lambda privilege: sys.intern(spelled(privilege)))
    for row in table.rows:
        if isinstance(row, Problem):
            yield row
            continue
        origin, cells = row
        try:
            target, (privilege, grantee) = target_of(cells), granted(cells)
            privilege, grantee = spell(privilege), grantee.strip()
            if privilege in _NULLS or grantee in _NULLS:
                raise Refusal("the privilege or the grantee is missing", kind="syntax")
            if inherited_at is not None and cells[inherited_at] != "NONE":
                target = _granted_on(target, cells[inherited_at].strip())
            if privilege == "OWN":
                yield s.SetOwner(target, grantee, origin=origin)
            elif privilege.startswith("DENIED "):  # in hive_metastore
                yield s.Deny(target, (privilege.removeprefix("DENIED "),), grantee, origin=origin)
            else:
                yield s.ListedGrant(target, privilege, grantee, origin=origin)
        except Refusal as refusal:
            yield refusal.at(origin)


def _granted_on(target: s.Ref, inherited_from: str) -> s.Ref:
    """An inherited row is no grant on its own object. It tells of one on an ancestor."""
    if inherited_from.upper() in ("", "NONE", "NULL"):
        return target
    for depth, kind in enumerate(_ANCESTORS[: len(target.parts)]):
        if inherited_from.upper() in (kind, ".".join(target.parts[:depth]).upper()):
            return s.Ref(kind, target.parts[:depth])
    raise Refusal(f"inherited_from names no ancestor of this object: {inherited_from[:80]}")


# The other views


class _Row(Record):
    __slots__ = ()

    def text(self, *keys: str) -> str:
        if value := self.optional(*keys):
            return value
        title = "_".join(_WORDS.findall(keys[0]))  # as Databricks writes it
        raise Refusal(f"{title} is missing", kind="syntax")


def _records(inventory: Inventory, table: Sheet) -> Iterator[Record]:
    for row in table.rows:
        if isinstance(row, Problem):
            inventory.report(row)
            continue
        cells = zip(table.titles, map(str.strip, row[1]), strict=False)
        # Databricks downloads a missing value as `null`, and yet a column may be named so.
        yield _Row({t: c for t, c in cells if c not in _NULLS or t == "columnname"}, row[0])


def _about_objects(
    read_row: Callable[[Inventory, s.Ref, Record], None],
) -> Callable[[Inventory, Sheet], None]:
    def read(inventory: Inventory, table: Sheet) -> None:
        kind, columns = _name_columns(table.titles)
        for row in _records(inventory, table):
            with inventory.reading(row.origin):
                parts = () if kind == "METASTORE" else tuple(map(row.text, columns))
                read_row(inventory, s.Ref(kind, parts), row)

    return read


def _object(inventory: Inventory, target: s.Ref, row: Record) -> None:
    kind, location, source = target.kind, "", None
    if kind == "" and row.optional("tabletype"):
        kind = rest.table_kind(row.word("tabletype"))
    if row.optional("tabletype", "volumetype").upper().startswith("EXTERNAL"):
        location = row.optional("storagepath", "storagelocation")
    elif len(target.parts) == 3:
        url = row.optional("storagepath", "storagelocation")
        note_managed_path(inventory, target, url, row.origin)
    elif kind in ("METASTORE", "CATALOG", "SCHEMA"):
        location = row.optional("storagelocation", "storageroot")
    elif kind == "EXTERNAL LOCATION":
        location = row.optional("url")
        credential = row.optional("storagecredentialname", "credentialname")
        source = s.Ref("STORAGE CREDENTIAL", (credential,)) if credential else None
    elif kind == "CREDENTIAL" and row.optional("credentialpurpose"):
        kind = kind_of(f"{row.text('credentialpurpose')} CREDENTIAL")
    target, owner = target._replace(kind=kind), row.optional(*_OWNER)
    file_format = rest.file_format(target, row, "datasourceformat") or None
    inventory.declare(
        target, row.origin, owner, location=location or None, source=source, file_format=file_format
    )
    inventory.describe(target, row)
    rest.read_limit(inventory, target, row, "readonly")
    if kind == "SCHEMA":
        gaps.note_schema(inventory, target, row.origin)


def _view(inventory: Inventory, target: s.Ref, row: Record) -> None:
    declared = inventory.declare(target, row.origin)
    text = row.optional("viewdefinition")

    def define() -> None:  # once `tables` has said which kind of view it is
        is_materialized = row.optional("ismaterialized").upper() in ("TRUE", "YES")
        kind = declared.target.kind or ("MATERIALIZED VIEW" if is_materialized else "VIEW")
        declared.target = target._replace(kind=kind)
        declared.body = rest.view_body(declared.target, text)

    inventory.later(row.origin, define)


def _routine(inventory: Inventory, target: s.Ref, row: Record) -> None:
    is_procedure = row.word("routinetype", "FUNCTION") == "PROCEDURE"
    text = row.optional("routinedefinition")
    language = "procedure" if is_procedure else "function"
    language = language if row.word("routinebody", "SQL") == "SQL" else "python"
    returns = rest.return_type(row.optional("datatype"), row.optional("fulldatatype"))
    inventory.declare(
        target._replace(kind="PROCEDURE" if is_procedure else "FUNCTION"),
        row.origin,
        row.optional("routineowner"),
        body=s.Code(language, text, returns * (language == "function")) if text else None,
        as_invoker=row.word("securitytype", "DEFINER") == "INVOKER",
    )

    inventory.describe(target, row)

    def require_parameters() -> None:
        if text and not inventory.has_parameters:
            advice = "Export information_schema.parameters into the same folder."
            raise Refusal("a routine's body cannot be read without its parameters", advice)

    inventory.later(row.origin, require_parameters)


def _columns(inventory: Inventory, table: Sheet) -> None:
    """The columns of tables or of what table functions return, or the parameters of routines."""
    are_parameters = "parametername" in table.titles
    inventory.has_parameters |= are_parameters
    found: dict[s.Ref, tuple[Origin, list[tuple[int, s.ColumnDefinition]]]] = {}

    def read_row(_: Inventory, target: s.Ref, row: Record) -> None:
        if not _POSITION.fullmatch(position := row.text("ordinalposition")):
            raise Refusal("ordinal_position must be a whole number", kind="syntax")
        name = row.text("parametername" if are_parameters else "columnname")
        type_, default = row.optional("fulldatatype", "datatype"), row.optional("parameterdefault")
        column = s.ColumnDefinition(name, sys.intern(type_), default=default or None)
        if "specificname" not in row.fields:  # a routine's parameters and results keep no comment
            inventory.describe(target, row, name)
        folded = s.Ref(target.kind, tuple(map(str.lower, target.parts)))
        found.setdefault(folded, (row.origin, []))[1].append((round(float(position)), column))

    def attach() -> None:  # once `routines` has said which are procedures
        for target, (origin, listed) in found.items():
            known = inventory.objects.get(identity(target))
            declared = known or inventory.declare(target, origin)
            columns = [each for _, each in sorted(listed, key=itemgetter(0))]
            if are_parameters or "specificname" not in table.titles:
                declared.columns = tuple(dict.fromkeys([*(declared.columns or ()), *columns]))
                declared.has_final_types = "fulldatatype" in table.titles
            elif declared.body and declared.body.language == "function":
                returns = types.table_type(each[:2] for each in dict.fromkeys(columns))
                declared.body = declared.body._replace(returns=returns)

    _about_objects(read_row)(inventory, table)
    inventory.later(table.origin, attach)


def _tag(inventory: Inventory, target: s.Ref, row: Record) -> None:
    tag = row.text("tagname"), row.optional("tagvalue")
    column = row.text("columnname") if "columnname" in row.fields else None
    inventory.add(s.SetTags(target, (tag,), column), row.origin)
    inventory.completeness.note_tag(row.origin)


def _mask(inventory: Inventory, target: s.Ref, row: Record) -> None:
    use = _function_use(row, "mask", row.optional("usingcolumns", "maskcolusage"))
    inventory.add(s.SetMask(target, use, row.text("columnname")), row.origin)


def _filter(inventory: Inventory, target: s.Ref, row: Record) -> None:
    use = _function_use(row, "filter", row.optional("targetcolumns", "filtercolusage"))
    inventory.add(s.SetRowFilter(target, use), row.origin)


def _function_use(row: Record, sort: str, passed: str) -> s.FunctionUse:
    function = s.Ref(
        "FUNCTION", tuple(row.optional(sort + p) for p in ("catalog", "schema", "name"))
    )
    if not all(function.parts):
        function = named("FUNCTION", row.text(f"{sort}name"))
    listed = _ARGUMENT.findall(passed.removeprefix("[").removesuffix("]"))
    return s.FunctionUse(function, tuple(_argument(each.strip()) for each in listed))


def _argument(text: str) -> s.Argument:
    if len(text) > 1 and text[0] == text[-1] == "'":
        return s.Argument("constant", quote_string(unquote_string(text)))
    if len(text) > 1 and text[0] == text[-1] in '`"':
        return s.Argument("column", text[1:-1].replace("``", "`"))
    return (
        rest.constant(text) if rest.PLAIN_CONSTANT.fullmatch(text) else s.Argument("column", text)
    )


def _shared(inventory: Inventory, target: s.Ref, row: Record) -> None:
    if provider := row.optional("providername"):
        inventory.declare(target, row.origin, source=s.Ref("PROVIDER", (provider,)))
    else:
        share = s.Ref("SHARE", (row.text("sharename"),))
        shared_as = filter(None, map(row.optional, ("sharedasschema", "sharedastable")))
        alias = rest.alias_of(target, ".".join(shared_as))
        is_partial = bool(row.optional("partitionspec"))
        inventory.add(s.AlterShare(share, True, target, alias, is_partial), row.origin)


def _each_row(
    read_row: Callable[[Inventory, Record], None],
) -> Callable[[Inventory, Sheet], None]:
    def read(inventory: Inventory, table: Sheet) -> None:
        for row in _records(inventory, table):
            with inventory.reading(row.origin):
                read_row(inventory, row)

    return read


_TAGGED = ("tagname",), ("catalogname", "tablecatalog", "tablename")
_NAMED = tuple(columns[-1] for _, columns in _NAMES)
VIEWS = (
    ExportedView((_GRANTEE, _PRIVILEGE), _grants),
    ExportedView(
        (("policyname",), ("onsecurabletype",)), _each_row(gaps.require_policy), "policies"
    ),
    ExportedView((*_TAGGED, ("columnname",)), _about_objects(_tag), "column tags"),
    ExportedView(_TAGGED, _about_objects(_tag), "tags"),
    ExportedView((("maskname",), ("columnname",)), _about_objects(_mask), "masks"),
    ExportedView((("filtername",), ("tablename",)), _about_objects(_filter), "filters"),
    ExportedView((("tablename",), ("viewdefinition",)), _about_objects(_view)),
    ExportedView(
        (("columnname",), ("tablename",), ("ordinalposition",), ("datatype", "fulldatatype")),
        _columns,
    ),
    ExportedView(
        (("parametername", "columnname"), ("specificname",), ("ordinalposition",)), _columns
    ),
    ExportedView(
        (("routineowner", "routinedefinition"), ("routinename", "specificname")),
        _about_objects(_routine),
        "routines",
    ),
    ExportedView((("sharename",), ("catalogname",)), _about_objects(_shared)),
    ExportedView((("tabletype", "tableowner"), _NAMED), _about_objects(_object), "tables"),
    ExportedView((_OWNER, _NAMED), _about_objects(_object)),
    ExportedView(
        (memberships.GROUP_TITLES, memberships.MEMBER_TITLES),
        _each_row(memberships.read_membership),
    ),
)
