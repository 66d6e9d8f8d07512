"""`import --profile` and `verify`, with the real SDK against a fake workspace on loopback."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

import policycore

pytest.importorskip("databricks.sdk")

EXAMPLES = Path(__file__).parents[2] / "examples" / "formats"
UC, SCIM = "/api/2.1/unity-catalog", "/api/2.0/account/scim/v2"


def example(name):
    return json.loads((EXAMPLES / "rest" / f"{name}.json").read_text())


def replies():
    """The example estate. Any other path has the empty reply that Databricks gives."""
    objects = {key: value for page in example("objects") for key, value in page.items()}
    found = {f"{UC}/{key}": {key: objects[key]} for key in objects}
    tags = {"tag_assignments": objects["tag_assignments"]}
    groups = example("groups")["Resources"]
    found |= {f"{SCIM}/Groups/{each['id']}": each for each in groups}
    found |= {
        f"{UC}/metastore_summary": {"metastore_id": "m1", "owner": "stewards"},
        "/api/2.0/preview/scim/v2/Me": {"userName": "bo@acme.com"},
        "/api/2.1/tag-policies": {"tag_policies": example("policies")["tag_policies"]},
        f"{UC}/policies/catalog/prod": {"policies": example("policies")["policies"]},
        f"{UC}/functions/prod.sales.redact": objects["functions"][0],
        f"{UC}/entity-tag-assignments/columns/prod.sales.orders.email/tags": tags,
        f"{SCIM}/Users": example("users"),
        f"{SCIM}/Groups": {
            "Resources": [{"id": g["id"], "displayName": g["displayName"]} for g in groups]
        },
    }
    for name in ("catalog.prod", "schema.prod.sales", "volume.prod.sales.inbox"):
        found[f"{UC}/permissions/{name.replace('.', '/', 1)}"] = example(name)
    reader = {"principal": "cy@acme.com", "privileges": ["SELECT", "TIME_TRAVEL"]}
    found[f"{UC}/permissions/table/prod.sales.recent"] = {"privilege_assignments": [reader]}
    return found


class Handler(BaseHTTPRequestHandler):
    """Serves GET alone, so any write fails. Lists come one entry a page, after an empty one."""

    def do_GET(self):
        url = urlsplit(self.path)
        path, query = unquote(url.path), dict(parse_qsl(url.query))
        self.server.seen.append(path)
        reply = self.server.replies.get(f"{path}?{query.get('parent')}")
        reply = reply or self.server.replies.get(path, {})
        if path in self.server.busy:
            self.server.busy.remove(path)
            reply = 429
        if isinstance(reply, str):
            return self.send({"error_code": reply, "message": "not here"}, 404)
        if isinstance(reply, int):
            return self.send({"error_code": "REFUSED", "message": f"status {reply}"}, reply)
        if "Resources" in reply:
            start = int(query["startIndex"]) - 1
            return self.send({"Resources": reply["Resources"][start : start + 2]})
        if len(reply) == 1 and isinstance(entries := next(iter(reply.values())), list):
            page = int(query.get("page_token", 0))
            token = {"next_page_token": str(page + 1)} if page < len(entries) else {}
            reply = ({next(iter(reply)): [entries[page - 1]]} if page else {}) | token
        return self.send(reply)

    def send(self, reply, status=200):
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def server(folder, monkeypatch):
    with Server(("127.0.0.1", 0), Handler) as fake:
        fake.replies, fake.busy, fake.seen = replies(), set(), []
        for name in [n for n in os.environ if n.startswith("DATABRICKS_") or "PROXY" in n.upper()]:
            monkeypatch.delenv(name)
        profile = (
            f"[fake]\nhost = http://127.0.0.1:{fake.server_port}\ntoken = t0ken\nauth_type = pat\n"
        )
        monkeypatch.setenv("DATABRICKS_CONFIG_FILE", str(folder.write(".cfg", profile).resolve()))
        threading.Thread(target=fake.serve_forever, args=(0.01,), daemon=True).start()
        yield fake
        fake.shutdown()


def test_import_follows_pages_retries_and_gives_the_example_estate(server, command):
    server.busy.add(f"{UC}/permissions/schema/prod.sales")
    status, sql, err = command("import", "--profile", "fake")
    assert (status, server.busy) == (0, set())
    assert "TIME TRAVEL" in err
    expected = policycore.load(EXAMPLES / "sql")
    expected.execute("ALTER METASTORE OWNER TO stewards")
    assert policycore.diff(expected, policycore.loads(sql, strict=True)).changes == []
    assert "CREATE POLICY hide_pii" in sql and "'pii' = 'email'" in sql


def test_comments_are_imported(server, command, comments):
    table = server.replies[f"{UC}/tables"]["tables"][0]
    table["comment"], table["columns"][0]["comment"] = "Sold", "The key"
    server.replies[f"{UC}/functions/prod.sales.redact"]["comment"] = "Hides"
    engine = policycore.loads(command("import", "--profile", "fake")[1])
    assert comments(engine) == {"orders": "Sold", "orders.id": "The key", "redact": "Hides"}


def test_an_isolated_catalog_has_its_bindings_read(server, command):
    server.replies[f"{UC}/catalogs"]["catalogs"][0]["isolation_mode"] = "ISOLATED"
    binding = {"workspace_id": 42, "binding_type": "BINDING_TYPE_READ_ONLY"}
    server.replies[f"{UC}/bindings/catalog/prod"] = {"bindings": [binding]}
    sql = command("import", "--profile", "fake", "--var", "workspace.42=bi")[1]
    assert "BIND CATALOG prod TO WORKSPACE bi READ ONLY;" in sql


@pytest.mark.parametrize(
    ("path", "reply", "cause"),
    [
        (f"{UC}/policies/catalog/prod", 403, "(catalog prod): refused: could not read"),
        (f"{SCIM}/Groups/11", 403, "(group analysts): refused: could not read"),
        (
            f"{UC}/schemas",
            {"schemas": [{"name": "s", "catalog_name": "prod", "browse_only": True}]},
            "only browse",
        ),
        ("/api/2.0/preview/scim/v2/Me", {"userName": "ana@acme.com"}, "not the metastore admin"),
    ],
)
def test_what_may_not_be_read_is_reported(server, command, path, reply, cause):
    server.replies[path] = reply
    status, sql, err = command("import", "--profile", "fake")
    assert (status, sql) == (2, "")
    assert cause in err and "t0ken" not in err
    assert command("import", "--profile", "fake", "--keep-going")[1].startswith("-- INCOMPLETE")


def test_verify_lists_who_holds_what_on_one_side_only(server, command, folder):
    sql = "CREATE TABLE a.b.c; GRANT SELECT ON SCHEMA a.b TO hr; ALTER TABLE a.b.c OWNER TO x;"
    arguments = "verify", "--profile", "fake", "--json", "-f", folder.write("g.sql", sql)
    inherited = {
        "privilege": "SELECT",
        "inherited_from_type": "SCHEMA",
        "inherited_from_name": "a.b",
    }
    held = [{"principal": "hr", "privileges": [inherited]}]
    server.replies[f"{UC}/effective-permissions/table/a.b.c"] = {"privilege_assignments": held}
    status, out, _ = command(*arguments)
    assert (status, json.loads(out)["compared"]) == (0, 4)

    held[0]["principal"] = "interns"
    server.replies[f"{UC}/effective-permissions/catalog/a"] = 404
    status, out, _ = command(*arguments)
    assert status == 1
    assert [tuple(each.values()) for each in json.loads(out)["differences"]] == [
        ("catalog a", "", "", "sources"),
        ("table a.b.c", "SELECT", "hr", "sources"),
        ("table a.b.c", "SELECT", "interns", "workspace"),
    ]

    server.replies[f"{UC}/effective-permissions/catalog/a"] = 403
    assert command(*arguments)[0] == 2


def test_verify_without_sources_compares_the_workspace_with_itself(server, command):
    for path in [each for each in server.replies if "/permissions/" in each]:
        server.replies[path.replace("/permissions/", "/effective-permissions/")] = server.replies[
            path
        ]
    status, out, _ = command("verify", "--profile", "fake", "--csv")
    # The fake lists no inherited privilege, and so differs by exactly those.
    assert (status, out.splitlines()[1:]) == (
        1,
        [
            f"{each},SELECT,analysts,sources"
            for each in ("table prod.sales.orders", "view prod.sales.recent")
        ],
    )


def test_without_the_sdk_the_extra_is_named(server, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "databricks.sdk", None)
    status, _, err = command("import", "--profile", "fake")
    assert (status, server.seen) == (2, [])
    assert "policycore[databricks]" in err


def test_every_kind_is_read_with_its_grants_tags_and_policies(server, command, facts):
    in_schema = {"name": "n", "catalog_name": "prod", "schema_name": "sales"}
    connection = {"name": "n", "full_name": "prod.sales.n"}
    denial = {"name": "p", "policy_type": "POLICY_TYPE_DENY", "to_principals": ["staff"]}
    denial |= {"on_securable_type": "MODEL", "on_securable_fullname": "prod.sales.n"}
    denial |= {"for_securable_type": "MODEL", "deny": {"privileges": ["MANAGE_ACCESS_CONTROL"]}}
    tags = {"tag_assignments": [{"tag_key": "tier"}]}
    parent = "?schemas/prod.sales"
    server.replies |= {
        f"{UC}/models": {"registered_models": [in_schema]},
        f"{UC}/secrets": {"secrets": [in_schema]},
        f"{UC}/connections{parent}": {"connections": [connection]},
        f"{UC}/mcp-services{parent}": {"mcp_services": [{"name": "mcp-services/prod.sales.n"}]},
        f"{UC}/skills{parent}": {"skills": [{"name": "skills/prod.sales.n"}]},
        "/api/2.0/feature-engineering/features": {"features": [in_schema]},
        "/api/2.0/clean-rooms": {"clean_rooms": [{"name": "n"}]},
        "/api/2.0/lineage-tracking/external-metadata": {"external_metadata": [{"name": "n"}]},
        f"{UC}/policies/model/prod.sales.n": {"policies": [denial]},
        f"{UC}/entity-tag-assignments/models/prod.sales.n/tags": tags,
        f"{UC}/entity-tag-assignments/mcp-services/prod.sales.n/tags": tags,
    }
    leaves = ("function", "secret", "connection", "mcp_service", "skill", "feature")
    named = [(each, "prod.sales.n") for each in leaves]
    named += [("clean_room", "n"), ("external_metadata", "n")]
    for sort, name in named:
        held = [{"principal": "stewards", "privileges": ["MANAGE"]}]
        server.replies[f"{UC}/permissions/{sort}/{name}"] = {"privilege_assignments": held}
    status, sql, err = command("import", "--profile", "fake")
    assert status == 0, err
    engine = policycore.loads(sql)
    assert {row[0] for row in facts(engine) if row[1] == "MANAGE"} == {
        f"{sort.upper().replace('_', ' ')} {name}" for sort, name in named
    }
    tagged = {row[0] for row in facts(engine, "tag")}
    assert tagged == {"FUNCTION prod.sales.n", "MCP SERVICE prod.sales.n"}
    assert {row[0] for row in facts(engine, "policy")} == {"prod", "FUNCTION prod.sales.n"}


@pytest.mark.parametrize(
    ("path", "code", "status"),
    [
        (f"{UC}/secrets", "FEATURE_DISABLED", 0),
        ("/api/2.0/clean-rooms", "ENDPOINT_NOT_FOUND", 0),
        (f"{UC}/secrets", "SCHEMA_DOES_NOT_EXIST", 2),
        (f"{UC}/tables", "FEATURE_DISABLED", 2),
    ],
)
def test_only_an_optional_feature_may_be_switched_off(server, command, path, code, status):
    server.replies[path] = code
    found, _, err = command("import", "--profile", "fake")
    assert (found, "so none was read" in err) == (status, not status)


def test_a_catalog_that_shows_nothing_inside_is_a_problem(server, command):
    server.replies[f"{UC}/catalogs"]["catalogs"].append({"name": "hr"})
    schemas = server.replies[f"{UC}/schemas"]["schemas"]
    schemas.append({"name": "information_schema", "catalog_name": "prod"})
    status, _, err = command("import", "--profile", "fake")
    assert status == 2
    assert "nothing inside the catalog hr is listed" in err


@pytest.mark.parametrize("name", ["import", "verify"])
def test_the_host_is_printed(server, command, monkeypatch, name):
    host = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("DATABRICKS_HOST", f"{host}/")  # the same one is no conflict
    assert command(name, "--profile", "fake")[2].count(f"Reading {host} (profile fake)") == 1


@pytest.mark.parametrize("name", ["import", "verify"])
def test_the_environment_may_not_override_a_profile(server, command, monkeypatch, name):
    def refusal(profile="fake"):
        status, out, err = command(name, "--profile", profile)
        assert (status, out, server.seen) == (2, "", [])
        assert "t0ken" not in err
        return err

    monkeypatch.setenv("DATABRICKS_HOST", f"http://127.0.0.1:{server.server_port}/other")
    assert "/other" in refusal()
    monkeypatch.setenv("DATABRICKS_HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DATABRICKS_TOKEN", "other-t0ken")
    assert "DATABRICKS_TOKEN would override its token" in refusal()
    monkeypatch.setenv("DATABRICKS_CONFIG_FILE", "nowhere")
    assert "has no such profile" in refusal("prod")


def test_a_deactivated_user_is_imported_as_one(server, command):
    user = server.replies[f"{SCIM}/Users"]["Resources"][0]
    user["active"] = False
    sql = command("import", "--profile", "fake")[1]
    assert f"ALTER USER `{user['userName']}` SET INACTIVE;" in sql


@pytest.mark.parametrize("grantee", ["account users", "stewards"])
def test_system_is_open_to_all_only_if_the_workspace_says_so(server, command, grantee):
    catalogs = server.replies[f"{UC}/catalogs"]["catalogs"]
    catalogs.append({"name": "system", "metastore_id": "m1"})
    gate = {"principal": grantee, "privileges": ["USE_CATALOG"]}
    server.replies[f"{UC}/permissions/catalog/system"] = {"privilege_assignments": [gate]}
    engine = policycore.loads(command("import", "--profile", "fake")[1])
    decision = engine.check("ana@acme.com", "SELECT", "system.information_schema.tables")
    assert decision.allowed == (grantee == "account users")
