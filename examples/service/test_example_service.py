import json

import pytest
from fastapi.testclient import TestClient
from service import GOVERNANCE, create_app, from_environment

import policycore

TOKENS = {f"token-of-{name}": name for name in ("ana", "bo", "cy")}
CUSTOMERS = {"sql": "SELECT email, region FROM shop.sales.customers ORDER BY id"}
READERS = "/tables/shop.sales.customers/readers"


@pytest.fixture
def engines(tmp_path):
    """Two workers' engines, on one metastore."""
    options = {"initial": policycore.load(GOVERNANCE), "audit": tmp_path / "audit.jsonl"}
    with (
        policycore.connect(tmp_path / "metastore.db", **options) as one,
        policycore.connect(tmp_path / "metastore.db", **options) as two,
    ):
        yield one, two


def client(engine, name):
    headers = {"Authorization": f"Bearer token-of-{name}"}
    return TestClient(create_app(engine, TOKENS), headers=headers)


def test_a_call_takes_a_token_and_a_privilege(engines):
    statuses = [
        client(engines[0], name).post("/newsletter").status_code for name in ("ana", "cy", "nobody")
    ]
    assert statuses == [202, 403, 401]


def test_each_caller_lists_what_they_may_read(engines):
    assert client(engines[0], "ana").get("/tables").json() == ["shop.sales.customers"]
    assert client(engines[0], "cy").get("/tables").json() == []


def test_a_query_is_masked_filtered_and_audited(engines, tmp_path):
    reply = client(engines[0], "ana").post("/query", json=CUSTOMERS).json()
    assert reply == {"columns": ["email", "region"], "rows": [["***", "Europe"]]}
    record = json.loads((tmp_path / "audit.jsonl").read_text().splitlines()[0])
    assert (record["user_identity"]["email"], record["response"]["result"]) == ("ana", "protected")


def test_a_failing_query_does_not_show_the_filter(engines):
    sql = "SELECT CAST(region AS INT) FROM shop.sales.customers"
    reply = client(engines[0], "ana").post("/query", json={"sql": sql})
    assert reply.status_code == 400 and "Europe" not in reply.text


def test_a_grant_and_its_revocation_reach_the_other_worker(engines):
    one, two = engines
    manager, newcomer = client(one, "bo"), client(two, "cy")
    assert newcomer.put(f"{READERS}/cy").status_code == 403
    for change, status in ((manager.put, 200), (manager.delete, 403)):
        assert change(f"{READERS}/cy").status_code == 204
        two.sync()
        assert newcomer.post("/query", json=CUSTOMERS).status_code == status
    assert [each.principal for each in two.history()] == ["bo", "bo"]


def test_a_name_is_never_read_as_sql(engines):
    reply = client(engines[0], "bo").put(f"{READERS}/cy; DROP TABLE shop.sales.customers")
    assert reply.status_code == 400 and engines[0].history() == []


def test_a_worker_without_its_metastore_answers_503(engines):
    engines[0].close()
    assert client(engines[0], "ana").post("/query", json=CUSTOMERS).status_code == 503


def test_it_starts_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("METASTORE_URL", str(tmp_path / "metastore.db"))
    monkeypatch.setenv("AUDIT_LOG", str(tmp_path / "audit.jsonl"))
    monkeypatch.setenv("TOKENS", json.dumps(TOKENS))
    app = TestClient(from_environment(), headers={"Authorization": "Bearer token-of-ana"})
    assert app.post("/newsletter").json() == {"requested_by": "ana"}
