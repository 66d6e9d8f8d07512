import asyncio
import json
import uuid
from pathlib import Path

import pytest
from databricks.sdk import errors
from databricks.sdk.service import catalog as uc
from hypothesis import given, settings
from hypothesis import strategies as st
from server.serving import (
    ANA,
    BO,
    BOSS,
    ESTATE,
    UC,
    Server,
    command,
    on_files,
    on_metastore,
    without_cloud,
)

import policycore
from policycore.metastore import names
from policycore.metastore.model import kinds_by_action

pytestmark = pytest.mark.xdist_group("catalog")
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def writable(tmp_path_factory):
    """Each test makes its own objects."""
    with on_metastore(tmp_path_factory.mktemp("writable")) as started:
        yield started


def schema_of_its_own(sdk):
    name = f"c_{uuid.uuid4().hex[:8]}"
    sdk.catalogs.create(name)
    return sdk.schemas.create("s", name)


def test_lists_hold_what_the_caller_may_see_on_pages_of_any_size(server):
    ana = server.sdk(ANA)
    for size in (None, 0, 1, 2):
        assert [each.name for each in ana.catalogs.list(max_results=size)] == ["prod"]
        tables = ana.tables.list("prod", "SALES", max_results=size)
        assert [each.name for each in tables] == ["contacts", "customers", "notes", "orders"]
    assert [each.name for each in server.sdk(ANA, workspace="bi").catalogs.list()] == [
        "bound",
        "prod",
    ]
    assert [each.full_name for each in ana.volumes.list("prod", "sales")] == ["prod.sales.files"]
    assert not [*ana.functions.list("prod", "sales"), *ana.external_locations.list()]
    last = server.catalog(ANA).get(
        "/tables", params={"catalog_name": "prod", "schema_name": "sales", "max_results": 4}
    )
    assert "next_page_token" not in last.json()  # a hidden table follows
    for size in (-1, 10_001, "many"):
        assert (
            server.catalog(ANA).get("/catalogs", params={"max_results": size}).json()["error_code"]
            == "INVALID_PARAMETER_VALUE"
        )


def test_a_table_is_described_under_both_versions(server):
    table = server.sdk(ANA).tables.get("Prod.Sales.Orders")
    assert (table.table_type, table.data_source_format) == (
        uc.TableType.EXTERNAL,
        uc.DataSourceFormat.DELTA,
    )
    assert (table.storage_location, table.columns[0].comment) == (
        "s3://lake/sales/orders",
        "the key",
    )
    assert [each.type_name for each in table.columns] == [
        uc.ColumnTypeName.LONG,
        uc.ColumnTypeName.STRING,
    ]
    older = server.client(ANA).get("/api/2.0/unity-catalog/tables/prod.sales.orders").json()
    assert uuid.UUID(older["table_id"]) == uuid.UUID(table.table_id)


def test_one_who_only_browses_sees_no_definition_and_no_mask(tmp_path):
    with on_files(tmp_path, f"{ESTATE} GRANT BROWSE ON CATALOG prod TO hr;") as server:
        where = {"catalog_name": "prod", "schema_name": "sales"}
        shown = {
            who: "".join(
                server.catalog(who).get(p, params=where).text for p in ("/tables", "/functions")
            )
            for who in (BO, BOSS)
        }
    for secret in ("SELECT id, email", "function_name", "***"):
        assert secret in shown[BOSS] and secret not in shown[BO]
    assert "customers" in shown[BO]


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        *(
            (method, path, {})
            for method in ("GET", "PATCH", "DELETE")
            for path in ("/catalogs/NAME", "/schemas/NAME.s", "/tables/NAME.s.t")
        ),
        *(
            ("GET", f"/{api}/catalog/NAME", None)
            for api in ("permissions", "effective-permissions", "bindings", "policies")
        ),
        ("GET", "/schemas?catalog_name=NAME", None),
        ("GET", "/tables?catalog_name=NAME&schema_name=s", None),
        ("GET", "/tables/NAME.s.t/exists", None),
        ("GET", "/entity-tag-assignments/tables/NAME.s.t/tags", None),
        (
            "PATCH",
            "/permissions/table/NAME.s.t",
            {"changes": [{"principal": ANA, "add": ["SELECT"]}]},
        ),
        ("PATCH", "/bindings/catalog/NAME", {"add": [{"workspace_id": "bi"}]}),
        ("POST", "/schemas", {"name": "s", "catalog_name": "NAME"}),
        (
            "POST",
            "/volumes",
            {"name": "v", "catalog_name": "NAME", "schema_name": "s", "volume_type": "MANAGED"},
        ),
    ],
)
def test_a_hidden_object_reads_as_a_missing_one(writable, method, path, body):
    def reply(name):
        filled = body and {key: name if value == "NAME" else value for key, value in body.items()}
        got = writable.catalog(ANA).request(method, path.replace("NAME", name), json=filled)
        return got.status_code, got.text.replace(name, "NAME")

    assert reply("secret") == reply("absent")
    assert reply("secret")[0] == 404 or path.endswith("/exists")


