"""Credentials and Delta Sharing, against a real MinIO."""

import json
from datetime import UTC, date, datetime

import boto3
import deltalake
import httpx
import polars as pl
import pytest
from botocore.exceptions import ClientError
from databricks.sdk import errors
from databricks.sdk.service import catalog as uc
from hypothesis import given
from hypothesis import strategies as st
from server.serving import ANA, BO, BOSS, ESTATE, command, on_metastore

import policycore
from policycore.server.refusals import Refused
from policycore.server.s3 import Folder, session_policy

pytestmark = pytest.mark.xdist_group("vending")
ROWS = pl.DataFrame({"id": [1, 2, 3], "country": ["de", "a b/c%é", None]})
MOMENTS = pl.DataFrame(
    {
        "n": [1],
        "day": [date(2027, 1, 5)],
        "is_on": [True],
        "at": [datetime(2027, 1, 5, 1, 2, 3, tzinfo=UTC)],
    }
)
SHARED = "orders", "customers", "notes", "contacts", "moments", "vectors", "clone", "empty"
LAKE = f"""{ESTATE}
GRANT ALL PRIVILEGES, EXTERNAL USE SCHEMA ON CATALOG prod TO `{BOSS}`;
GRANT EXTERNAL USE LOCATION ON EXTERNAL LOCATION lake TO `{BOSS}`;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG prod TO hr;
CREATE TABLE prod.sales.azure LOCATION 'abfss://c@a.dfs.core.windows.net/t';
CREATE TABLE prod.sales.pattern LOCATION 's3://lake/logs/2027-*';
CREATE TABLE prod.sales.variable LOCATION 's3://lake/odd/$x';
CREATE VOLUME prod.sales.accents LOCATION 's3://lake/odd/é 日"本';
{"".join(f"CREATE TABLE prod.sales.{t} LOCATION 's3://lake/sales/{t}';" for t in SHARED[4:])}
CREATE RECIPIENT globex; CREATE RECIPIENT other; CREATE SHARE shop; CREATE SHARE hidden;
ALTER SHARE shop OWNER TO `{BOSS}`; GRANT SELECT ON SHARE shop TO RECIPIENT globex;
{"".join(f"ALTER SHARE shop ADD TABLE prod.sales.{each};" for each in SHARED)}
ALTER SHARE shop ADD TABLE prod.sales.orders_private PARTITION (country = 'de') AS eu.orders;
ALTER SHARE shop ADD TABLE prod.sales.azure AS far;
"""


def s3_client(minio, keys=None):
    own = minio["AWS_ACCESS_KEY_ID"], minio["AWS_SECRET_ACCESS_KEY"], None
    given_keys = (keys.access_key_id, keys.secret_access_key, keys.session_token) if keys else own
    return boto3.Session(*given_keys, "us-east-1").client(
        "s3", endpoint_url=minio["AWS_ENDPOINT_URL"]
    )


