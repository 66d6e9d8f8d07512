import itertools

import pytest
from server.serving import ANA, BO, BOSS, CY, ESTATE, decide, evaluation, on_files

import policycore
from policycore import limits
from policycore.metastore.model import kinds_by_action

pytestmark = pytest.mark.xdist_group("authzen")
ONE, MANY = "/access/v1/evaluation", "/access/v1/evaluations"
ENGINE = policycore.loads(ESTATE)
PEOPLE = ANA, BO, BOSS, CY
TABLES = [
    *("bound.s.t", "prod.sales.contacts", "prod.sales.customers", "prod.sales.notes"),
    *("prod.sales.orders", "prod.sales.orders_private", "secret.s.t"),
]


def search(client, what, asked, limit=2):
    found, token = [], ""
    while True:
        reply = client.post(
            f"/access/v1/search/{what}", json=asked | {"page": {"limit": limit, "token": token}}
        )
        assert reply.status_code == 200, reply.text
        found += [each.get("id") or each["name"] for each in reply.json()["results"]]
        assert reply.json()["page"]["count"] <= limit
        if not (token := reply.json()["page"]["next_token"]):
            return found


def test_a_decision_is_the_truth_of_the_check(gateway):
    asked = list(
        itertools.product(
            (*PEOPLE, "nobody"), ("SELECT", "drop"), (*TABLES, "a.b.c"), (None, "bi", "typo")
        )
    )
    expected = [
        bool(ENGINE.check(who, action, table, workspace=w)) for who, action, table, w in asked
    ]
    assert set(expected) == {True, False}
    assert [decide(gateway, *each[:3], workspace=each[3]) for each in asked] == expected
    batch = {"evaluations": [evaluation(*each[:3], workspace=each[3]) for each in asked]}
    assert [
        each["decision"] for each in gateway.post(MANY, json=batch).json()["evaluations"]
    ] == expected


def test_masks_make_it_false_unless_the_caller_applies_them(server, gateway):
    asked = ANA, "SELECT", "prod.sales.customers"
    assert not decide(gateway, *asked)
    mask = {"function": "prod.sales.hide", "arguments": [], "table": asked[2], "column": "email"}
    for client in (gateway, server.client(ANA)):
        reply = client.post(ONE, json=evaluation(*asked, applies_masks=True)).json()
        assert reply == {"decision": True, "context": {"masks": {"email": mask}, "row_filters": []}}
    for not_true in ("true", "false", 1):
        assert gateway.post(ONE, json=evaluation(*asked, applies_masks=not_true)).status_code == 400
    for columns, decision in ((["id"], True), (["ID", "email"], False), (["typo"], False)):
        narrowed = evaluation(*asked)
        narrowed["resource"]["properties"] = {"columns": columns}
        assert gateway.post(ONE, json=narrowed).json()["decision"] is decision


def test_what_lies_below_a_view_is_told_only_to_a_gateway(server, gateway):
    asked = evaluation(ANA, "SELECT", "prod.sales.contacts", applies_masks=True)
    assert gateway.post(ONE, json=asked).json()["decision"]
    own = server.client(ANA).post(ONE, json=asked)
    assert not own.json()["decision"] and "customers" not in own.text
    assert "prod.sales.contacts" not in search(server.client(ANA), "resource", asked)


def test_a_token_speaks_only_for_its_own_principal_and_workspace(server):
    nowhere, in_bi = server.client(ANA), server.client(ANA, workspace="bi")
    assert decide(nowhere, "ANA@acme.com", "SELECT", "prod.sales.orders")
    assert not decide(nowhere, ANA, "SELECT", "bound.s.t")
    assert decide(in_bi, ANA, "SELECT", "bound.s.t") and decide(
        in_bi, ANA, "SELECT", "bound.s.t", workspace="bi"
    )
    with_groups = {"type": "user", "id": ANA, "properties": {"groups": ["hr"]}}
    for asked in (
        evaluation(BOSS, "SELECT", "prod.sales.orders"),
        evaluation("analysts", "SELECT", "prod.sales.orders"),
        evaluation(ANA, "SELECT", "bound.s.t", workspace="bi"),
        evaluation(ANA, "SELECT", "prod.sales.orders", groups=["hr"]),
        evaluation(with_groups, "SELECT", "prod.sales.orders"),
    ):
        for path in (ONE, MANY, "/access/v1/explain", "/access/v1/search/action"):
            assert nowhere.post(path, json=asked).status_code == 403
        (item,) = nowhere.post(MANY, json={"evaluations": [asked]}).json()["evaluations"]
        assert (item["decision"], item["context"]["error"]["status"]) == (False, 403)


