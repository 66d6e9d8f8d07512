"""Unity Catalog's objects as its REST API writes them.

Terraform's attributes and a bundle's fields have the same names, so they are read here too.
"""

import re
from contextlib import suppress

import orjson

from policycore.errors import Notice, Refusal
from policycore.language import statements as s
from policycore.language import types
from policycore.language.conditions import ALWAYS, Condition
from policycore.language.parser import parse_condition
from policycore.language.quoting import STRING, quote_string, split_name, unquote_string
from policycore.metastore import names
from policycore.sources.inventory import Inventory
from policycore.sources.records import Record, kind_of, named, spelled

ASSIGNMENTS = ("privilege_assignments", "effective_privilege_assignments")
PLAIN_CONSTANT = re.compile(r"(?i)true|false|null|-?[0-9]+(\.[0-9]+)?")

_TABLE_KINDS = dict.fromkeys(
    ("MANAGED", "EXTERNAL", "MANAGED SHALLOW CLONE", "EXTERNAL SHALLOW CLONE"), "TABLE"
) | {"FOREIGN": "FOREIGN TABLE"}
_EFFECTS = {"COLUMN MASK": "mask", "ROW FILTER": "filter", "GRANT": "grant", "DENY": "deny"}
_IMPLIED_FOR_APPS = {"MODIFY": "SELECT", "WRITE VOLUME": "READ VOLUME"}
BODY_CONTEXT = ("view.catalogAndNamespace.part.0", "view.catalogAndNamespace.part.1")


def table_kind(table_type: str) -> str:
    kind = _TABLE_KINDS.get(table_type, table_type)
    if kind not in (
        "TABLE",
        "FOREIGN TABLE",
        "STREAMING TABLE",
        "VIEW",
        "METRIC VIEW",
        "MATERIALIZED VIEW",
    ):
        raise Refusal(f"{table_type[:60]} is no known type of table", kind="unsupported")
    return kind


def view_body(target: s.Ref, text: str) -> s.Code | None:
    """Databricks' own views, in `information_schema`, read nothing that is governed."""
    if not text or target.parts[1].lower() == "information_schema":
        return None
    return s.Code("metrics" if target.kind == "METRIC VIEW" else "query", text)


def reference(kind: str, info: Record) -> s.Ref:
    depth = names.depth(kind)
    if depth == 3 and "catalog_name" not in info.fields and "/" in info.text("name"):
        return named(kind, info.text("name").partition("/")[2])  # as in mcp-services/a.b.c
    if kind == "CONNECTION" and str(info.fields.get("full_name")).count(".") == 2:  # in a schema
        return named(kind, info.text("full_name"))
    containers = ("catalog_name", "schema_name")[: max(0, depth - 1)]
    return s.Ref(kind, tuple(map(info.text, (*containers, "name"))) if depth else ())


def read_object(kind: str, inventory: Inventory, info: Record) -> s.Ref:
    """Any securable but a function or a tag: name, owner, comment, storage and isolation."""
    location, source = "", None
    if kind == "TABLE":
        kind = table_kind(info.word("table_type", "MANAGED"))
    elif kind == "CREDENTIAL":
        kind = kind_of(f"{info.word('purpose', 'STORAGE')} CREDENTIAL")
    if kind in ("METASTORE", "CATALOG", "SCHEMA"):
        # The location is its own folder below the root, which several may share.
        location = info.optional("storage_location", "storage_root")
    elif info.optional("table_type", "volume_type").upper().startswith("EXTERNAL"):
        location = info.optional("storage_location")
    elif kind == "EXTERNAL LOCATION":
        location = info.text("url")
        source = s.Ref("STORAGE CREDENTIAL", (info.text("credential_name"),))
    for made_from in ("CONNECTION", "PROVIDER") if kind == "CATALOG" else ():
        if name := info.optional(f"{made_from.lower()}_name"):
            source = s.Ref(made_from, (name,))
    target, owner = reference(kind, info), info.optional("owner", "effective_owner")
    declared = inventory.declare(
        target, info.origin, owner, location=location or None, source=source
    )
    inventory.describe(target, info)
    declared.collation = _default_collation(info) or declared.collation
    if mode := info.optional("isolation_mode"):
        mode = spelled(mode).removeprefix("ISOLATION MODE ")
        if mode not in ("OPEN", "ISOLATED"):
            raise Refusal("isolation_mode is neither OPEN nor ISOLATED", kind="unsupported")
        inventory.add(s.SetIsolation(target, mode == "ISOLATED"), info.origin)
    if kind.endswith(("TABLE", "VIEW")):
        _read_table(inventory, declared, info)
    elif kind == "SHARE":
        _read_share(inventory, target, info)
    elif kind == "METASTORE" and (enabled := info.flag("external_access_enabled")) is not None:
        inventory.add(s.SetExternalAccess(target, enabled), info.origin)
    read_limit(inventory, target, info, "read_only")
    return target