def test_the_sdk_creates_changes_and_deletes_every_kind(writable):
    boss = writable.sdk(BOSS)
    schema = schema_of_its_own(boss)
    catalog, at = schema.catalog_name, {"catalog_name": schema.catalog_name, "schema_name": "s"}
    boss.external_locations.create("pond", "s3://pond/a", "role", comment="water", read_only=False)
    assert (
        boss.external_locations.update("pond", url="s3://pond/b", new_name="pool").comment
        == "water"
    )
    column = uc.ColumnInfo(
        name="n", type_text="array<decimal(10,2)>", type_name=uc.ColumnTypeName.ARRAY, position=0
    )
    kind, form = uc.TableType.EXTERNAL, uc.DataSourceFormat.PARQUET
    table = boss.tables.create(
        "t",
        **at,
        table_type=kind,
        data_source_format=form,
        storage_location="s3://pond/b/t",
        columns=[column],
    )
    assert boss.tables.get(table.full_name) == table
    assert (
        table.data_source_format == form
        and '"elementType":"decimal(10,2)"' in table.columns[0].type_json
    )
    volume = boss.volumes.create(**at, name="v", volume_type=uc.VolumeType.MANAGED)
    assert (
        boss.volumes.update(volume.full_name, new_name="w", comment="files").volume_id
        == volume.volume_id
    )
    parameter = uc.FunctionParameterInfo(
        name="x",
        type_text="int",
        type_name=uc.ColumnTypeName.INT,
        position=0,
        parameter_default="1",
    )
    function = boss.functions.create(
        uc.CreateFunction.from_dict(
            at
            | {"name": "f", "full_data_type": "bigint", "data_type": "LONG", "routine_body": "SQL"}
            | {
                "routine_definition": "(SELECT count(*) + x FROM t) -- beside it",
                "input_params": {"parameters": [parameter.as_dict()]},
            }
        )
    )
    assert (function.input_params.parameters[0].parameter_default, function.owner) == ("1", BOSS)
    assert boss.functions.update(function.full_name, owner="analysts").owner == "analysts"
    with pytest.raises(errors.AlreadyExists):
        boss.schemas.create("S", catalog)
    with pytest.raises(errors.InvalidParameterValue, match="not empty"):
        boss.schemas.delete(schema.full_name)
    boss.functions.delete(function.full_name)
    boss.volumes.delete(f"{catalog}.s.w")
    boss.tables.delete(table.full_name)
    boss.external_locations.delete("pool")
    assert not boss.tables.exists(table.full_name).table_exists
    boss.catalogs.delete(catalog, force=True)
    with pytest.raises(errors.NotFound):
        boss.catalogs.get(catalog)