@pytest.fixture(scope="module")
def lake(minio, tmp_path_factory):
    s3 = s3_client(minio)
    s3.create_bucket(Bucket="lake")
    options = minio | {"AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}

    def write(name, rows, **more):
        deltalake.write_deltalake(f"s3://lake/sales/{name}", rows, storage_options=options, **more)

    write("orders", ROWS, partition_by=["country"])
    write("moments", MOMENTS, partition_by=["day", "is_on", "at"])
    write("vectors", ROWS, configuration={"delta.enableDeletionVectors": "true"})
    for name in ("orders_private", "customers", "clone"):
        write(name, ROWS)
    add = {
        "path": "../orders_private/x.parquet",
        "size": 1,
        "partitionValues": {},
        "modificationTime": 1,
        "dataChange": True,
    }
    s3.put_object(
        Bucket="lake", Key=f"sales/clone/_delta_log/{1:020}.json", Body=json.dumps({"add": add})
    )
    for key in ("files/a", "files_private/a", "free/a", "freer/a", 'odd/é 日"本/a'):
        s3.put_object(Bucket="lake", Key=key, Body=b"content")
    with on_metastore(tmp_path_factory.mktemp("lake"), LAKE, env=minio) as started:
        yield started
    said = (
        started.log.read_text()
        + started.audit.read_text()
        + (started.log.parent / "metastore.db").read_text("latin-1")
    )
    assert minio["AWS_SECRET_ACCESS_KEY"] not in said and "session_token" not in said


def for_table(sdk, name, operation="READ"):
    table_id, vend = sdk.tables.get(f"prod.sales.{name}").table_id, sdk.temporary_table_credentials
    return vend.generate_temporary_table_credentials(
        table_id=table_id, operation=uc.TableOperation(operation)
    )


def for_path(sdk, url, operation="PATH_READ"):
    return sdk.temporary_path_credentials.generate_temporary_path_credentials(
        url, uc.PathOperation(operation)
    )


def can(s3, operation, **arguments):
    try:
        getattr(s3, operation)(Bucket="lake", **arguments)
    except ClientError as error:
        assert error.response["Error"]["Code"] == "AccessDenied"
        return False
    return True


@pytest.fixture
def only_minio(minio, monkeypatch):
    """Given no credential, these clients look for their own, and ignore AWS_EC2_METADATA_DISABLED."""
    for name in ("AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT"):
        monkeypatch.setenv(name, minio["AWS_ENDPOINT_URL"])
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "opens-nothing")
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")


def test_polars_reads_a_table_with_vended_credentials(lake, minio, only_minio):
    catalog = pl.Catalog(lake.url, bearer_token=lake.token(ANA), require_https=False)
    options = {
        "aws_endpoint_url": minio["AWS_ENDPOINT_URL"],
        "aws_allow_http": "true",
        "aws_region": "us-east-1",
    }
    assert [each.name for each in catalog.list_tables("prod", "sales")] == [
        "contacts",
        "customers",
        "notes",
        "orders",
    ]
    assert (
        catalog.scan_table("prod", "sales", "orders", storage_options=options)
        .collect()
        .sort("id")
        .equals(ROWS)
    )


def test_deltalake_reads_a_table_by_its_name(lake, only_minio):
    options = {
        "unity_workspace_url": lake.url,
        "unity_access_token": lake.token(ANA),
        "unity_allow_http_url": "true",
    }
    assert (
        len(deltalake.DeltaTable("uc://prod.sales.orders", storage_options=options).file_uris())
        == 3
    )


def test_a_credential_opens_one_table_for_one_operation(lake, minio):
    vended = for_table(lake.sdk(ANA), "orders")
    assert vended.url == "s3://lake/sales/orders"
    assert 0 < vended.expiration_time / 1000 - datetime.now().timestamp() <= 901
    reader, log = s3_client(minio, vended.aws_temp_credentials), f"_delta_log/{0:020}.json"
    assert can(reader, "get_object", Key=f"sales/orders/{log}") and can(
        reader, "list_objects_v2", Prefix="sales/orders/"
    )
    assert not can(reader, "get_object", Key=f"sales/orders_private/{log}")
    assert not any(
        can(reader, "list_objects_v2", Prefix=each) for each in ("", "sales/", "sales/orders")
    )
    assert not can(reader, "put_object", Key="sales/orders/x") and not can(
        reader, "delete_object", Key=f"sales/orders/{log}"
    )
    writer = s3_client(
        minio, for_table(lake.sdk(BOSS), "orders", "READ_WRITE").aws_temp_credentials
    )
    assert can(writer, "put_object", Key="sales/orders/x") and can(
        writer, "delete_object", Key="sales/orders/x"
    )
    assert not can(writer, "put_object", Key="sales/orders_private/x")