def _properties(info: Record) -> dict[str, object]:
    """Those of a function are one string of JSON."""
    properties = info.fields.get("properties")
    if isinstance(properties, str):
        with suppress(orjson.JSONDecodeError):
            properties = orjson.loads(properties)
    return properties if isinstance(properties, dict) else {}


def _context(info: Record) -> tuple[str, ...]:
    """The catalog and schema that complete the short names of its body, if it says."""
    context = [*map(_properties(info).get, BODY_CONTEXT)]
    return tuple(map(str, context)) if all(isinstance(each, str) for each in context) else ()


def _default_collation(info: Record) -> str:
    """Spark keeps it among the properties."""
    named = _properties(info).get("collation")
    return named.rpartition(".")[2].upper() if isinstance(named, str) else ""


def read_limit(inventory: Inventory, target: s.Ref, info: Record, key: str) -> None:
    """Whether storage is read-only. A connection has the field too, where it says nothing new."""
    is_storage = target.kind in ("EXTERNAL LOCATION", "STORAGE CREDENTIAL", "CREDENTIAL")
    if is_storage and (read_only := info.flag(key)) is not None:
        inventory.add(s.SetReadOnly(target, read_only), info.origin)


def _read_table(inventory: Inventory, table: s.Declare, info: Record) -> None:
    columns = _in_position(info.records("columns") + info.records("column"))
    table.columns = tuple(s.ColumnDefinition(c.text("name"), _type(c)) for c in columns) or None
    table.file_format = table.file_format or file_format(table.target, info, "data_source_format")
    table.has_final_types = any("type_text" in each.fields for each in columns)
    if table.target.kind not in ("TABLE", "FOREIGN TABLE"):
        table.body = view_body(table.target, info.optional("view_definition"))
        table.context = _context(info)
    for column in columns:
        inventory.describe(table.target, column, column.text("name"))
        if (mask := column.record("mask")).fields:
            use = _attached(mask, "using_arguments", "using_column_names")
            inventory.add(s.SetMask(table.target, use, column.text("name")), info.origin)
    if (row_filter := info.record("row_filter")).fields:
        use = _attached(row_filter, "input_arguments", "input_column_names")
        inventory.add(s.SetRowFilter(table.target, use), info.origin)


def file_format(table: s.Ref, info: Record, key: str) -> str:
    """It decides no access, so one that a plan does not know yet is no problem."""
    written = info.fields.get(key)
    return types.file_format(written) if table.kind == "TABLE" and isinstance(written, str) else ""


def _in_position(columns: list[Record]) -> list[Record]:
    if not all(re.fullmatch("[0-9]*", each.optional("position")) for each in columns):
        raise Refusal("position must be a whole number", kind="syntax")
    return sorted(columns, key=lambda column: column.optional("position").zfill(9))


def _type(column: Record) -> str:
    """A type decides no access, so one that a plan does not know yet is no problem."""
    written = column.fields.get("type_text") or column.fields.get("type")
    return written if isinstance(written, str) else ""


def _attached(use: Record, arguments_key: str, columns_key: str) -> s.FunctionUse:
    arguments = [_argument(each) for each in use.records(arguments_key)]
    arguments = arguments or [s.Argument("column", each) for each in use.texts(columns_key)]
    return s.FunctionUse(named("FUNCTION", use.text("function_name")), tuple(arguments))