def test_a_write_takes_the_callers_own_authority(server, writable):
    grant = [uc.PermissionsChange(principal=ANA, add=[uc.Privilege.MODIFY])]
    ana = writable.sdk(ANA)
    for write in (
        lambda: ana.catalogs.create("mine"),
        lambda: ana.schemas.create("sales", "prod"),
        lambda: ana.tables.delete("prod.sales.orders"),
        lambda: ana.tables.update("prod.sales.orders", owner=ANA),
        lambda: ana.schemas.update("prod.sales", new_name="mine"),
        lambda: ana.grants.update("table", "prod.sales.orders", changes=grant),
        lambda: ana.workspace_bindings.update("prod", assign_workspaces=["bi"]),
    ):
        with pytest.raises(errors.PermissionDenied):
            write()
    with pytest.raises(errors.PermissionDenied, match="read-only"):
        server.sdk(BOSS).catalogs.create("mine")


def test_permissions_change_together_or_not_at_all(writable):
    boss = writable.sdk(BOSS)
    schema = schema_of_its_own(boss)
    use, select = uc.Privilege.USE_SCHEMA, uc.Privilege.SELECT

    def held(reply):
        return {each.principal: each.privileges for each in reply.privilege_assignments or ()}

    boss.grants.update(
        "catalog", schema.catalog_name, changes=[uc.PermissionsChange([select], "analysts")]
    )
    changes = [
        uc.PermissionsChange(principal=who, add=[use]) for who in (BO, "ANA@acme.com", "nobody")
    ]
    with pytest.raises(errors.InvalidParameterValue, match="nobody does not exist"):
        boss.grants.update("schema", schema.full_name, changes=changes)
    assert held(boss.grants.get("schema", schema.full_name)) == {}
    assert held(boss.grants.update("schema", schema.full_name, changes=changes[:2])) == {
        ANA: [use],
        BO: [use],
    }
    effective = held(boss.grants.get_effective("schema", schema.full_name, principal=ANA))
    assert {who: (p.privilege, p.inherited_from_name) for who, (p,) in effective.items()} == {
        ANA: (use, None),
        "analysts": (select, schema.catalog_name),
    }
    revoke = [uc.PermissionsChange(principal=BO, remove=[use])]
    assert held(boss.grants.update("schema", schema.full_name, changes=revoke)) == {ANA: [use]}
    assert set(held(writable.sdk(ANA).grants.get("catalog", "prod"))) == {"analysts"}
    smuggled = {
        "changes": [{"principal": ANA, "add": ["SELECT ON CATALOG prod TO hr; GRANT SELECT"]}]
    }
    assert (
        writable.catalog(BOSS).patch("/permissions/catalog/prod", json=smuggled).status_code == 400
    )


def test_bindings_decide_which_workspaces_see_a_catalog(writable):
    boss = writable.sdk(BOSS)
    catalog = schema_of_its_own(boss).catalog_name
    by_name = boss.workspace_bindings.update(catalog, assign_workspaces=["bi"])
    binding = uc.WorkspaceBinding(
        by_name.workspaces[0], uc.WorkspaceBindingBindingType.BINDING_TYPE_READ_ONLY
    )
    assert boss.workspace_bindings.update_bindings("catalog", catalog, add=[binding]).bindings == [
        binding
    ]
    assert list(boss.workspace_bindings.get_bindings("catalog", catalog)) == [binding]
    with pytest.raises(errors.PermissionDenied, match="not accessible in current workspace"):
        list(boss.schemas.list(catalog))
    assert [each.name for each in writable.sdk(BOSS, workspace="bi").schemas.list(catalog)] == ["s"]
    for is_gateway, status in ((True, 200), (False, 403)):
        reply = writable.catalog(BOSS, gateway=is_gateway).get(
            f"/schemas?catalog_name={catalog}", headers={"X-Databricks-Workspace-Id": "bi"}
        )
        assert reply.status_code == status
    assert not boss.workspace_bindings.update(
        catalog, unassign_workspaces=by_name.workspaces
    ).workspaces