def test_a_gateway_may_vouch_for_groups(gateway):
    newcomer = {"type": "user", "id": "new@acme.com", "properties": {"groups": ["analysts"]}}
    assert decide(gateway, newcomer, "SELECT", "prod.sales.orders")
    assert decide(gateway, CY, "SELECT", "prod.sales.orders", groups=["analysts"])
    assert not decide(gateway, CY, "SELECT", "prod.sales.orders", groups=[])


def test_a_name_does_not_pass_for_one_of_another_type(gateway):
    assert decide(gateway, {"type": "group", "id": "analysts"}, "SELECT", "prod.sales.orders")
    assert not decide(gateway, "analysts", "SELECT", "prod.sales.orders")
    assert decide(gateway, ANA, "DESCRIBE", "prod.sales.files", "volume")
    assert not decide(gateway, ANA, "DESCRIBE", "prod.sales.files", "table")
    assert decide(gateway, ANA, "READ_FILES", "s3://lake/files/x", "path")
    for who, name, kind in (
        ("`analysts`", "prod.sales.orders", "table"),
        (ANA, "VOLUME prod.sales.files", "table"),
        (ANA, "prod.sales.orders", "path"),
        (ANA, "prod.sales.orders", "tabel"),
    ):
        assert gateway.post(ONE, json=evaluation(who, "DESCRIBE", name, kind)).status_code == 400


@pytest.mark.parametrize(
    ("semantic", "decisions"),
    [
        ("execute_all", [False, True, False]),
        ("deny_on_first_deny", [False]),
        ("permit_on_first_permit", [False, True]),
    ],
)
def test_a_batch_has_defaults_and_three_semantics(gateway, semantic, decisions):
    items = [
        {"resource": {"type": "table", "id": "secret.s.t"}},
        {},
        {"action": {"name": "SELEKT"}},
    ]
    batch = evaluation(ANA, "SELECT", "prod.sales.orders") | {"evaluations": items}
    reply = gateway.post(MANY, json=batch | {"options": {"evaluations_semantic": semantic}}).json()
    assert [each["decision"] for each in reply["evaluations"]] == decisions


def test_a_batch_with_no_items_is_one_evaluation(gateway):
    asked = evaluation(ANA, "SELECT", "prod.sales.orders")
    assert gateway.post(MANY, json=asked | {"evaluations": [], "unknown": 1}).json() == {
        "decision": True
    }
    assert (
        gateway.post(MANY, json={"action": asked["action"]}).json()
        == "the evaluation has no resource and no subject"
    )


@pytest.mark.parametrize(
    "context", [{}, {"workspace": "bi", "applies_masks": True}, {"compute": "external"}]
)
def test_each_search_lists_what_an_evaluation_finds_true(gateway, context):
    def is_true(*asked):
        return decide(gateway, *asked, **context)

    for who in PEOPLE:
        asked = evaluation(who, "SELECT", "passed over", **context)
        assert search(gateway, "resource", asked) == [
            t for t in TABLES if is_true(who, "SELECT", t)
        ]
    for table in TABLES:
        asked = evaluation({"type": "user"}, "SELECT", table, **context)
        assert search(gateway, "subject", asked, 1) == [
            who for who in PEOPLE if is_true(who, "SELECT", table)
        ]
    actions = [
        each for each in sorted(kinds_by_action()) if is_true(BOSS, each, "prod.sales.customers")
    ]
    assert (
        search(gateway, "action", evaluation(BOSS, "", "prod.sales.customers", **context), 5)
        == actions
        != []
    )


def test_a_search_finds_the_few_among_many(tmp_path):
    schemas = "s", "s-1", "s_1"  # as text, `s-1.t` comes before `s.t`
    tables = [f"c.{schema}.t{n:03}" for schema in schemas for n in range(100)]
    quoted = ["c.`{}`.{}".format(*each.split(".")[1:]) for each in tables]
    sql = "GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `ana@acme.com`;"
    sql += "".join(f"CREATE TABLE {each} (id INT);" for each in quoted)
    sql += "".join(f"GRANT SELECT ON {each} TO `ana@acme.com`;" for each in quoted[::37])
    with on_files(tmp_path, sql) as server:
        for limit in (1, 3, 1000):
            assert (
                search(server.client(ANA), "resource", evaluation(ANA, "SELECT", ""), limit)
                == tables[::37]
            )