def test_volumes_and_paths_get_their_own_folder(lake, minio):
    def for_volume(who, name, operation):
        client = lake.catalog(who)
        asked = {
            "volume_id": client.get(f"/volumes/prod.sales.{name}").json()["volume_id"],
            "operation": operation,
        }
        keys = (
            client.post("/temporary-volume-credentials", json=asked)
            .json()
            .get("aws_temp_credentials")
        )
        return keys and s3_client(minio, uc.AwsCredentials(**keys))

    files = for_volume(ANA, "files", "READ_VOLUME")
    assert can(files, "get_object", Key="files/a") and not can(
        files, "get_object", Key="files_private/a"
    )
    assert for_volume(ANA, "files", "WRITE_VOLUME") is None
    assert can(for_volume(BOSS, "accents", "WRITE_VOLUME"), "put_object", Key='odd/é 日"本/b')
    for operation, writes in (
        ("PATH_READ", False),
        ("PATH_READ_WRITE", True),
        ("PATH_CREATE_TABLE", True),
    ):
        free = s3_client(
            minio, for_path(lake.sdk(BOSS), "S3A://lake/x/../free/", operation).aws_temp_credentials
        )
        assert can(free, "get_object", Key="free/a") and not can(free, "get_object", Key="freer/a")
        assert can(free, "put_object", Key="free/b") is writes


@pytest.mark.parametrize(
    ("who", "table", "operation", "says"),
    [
        (ANA, "orders", "READ_WRITE", "MODIFY"),
        (BO, "orders", "READ", "EXTERNAL USE SCHEMA"),
        (BOSS, "customers", "READ", "row filter or column mask"),
        (BOSS, "customers", "READ_WRITE", "row filter or column mask"),
        (BOSS, "contacts", "READ", "PERMISSION_DENIED"),
        (BOSS, "notes", "READ", "managed table are not supported"),
        (BOSS, "azure", "READ", "abfss are not supported"),
        (BOSS, "pattern", "READ", "is a pattern"),
        (BOSS, "variable", "READ", "cannot be limited"),
    ],
)
def test_no_credential_is_given_for_a_table(lake, who, table, operation, says):
    with pytest.raises(errors.DatabricksError, match=says):
        for_table(lake.sdk(who), table, operation)


@pytest.mark.parametrize("operation", ["PATH_READ", "PATH_READ_WRITE", "PATH_CREATE_TABLE"])
@pytest.mark.parametrize(
    "path",
    [
        "",
        "sales",
        "sales/customers",
        "sales/customers/_delta_log",
        "managed",
        "managed/x",
        "free/..",
        "free/%2e%2e",
        "*",
        "fre?",
        "${a}",
        "free/" + "x" * 2000,
    ],
    ids=lambda path: path[:30],
)
def test_no_credential_is_given_for_a_path(lake, path, operation):
    asked = {"url": f"s3://lake/{path}", "operation": operation}
    assert lake.catalog(BOSS).post("/temporary-path-credentials", json=asked).status_code in (
        400,
        403,
    )


def test_the_id_of_a_hidden_table_reads_as_an_unknown_one(lake):
    hidden = lake.sdk(BOSS).tables.get("prod.sales.orders_private").table_id
    unknown = hidden[:-4] + "0000"

    def reply(table_id):
        got = lake.catalog(ANA).post(
            "/temporary-table-credentials", json={"table_id": table_id, "operation": "READ"}
        )
        return got.status_code, got.text.replace(table_id, "")

    assert reply(hidden) == reply(unknown) == reply("no-uuid") and reply(hidden)[0] == 404


def test_a_server_with_no_role_vends_nothing(server):
    with pytest.raises(errors.BadRequest, match="--role-arn"):
        for_table(server.sdk(ANA), "orders")


@given(st.text(st.sampled_from('ab/*?${}"\\é😀 '), min_size=1, max_size=8), st.booleans())
def test_no_path_puts_a_wildcard_or_a_variable_in_the_policy(tail, writes):
    try:
        folder = Folder.at(f"s3://lake/{tail}")
    except Refused:
        assert set(tail) & set("*?$")
        return
    text = session_policy(folder, writes)
    objects, listing = json.loads(text)["Statement"]
    assert text.isascii() and not set(tail) & set("*?$")
    assert objects["Resource"] == [f"arn:aws:s3:::lake/{tail}/*", f"arn:aws:s3:::lake/{tail}"]
    assert listing["Condition"] == {"StringLike": {"s3:prefix": [f"{tail}/*"]}}