def test_ids_survive_renames_and_restarts_and_are_never_given_twice(tmp_path):
    def ids(sdk, catalog, schema, table):
        full_name = f"{catalog}.{schema}"
        return sdk.schemas.get(full_name).schema_id, sdk.tables.get(f"{full_name}.{table}").table_id

    with on_metastore(tmp_path) as server, policycore.connect(tmp_path / "metastore.db") as engine:
        boss = server.sdk(BOSS)
        first = ids(boss, "prod", "sales", "notes")
        engine.execute(
            "ALTER TABLE prod.sales.notes RENAME TO memos; CREATE TABLE prod.sales.notes (id INT)"
        )
        boss.schemas.update("prod.sales", new_name="shop")
        boss.catalogs.update("prod", new_name="live")
        second = ids(boss, "live", "shop", "notes")[1]
        engine.execute("DROP TABLE live.shop.notes; CREATE TABLE live.shop.notes (id INT)")
        assert len({first[1], second, ids(boss, "live", "shop", "notes")[1]}) == 3
        assert (
            engine.check(ANA, "SELECT", "live.shop.customers").masks["email"].function
            == "live.shop.hide"
        )
    with Server(tmp_path, "--metastore", tmp_path / "metastore.db") as server:
        assert ids(server.sdk(BOSS), "live", "shop", "memos") == first
        for table_id, says in ((first[1], "managed table"), (second, "does not exist")):
            asked = {"table_id": table_id, "operation": "READ"}
            assert says in server.catalog(ANA).post("/temporary-table-credentials", json=asked).text


PIECES = st.sampled_from(
    [
        *"`'\"\\;:{}$()<>,-é\n a",
        "${p0}",
        ":p0",
        "--",
        "/*",
        "$$",
        "<var.x>",
        "{{p0}}",
        "'; DROP CATALOG prod; --",
    ]
)
TEXTS = st.lists(PIECES, min_size=1, max_size=4).map("".join)


@pytest.fixture(scope="module")
def scratch(writable):
    return schema_of_its_own(writable.sdk(BOSS)).catalog_name, writable.catalog(BOSS)


@settings(max_examples=150)
@given(name=TEXTS, column=TEXTS, comment=TEXTS)
def test_a_callers_text_stays_text(scratch, name, column, comment):
    catalog, client = scratch
    name = f"t{name.replace(' ', '').replace('/', '').replace(chr(10), '')}"
    columns = [{"name": column, "type_text": "int", "comment": comment}]
    body = {
        "catalog_name": catalog,
        "schema_name": "s",
        "name": name,
        "table_type": "MANAGED",
        "comment": comment,
    }
    reply = client.post("/tables", json=body | {"columns": columns})
    assert reply.status_code in (200, 400, 409), reply.text
    if reply.is_success:
        made = reply.json()
        assert (made["name"], made["comment"]) == (name.lower(), comment)
        assert [(each["name"], each["comment"]) for each in made["columns"]] == [(column, comment)]


@pytest.mark.parametrize(
    "fields",
    [
        {"columns": [{"name": "a", "type_text": "int, b int"}]},
        {"columns": [{"name": "a", "type_text": "string MASK prod.sales.hide"}]},
        {"columns": [{"name": "a", "type_text": "int); DROP CATALOG prod CASCADE; --"}]},
        {
            "columns": [
                {"name": "a", "type_text": "int", "mask": {"function_name": "prod.sales.hide"}}
            ]
        },
        {"row_filter": {"function_name": "prod.sales.hide"}},
        {"properties": {"kept": "no"}},
        {"table_type": "VIEW", "view_definition": "SELECT 1; DROP CATALOG prod CASCADE"},
        *(
            {"table_type": "VIEW", "view_definition": f"SELECT 1 AS n {rest}"}
            for rest in (
                "/*",
                "\n-- COMMAND ----------\nDROP CATALOG prod CASCADE",
                "\r-- COMMAND ----------\rDROP CATALOG prod CASCADE",
                "\n-- MAGIC %md",
                "-- \r; DROP CATALOG prod CASCADE",
            )
        ),
        {"comment": "half of \ud83d"},
        {"table_type": "EXTERNAL", "storage_location": "s3://key:secret@lake/new"},
        {"table_type": "EXTERNAL"},
        *(
            {"table_type": "EXTERNAL", "storage_location": f"s3://lake/new/{end}"}
            for end in ("*", "a?", "%2A", "a%20b", "../sales")
        ),
        {"name": "a.b"},
    ],
    ids=str,
)
def test_what_would_be_more_or_less_than_was_asked_is_refused(scratch, fields):
    catalog, client = scratch
    body = {"catalog_name": catalog, "schema_name": "s", "name": "refused", "table_type": "MANAGED"}
    assert client.post("/tables", content=json.dumps(body | fields)).status_code == 400
    assert client.get(f"/tables/{catalog}.s.refused").status_code == 404