def _argument(argument: Record) -> s.Argument:
    if name := argument.optional("column", "alias"):
        return s.Argument("column", name)
    introspection = argument.record("function_arg_expression").record("tag_introspection")
    for key in ("tag_value", "column_tag_value"):
        if (tag := introspection.record(key)).fields:
            return s.Argument("tag", tag.text("tag_key"), tag.optional("column_alias"))
    if argument.value("constant") is None:
        raise Refusal("an argument is neither a column nor a constant", kind="unsupported")
    return constant(argument.optional("constant"))


def constant(text: str) -> s.Argument:
    """Always one literal, whatever the text holds."""
    if PLAIN_CONSTANT.fullmatch(text):
        return s.Argument("constant", text.upper())
    value = unquote_string(text) if re.fullmatch(STRING, text, re.DOTALL) else text
    return s.Argument("constant", quote_string(value))


def _read_share(inventory: Inventory, share: s.Ref, info: Record) -> None:
    for each in info.records("objects") + info.records("object"):
        if (kind := each.word("data_object_type")) != "NOTEBOOK FILE":
            content = named(kind_of(kind), each.text("name"))
            is_partial = bool(each.fields.get("partitions") or each.fields.get("partition"))
            alias = alias_of(content, each.fields.get("shared_as"))
            inventory.add(s.AlterShare(share, True, content, alias, is_partial), info.origin)


def alias_of(content: s.Ref, shared_as: object) -> str:
    """Databricks also reports the name under which a table is shared anyway."""
    is_own = str(shared_as).lower() == ".".join(content.parts[1:]).lower()
    return shared_as if isinstance(shared_as, str) and not is_own else ""


def return_type(simple: str, full: str) -> str:
    """For a table function the simple type says so, and the full one lists its columns."""
    if spelled(simple) in ("TABLE", "TABLE TYPE"):
        return types.returned(f"TABLE ({full.partition('(')[2]}")
    return types.returned(full or simple)


def read_function(inventory: Inventory, info: Record) -> s.Ref:
    parameters = tuple(
        s.ColumnDefinition(
            p.text("name"), _type(p), default=p.optional("parameter_default") or None
        )
        for p in _in_position(info.record("input_params").records("parameters"))
    )
    target, text = reference("FUNCTION", info), info.optional("routine_definition")
    language = "function" if info.word("routine_body", "SQL") == "SQL" else "python"
    if language == "function" and re.match(r"(?i)\s*BEGIN\b", text):
        target, language = target._replace(kind="PROCEDURE"), "procedure"
    returns = return_type(info.optional("data_type"), info.optional("full_data_type"))
    results = _in_position(info.record("return_params").records("parameters"))
    if results and returns.startswith("TABLE"):
        returns = types.table_type((each.text("name"), _type(each)) for each in results)
    inventory.declare(
        target,
        info.origin,
        info.optional("owner"),
        columns=parameters,
        body=s.Code(language, text, returns * (language == "function")) if text else None,
        context=_context(info) or None,
        collation=_default_collation(info) or None,
        as_invoker=info.word("security_type", "DEFINER") == "INVOKER",
    )
    inventory.describe(target, info)
    return target


def read_tag_policy(inventory: Inventory, info: Record) -> None:
    key, values = info.text("tag_key"), tuple(each.text("name") for each in info.records("values"))
    tag = s.Ref("GOVERNED TAG", (key,))
    inventory.declare(tag, info.origin, values=values)
    inventory.describe(tag, info)
    inventory.aliases["tag", info.optional("id")] = key


def read_tag(inventory: Inventory, info: Record) -> None:
    kind, name, column = info.word("entity_type").removesuffix("S"), info.text("entity_name"), None
    if kind == "MODEL VERSION":  # no policy reads its tags
        return
    if kind == "COLUMN":
        parts = split_name(name) or ()
        if len(parts) < 4:
            raise Refusal(f"{name[:80]} is not the full name of a column", kind="syntax")
        target, column = s.Ref("TABLE", parts[:3]), ".".join(parts[3:])
    else:
        target = named(kind_of(kind), name)
    tag = info.text("tag_key"), info.optional("tag_value")
    inventory.add(s.SetTags(target, (tag,), column), info.origin)
    inventory.completeness.note_tag(info.origin)


