"""POST: each kind's CREATE statement."""

import re
from collections.abc import Sequence

from fastapi import APIRouter

from policycore.language import types
from policycore.language.quoting import STRING
from policycore.language.statements import Code
from policycore.metastore import names
from policycore.server.calls import Call, Calling
from policycore.server.catalog import bodies, finding
from policycore.server.catalog.changing import described_after_write, location
from policycore.server.catalog.infos import Info
from policycore.server.catalog.scripts import Script, checked_body, checked_type
from policycore.server.refusals import Refused
from policycore.sources import rest

router = APIRouter()


class _Creation(Script):
    def __init__(self, kind: str, body: bodies.Named) -> None:
        super().__init__()
        keys = ("catalog_name", "schema_name")[: names.depth(kind) - 1]
        parts = [*(getattr(body, key) for key in keys), body.name]
        if any("." in part for part in parts):
            raise Refused(400, "a part of a name cannot hold a period")
        self.kind, self.securable = kind, finding.stored_name(kind, ".".join(parts))
        self.container = names.parent_of(self.securable)
        self.named = self.name_of(self.securable)
        self.comment = f"COMMENT {self.text(body.comment)}" if body.comment else ""

    def stored_at(self, keywords: str, url: str | None) -> str:
        return f"{keywords} {self.text(location(url))}" if url else ""

    def use_own_schema(self) -> None:
        """A body's short names mean what lies beside it."""
        self.add("USE SCHEMA", self.name_of(self.container or ""))

    def definitions(self, listed: Sequence[bodies.Column], has_types: bool = True) -> str:
        def definition(column: bodies.Column) -> str:
            words = [self.name(column.name), checked_type(column.type_text) if has_types else ""]
            if default := getattr(column, "parameter_default", None):
                words += ["DEFAULT", _constant(default)]
            if column.comment:
                words += ["COMMENT", self.text(column.comment)]
            return " ".join(words)

        in_position = sorted(listed, key=lambda column: column.position or 0)
        return f"({', '.join(map(definition, in_position))})"

    def create(self, call: Call) -> Info:
        if self.container:
            with call.viewing("describe", name=self.container) as view:
                finding.find(view, names.split(self.container)[0], self.container)
        self.run(call)
        return described_after_write(call, self.kind, self.securable)


@router.post("/catalogs")
def create_catalog(body: bodies.NewCatalog, call: Calling) -> Info:
    return _create_container("CATALOG", body, call)


@router.post("/schemas")
def create_schema(body: bodies.NewSchema, call: Calling) -> Info:
    return _create_container("SCHEMA", body, call)


def _create_container(kind: str, body: bodies.NewCatalog, call: Call) -> Info:
    new = _Creation(kind, body)
    storage = new.stored_at("MANAGED LOCATION", body.storage_root)
    new.add("CREATE", kind, new.named, storage, new.comment)
    return new.create(call)


@router.post("/tables")
def create_table(body: bodies.NewTable, call: Calling) -> Info:
    new, is_view = _Creation("TABLE", body), body.table_type == "VIEW"
    _check_type(body.table_type, body.storage_location)
    if is_view != bool(body.view_definition):
        raise Refused(400, "a VIEW takes a view_definition, and nothing else does")
    columns = new.definitions(body.columns, has_types=not is_view) if body.columns else ""
    if body.view_definition:
        new.use_own_schema()
        query = checked_body(Code("query", body.view_definition))
        new.add("CREATE VIEW", new.named, columns, new.comment, query)
    else:
        using = f"USING {body.data_source_format or 'DELTA'}"
        storage = new.stored_at("LOCATION", body.storage_location)
        new.add("CREATE TABLE", new.named, columns, using, storage, new.comment)
    return new.create(call)


@router.post("/volumes")
def create_volume(body: bodies.NewVolume, call: Calling) -> Info:
    new = _Creation("VOLUME", body)
    _check_type(body.volume_type, body.storage_location)
    storage = new.stored_at("LOCATION", body.storage_location)
    new.add("CREATE VOLUME", new.named, storage, new.comment)
    return new.create(call)


@router.post("/functions")
def create_function(given: bodies.NewFunction, call: Calling) -> Info:
    body = given.function_info
    new = _Creation("FUNCTION", body)
    parameters = new.definitions((body.input_params and body.input_params.parameters) or [])
    if results := body.return_params and body.return_params.parameters:
        returns = types.table_type((each.name, checked_type(each.type_text)) for each in results)
    else:
        returns = checked_type(body.full_data_type)
    language = "function" if body.routine_body == "SQL" else "python"
    definition = checked_body(Code(language, body.routine_definition, returns))
    new.use_own_schema()
    new.add("CREATE FUNCTION", new.named, parameters, new.comment, definition)
    return new.create(call)


@router.post("/external-locations")
def create_location(body: bodies.NewLocation, call: Calling) -> Info:
    new = _Creation("EXTERNAL LOCATION", body)
    credential = f"WITH (STORAGE CREDENTIAL {new.name(body.credential_name)})"
    new.add("CREATE", new.kind, new.named, new.stored_at("URL", body.url), credential, new.comment)
    if body.read_only:
        new.add("ALTER", new.kind, new.named, "SET READ ONLY")
    return new.create(call)


def _check_type(stated: str, storage_location: str | None) -> None:
    if (stated == "EXTERNAL") != bool(storage_location):
        raise Refused(400, "what is EXTERNAL takes a storage_location, and nothing else does")


def _constant(written: str) -> str:
    if not (rest.PLAIN_CONSTANT.fullmatch(written) or re.fullmatch(STRING, written, re.DOTALL)):
        raise Refused(400, "a parameter_default must be a number, a quoted string or NULL")
    return rest.constant(written).value