def test_the_open_source_client_works(writable):
    from unitycatalog import client as oss

    async def use():
        headers = {"header_name": "Authorization", "header_value": f"Bearer {writable.token(BOSS)}"}
        async with oss.ApiClient(oss.Configuration(host=writable.url + UC), **headers) as api:
            await oss.CatalogsApi(api).create_catalog(oss.CreateCatalog(name="oss", comment="open"))
            await oss.SchemasApi(api).create_schema(oss.CreateSchema(name="s", catalog_name="oss"))
            change = oss.PermissionsChange(principal=ANA, add=[oss.Privilege.USE_SCHEMA], remove=[])
            granted = await oss.GrantsApi(api).update(
                oss.SecurableType.SCHEMA, "oss.s", oss.UpdatePermissions(changes=[change])
            )
            tables = await oss.TablesApi(api).list_tables("prod", "sales")
            functions = await oss.FunctionsApi(api).list_functions("prod", "sales")
            volumes = await oss.VolumesApi(api).list_volumes("prod", "sales")
            return (
                granted.privilege_assignments[0].privileges,
                len(tables.tables),
                functions.functions[0].name,
                volumes.volumes[0].name,
            )

    assert asyncio.run(use()) == ([oss.Privilege.USE_SCHEMA], 5, "hide", "files")


EVERY_KIND = f"""{ESTATE}
CREATE SERVICE PRINCIPAL `4f1c7a52-90d3-4b6e-8a11-2c5e7d9b0f34` DISPLAY_NAME 'loader';
ALTER GROUP hr ADD GROUP analysts SERVICE PRINCIPAL `4f1c7a52-90d3-4b6e-8a11-2c5e7d9b0f34`;
ALTER ACCOUNT ADD ADMIN hr; ALTER USER `cy@acme.com` SET INACTIVE; GRANT USE CATALOG ON CATALOG secret TO undeclared;
CREATE GOVERNED TAG pii VALUES ('email', 'none'); ALTER SCHEMA prod.sales SET TAGS ('pii' = 'none');
ALTER TABLE prod.sales.orders ALTER COLUMN country SET TAGS ('pii' = 'email');
USE prod.sales; CREATE FUNCTION secret.s.keep(c STRING, n INT DEFAULT 1) RETURN c IN (SELECT country FROM orders_private);
CREATE VIEW secret.s.v AS SELECT id FROM orders; ALTER VIEW secret.s.v OWNER TO `{BOSS}`;
ALTER FUNCTION secret.s.keep OWNER TO `{BOSS}`; GRANT ALL PRIVILEGES ON CATALOG secret TO hr;
CREATE POLICY mails ON CATALOG prod COLUMN MASK prod.sales.hide TO analysts EXCEPT `{BOSS}` FOR TABLES
  MATCH COLUMNS has_tag_value('pii', 'email') AS m ON COLUMN m;
CREATE TABLE prod.sales.unlisted; ALTER TABLE prod.sales.unlisted ALTER COLUMN pay SET MASK prod.sales.hide;
ALTER TABLE prod.sales.orders_private SET ROW FILTER secret.s.keep ON (country, 2);
CREATE MODEL secret.s.model; CREATE SECRET secret.s.key; CREATE MCP SERVICE secret.s.tools; CREATE CLEAN ROOM room;
CREATE CONNECTION pg; CREATE FOREIGN CATALOG far USING CONNECTION pg; ALTER EXTERNAL LOCATION lake SET READ ONLY;
CREATE RECIPIENT globex; CREATE SHARE sales; ALTER SHARE sales OWNER TO `{BOSS}`;
ALTER SHARE sales ADD TABLE prod.sales.notes AS shop.memos; GRANT SELECT ON SHARE sales TO RECIPIENT globex;
"""