def read_policy(inventory: Inventory, info: Record) -> None:
    policy_type = info.word("policy_type").removeprefix("POLICY TYPE ")
    if policy_type == "SERVICE":
        message = "passed over a service policy: it judges what a call says, and not who may call"
        inventory.report(Notice(info.origin, message))
        return
    if policy_type not in _EFFECTS:
        raise Refusal(f"{policy_type[:60]} is no known type of policy", kind="unsupported")
    options = info.record(policy_type.lower().replace(" ", "_"))
    policy = s.CreatePolicy(
        named(kind_of(info.text("on_securable_type")), info.text("on_securable_fullname")),
        _EFFECTS[policy_type],  # type: ignore[arg-type]
        to=info.texts("to_principals"),
        exempt=info.texts("except_principals"),
        for_kind=kind_of(info.text("for_securable_type")),
        when=_condition(info.optional("when_condition")),
        name=info.text("name"),
        replace=True,
    )
    if not policy.to:
        raise Refusal("to_principals is missing", kind="syntax")
    if policy.effect in ("grant", "deny"):
        policy.privileges = tuple(map(spelled, options.texts("privileges")))
    else:
        arguments = tuple(map(_argument, options.records("using")))
        policy.use = s.FunctionUse(named("FUNCTION", options.text("function_name")), arguments)
        policy.on_column = options.text("on_column") if policy.effect == "mask" else ""
        policy.matches = tuple(
            (_condition(each.optional("condition")), each.optional("alias"))
            for each in info.records("match_columns")
        )
    inventory.add(policy, info.origin)


def _condition(text: str) -> Condition:
    return parse_condition(text) if text.strip() else ALWAYS


def read_binding(inventory: Inventory, target: s.Ref, binding: Record) -> None:
    mode = binding.word("binding_type", "READ WRITE").removeprefix("BINDING TYPE ")
    if mode not in ("READ WRITE", "READ ONLY"):
        raise Refusal("binding_type is neither READ_WRITE nor READ_ONLY", kind="unsupported")
    id_, origin = binding.optional("workspace_name") or binding.text("workspace_id"), binding.origin

    def bind() -> None:
        workspace = inventory.workspace(id_, origin)
        inventory.add(s.Bind(target, workspace, mode == "READ ONLY"), origin)

    inventory.later(origin, bind)


def granted(assignments: list[Record]) -> frozenset[tuple[str, str]]:
    """Each privilege with its grantee, from entries of `principal` and `privileges`."""
    for each in assignments:
        if each.value("privileges") is None:
            raise Refusal("privileges is missing", kind="syntax")
    return frozenset(
        (spelled(privilege), each.text("principal"))
        for each in assignments
        for privilege in each.texts("privileges")
    )


def read_app(inventory: Inventory, app: Record, principal: str) -> None:
    """An app's service principal is granted what its resources name, and the way to each."""
    inventory.declare_principal(s.Member("SERVICE PRINCIPAL", principal), "", app.origin)
    for resource in app.records("resources"):
        if (wanted := resource.record("uc_securable")).fields:
            target = named(
                kind_of(wanted.text("securable_type")), wanted.text("securable_full_name")
            )
            privilege = wanted.word("permission")
            grants = [(target, privilege), (target, _IMPLIED_FOR_APPS.get(privilege, privilege))]
            grants += [
                (s.Ref(kind, target.parts[:depth]), f"USE {kind}")
                for depth, kind in enumerate(("CATALOG", "SCHEMA")[: len(target.parts) - 1], 1)
            ]
            for securable, each in dict.fromkeys(grants):
                inventory.add(s.ListedGrant(securable, each, principal), app.origin)


def listed_grants(target: s.Ref, reply: Record) -> list[s.ListedGrant]:
    """From a reply for permissions, or for effective ones, which say where each was granted."""
    found = []
    for assignment in (each for key in ASSIGNMENTS for each in reply.records(key)):
        for each in assignment.items("privileges"):
            entry = Record(each if isinstance(each, dict) else {"privilege": each}, reply.origin)
            granted_on = target
            if ancestor := entry.optional("inherited_from_type"):
                granted_on = named(kind_of(ancestor), entry.optional("inherited_from_name"))
            elif entry.optional("inherited_from_name"):
                raise Refusal("inherited_from_type is missing", kind="syntax")
            grantee = assignment.text("principal")
            found.append(s.ListedGrant(granted_on, entry.word("privilege"), grantee))
    return found