def test_a_page_token_fits_only_its_own_search(server, gateway):
    asked = evaluation(BOSS, "SELECT", "") | {"page": {"limit": 1}}
    token = gateway.post("/access/v1/search/resource", json=asked).json()["page"]["next_token"]
    for changed, given in ((evaluation(ANA, "SELECT", ""), token), (asked, "é")):
        assert (
            gateway.post(
                "/access/v1/search/resource", json=changed | {"page": {"token": given}}
            ).status_code
            == 400
        )
    everyone = evaluation({"type": "user"}, "SELECT", "prod.sales.orders")
    assert server.client(BOSS).post("/access/v1/search/subject", json=everyone).status_code == 403


def test_only_a_gateway_gets_the_explanation(server, gateway):
    asked = evaluation(ANA, "SELECT", "prod.sales.orders_private")
    whole = gateway.post("/access/v1/explain", json=asked).json()
    assert (
        whole["context"]["explanation"]["fix"]
        == ENGINE.explain(ANA, "SELECT", asked["resource"]["id"]).fix
        != []
    )
    own = server.client(ANA)
    hidden = own.post("/access/v1/explain", json=asked).json()
    assert hidden == {"decision": False, "context": {"message": whole["context"]["message"]}}
    missing = own.post("/access/v1/explain", json=evaluation(ANA, "SELECT", "prod.sales.none")).text
    assert (
        missing.replace("none", "orders_private") == own.post("/access/v1/explain", json=asked).text
    )
    allowed = gateway.post(
        "/access/v1/explain", json=evaluation(ANA, "SELECT", "prod.sales.orders")
    ).json()
    assert allowed["decision"] and allowed["context"]["text"].startswith("ALLOWED")


def test_rewrite_gives_a_gateway_the_safe_query(server, gateway):
    asked = {
        "subject": {"type": "user", "id": ANA},
        "sql": "SELECT email FROM prod.sales.customers",
    }
    assert (
        gateway.post("/access/v1/rewrite", json=asked).json()["context"]["sql"]
        == ENGINE.rewrite(ANA, asked["sql"]).sql
    )
    for sql in ("SELECT * FROM secret.s.t", "SELEKT"):
        assert (
            gateway.post("/access/v1/rewrite", json=asked | {"sql": sql}).json()["decision"]
            is False
        )
    assert server.client(ANA).post("/access/v1/rewrite", json=asked).status_code == 403


def test_discovery_names_endpoints_that_answer(server, gateway):
    found = server.client().get("/.well-known/authzen-configuration").json()
    assert found.pop("policy_decision_point") == server.url and len(found) == 5
    for url in found.values():
        reply = gateway.post(
            url,
            json=evaluation(ANA, "SELECT", "prod.sales.orders"),
            headers={"X-Request-ID": "r-1"},
        )
        assert (reply.status_code, reply.headers["X-Request-ID"]) == (200, "r-1")


@pytest.mark.parametrize("path", [ONE, MANY, "/access/v1/search/resource"])
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"null",
        b"[]",
        b"{",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"subject": {"type": "user", "id": "\\ud800"}}',
        b'{"subject": 1}',
    ],
    ids=lambda body: repr(body[:12]),
)
def test_a_malformed_body_is_a_400(gateway, path, body):
    reply = gateway.post(path, content=body)
    assert reply.status_code == 400 and isinstance(reply.json(), str)


def test_what_is_too_large_is_refused(gateway):
    asked = evaluation(ANA, "SELECT", "prod.sales.orders")
    padded = b" " * (limits.REQUEST_BYTES + 1)
    for content in (padded, iter([padded])):  # with a length, and in chunks
        assert gateway.post(ONE, content=content).status_code == 413
    assert (
        len(
            gateway.post(MANY, json=asked | {"evaluations": [{}] * limits.BATCH_ITEMS}).json()[
                "evaluations"
            ]
        )
        == 1000
    )
    reply = gateway.post(MANY, json=asked | {"evaluations": [{}] * (limits.BATCH_ITEMS + 1)})
    assert reply.status_code == 400 and "at most 1000 items" in reply.json()
    reply = gateway.post(
        "/access/v1/search/resource", json=asked | {"page": {"limit": limits.PAGE_ITEMS + 1}}
    )
    assert reply.status_code == 400 and "10000" in reply.json()
    assert gateway.post(ONE, json=asked, headers={"Content-Type": "text/plain"}).status_code == 400


@pytest.mark.parametrize("url", ["s3://key:hunter2@lake/f", "s3://lake/f?X-Amz-Signature=hunter2"])
def test_a_secret_in_a_path_does_not_reach_the_log(server, gateway, url):
    assert gateway.post(ONE, json=evaluation(ANA, "READ FILES", url, "path")).status_code == 400
    assert "hunter2" not in server.audit.read_text()