def test_an_import_from_the_server_gives_the_same_decisions(tmp_path):
    def imported(server, workspace):
        profile = f"[ours]\nhost = {server.url}\ntoken = {server.token(BOSS, workspace)}\n"
        (tmp_path / "profiles").write_text(profile)
        env = without_cloud() | {"DATABRICKS_CONFIG_FILE": str(tmp_path / "profiles")}
        return command("import", "--profile", "ours", env=env)

    with on_files(tmp_path, EVERY_KIND) as server:
        whole, partial = imported(server, "bi"), imported(server, "dev")
    assert partial.returncode == 2 and "not accessible in current workspace" in partial.stderr
    assert whole.returncode == 0, whole.stderr
    before, after = policycore.loads(EVERY_KIND), policycore.loads(whole.stdout)
    with before.estate() as estate:
        people = [*estate.facts.principal_names(), policycore.Recipient("globex")]
        kinds = {each: estate.kind_of(each) for each in estate.facts.securable_names()}

    def decisions(engine):
        asked = [
            (p, a, s)
            for p in people
            for a, taking in kinds_by_action().items()
            for s in kinds
            if kinds[s] in taking
        ]
        decided = zip(asked, engine.check_many(asked, workspace="bi"), strict=True)
        return {
            (p, a, names.plain(s), d.masks.functions(), len(d.row_filters))
            for (p, a, s), d in decided
            if d.allowed
        }

    assert decisions(after) == decisions(before)
    assert "AS shop.memos" in whole.stdout


def test_names_that_are_unknown_offline_can_be_listed(tmp_path):
    sql = f"CREATE TABLE ${{env}}.s.t (id INT); ALTER METASTORE OWNER TO `{BOSS}`;"
    with on_files(tmp_path, sql) as server:
        boss = server.catalog(BOSS)
        assert boss.get("/connections", params={"parent": "schemas/<var.env>.s"}).json() == {
            "connections": []
        }
        assert boss.get("/tables/<var.env>.s.t").json()["catalog_name"] == "<var.env>"


def test_a_create_that_fails_says_nothing_of_a_hidden_namesake(writable):
    def reply(name, definition):
        body = {"catalog_name": "prod", "schema_name": "sales", "name": name, "table_type": "VIEW"}
        got = writable.catalog(ANA).post("/tables", json=body | {"view_definition": definition})
        return got.status_code, got.text

    for definition in ("SELECT ${x}", "SELECT 1"):
        assert reply("orders_private", definition) == reply("absent", definition)


def test_a_type_of_any_depth_leaves_its_schema_readable(scratch):
    catalog, client = scratch
    where = {"catalog_name": catalog, "schema_name": "s"}
    column = {"name": "c", "type_text": f"{'array<' * 300}int{'>' * 300}"}
    made = client.post(
        "/tables", json=where | {"name": "deep", "table_type": "MANAGED", "columns": [column]}
    )
    assert made.json()["columns"][0]["type_text"] == column["type_text"]
    assert client.get("/tables", params=where).is_success


def test_a_view_has_the_types_of_its_query(server):
    columns = server.sdk(BOSS).tables.get("prod.sales.contacts").columns
    assert [each.type_name for each in columns] == [
        uc.ColumnTypeName.LONG,
        uc.ColumnTypeName.STRING,
    ]


def test_a_marker_in_a_definition_is_none_of_the_servers_parameters(scratch):
    catalog, client = scratch
    body = {"catalog_name": catalog, "schema_name": "s", "name": "marked", "table_type": "VIEW"}
    reply = client.post("/tables", json=body | {"view_definition": "SELECT :p0 AS x"})
    assert reply.json()["view_definition"] == "SELECT :p0 AS x"