@pytest.fixture
def profile(lake, tmp_path):
    path = tmp_path / "globex.share"
    made = command(
        "token", "--tokens", lake.tokens, "RECIPIENT Globex", "--profile", path, "--url", lake.url
    )
    assert made.returncode == 0 and "pc_" not in made.stdout + made.stderr
    assert path.stat().st_mode & 0o077 == 0
    return str(path)


def test_a_recipient_lists_and_reads_with_the_delta_sharing_client(profile):
    import delta_sharing

    client = delta_sharing.SharingClient(profile)
    (share,) = client.list_shares()
    assert [(each.name, len(client.list_tables(each))) for each in client.list_schemas(share)] == [
        ("eu", 1),
        ("sales", 9),
    ]
    assert len(client.list_all_tables()) == 10
    rows = delta_sharing.load_as_pandas(f"{profile}#shop.sales.orders")
    assert pl.from_pandas(rows).sort("id").equals(ROWS)
    moments = delta_sharing.load_as_pandas(f"{profile}#shop.sales.moments").to_dict("records")
    assert moments == MOMENTS.with_columns(pl.col("at").dt.replace_time_zone(None)).to_dicts()
    assert delta_sharing.get_table_version(f"{profile}#shop.sales.orders") == 0


@pytest.mark.parametrize(
    ("table", "body", "status", "says"),
    [
        ("sales/tables/customers", {}, 403, "unmasked"),
        ("sales/tables/contacts", {}, 403, "unmasked"),
        ("eu/tables/orders", {}, 403, "partitions"),
        ("sales/tables/far", {}, 400, "only S3"),
        ("sales/tables/notes", {}, 400, "external Delta"),
        ("sales/tables/vectors", {}, 400, "deletionVectors"),
        ("sales/tables/clone", {}, 400, "outside its folder"),
        ("sales/tables/empty", {}, 502, "Delta log"),
        ("sales/tables/orders", {"version": 0}, 400, "history"),
        ("sales/tables/orders_private", {}, 404, "does not exist"),
    ],
)
def test_what_cannot_be_shared_safely_is_refused(lake, table, body, status, says):
    reply = lake.client("RECIPIENT globex").post(
        f"/delta-sharing/shares/shop/schemas/{table}/query", json=body
    )
    assert (reply.status_code, says in reply.json()["message"], "prod" in reply.text) == (
        status,
        True,
        False,
    )


def test_sharing_is_for_the_shares_own_recipients_for_as_long_as_they_have_it(lake):
    globex, query = (
        lake.client("RECIPIENT globex"),
        "/delta-sharing/shares/shop/schemas/sales/tables/orders/query",
    )
    url = json.loads(globex.post(query).text.splitlines()[-1])["file"]["url"]
    assert httpx.get(url, trust_env=False).content.startswith(b"PAR1")
    assert (
        httpx.get(url.replace("/orders/", "/orders_private/"), trust_env=False).status_code == 403
    )
    assert lake.client(BOSS, gateway=True).post(query).status_code == 403
    assert globex.get("/api/2.1/unity-catalog/catalogs").status_code == 403
    assert lake.client("RECIPIENT other").post(query).status_code == 404
    assert globex.get("/delta-sharing/shares/hidden").text == globex.get(
        "/delta-sharing/shares/absent"
    ).text.replace("absent", "hidden")
    with policycore.connect(lake.log.parent / "metastore.db") as engine:
        engine.execute("REVOKE SELECT ON SHARE shop FROM RECIPIENT globex")
        assert globex.post(query).status_code == 404
        engine.execute("GRANT SELECT ON SHARE shop TO RECIPIENT globex")
