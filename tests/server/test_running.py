"""Starting, reloading, several workers, failures, the audit log and the metrics."""

import ipaddress
import os
import signal
import socket
import sqlite3
import ssl
import subprocess
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import httpx
import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from server.serving import (
    ANA,
    BO,
    BOSS,
    ESTATE,
    UC,
    Server,
    command,
    decide,
    evaluation,
    eventually,
    on_files,
    on_metastore,
    without_cloud,
)

import policycore
from policycore import limits
from policycore.cli.main import main

ORDERS = "SELECT", "prod.sales.orders"
REVOKE = "REVOKE SELECT ON prod.sales.orders FROM analysts;"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("-f estate.sql", "nobody could call"),
        ("-f estate.sql --tokens absent", "`policycore token` makes it"),
        ("-f estate.sql --tokens estate.sql", "estate.sql:2"),
        ("-f estate.sql --tokens tokens --host 192.0.2.1", "--tls-cert"),
        ("-f estate.sql --tokens tokens --tls-cert estate.sql", "cannot use estate.sql for TLS"),
        ("-f estate.sql --tokens tokens --audit estate.sql", "no audit log"),
        ("-f estate.sql --tokens tokens --audit absent/log", "cannot write the audit log"),
        ("-f estate.sql --tokens tokens --workers 0", "1 or more"),
        ("-f estate.sql --oidc-issuer http://idp.example --oidc-audience a", "https://"),
        ("-f broken.sql --tokens tokens --workers 2", "broken.sql:1"),
        ("-f broken.sql --tokens tokens --keep-going", "does not pass over"),
        ("--metastore absent.db --tokens tokens", "`policycore apply` makes one"),
    ],
)
def test_a_server_that_could_not_be_safe_does_not_start(
    tmp_path, monkeypatch, capsys, arguments, says
):
    monkeypatch.chdir(tmp_path)
    for name, text in {"estate.sql": ESTATE, "broken.sql": "GRANT;", "tokens": ""}.items():
        (tmp_path / name).write_text(text)
    assert main(["serve", "--port", "0", *arguments.split()]) == 2
    assert says in capsys.readouterr().err
    assert not (tmp_path / "absent.db").exists()


def test_a_port_that_is_taken_is_named(server):
    port = server.url.rpartition(":")[2]
    refused = command(
        "serve",
        "-f",
        "estate.sql",
        "--tokens",
        server.tokens,
        "--port",
        port,
        cwd=server.log.parent,
    )
    assert (refused.returncode, f"cannot listen on 127.0.0.1:{port}" in refused.stderr) == (2, True)


def test_it_serves_over_tls(tmp_path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=ours"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    )
    here = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    certificate = builder.add_extension(here, False).sign(key, hashes.SHA256()).public_bytes(pem)
    (tmp_path / "both.pem").write_bytes(
        certificate
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    with on_files(tmp_path, ESTATE, "--tls-cert", "both.pem") as server:
        trusting = ssl.create_default_context(cadata=certificate.decode())
        found = httpx.get(
            f"{server.url}/.well-known/authzen-configuration", verify=trusting, trust_env=False
        )
        assert found.json()["policy_decision_point"] == server.url and server.url.startswith(
            "https://"
        )


@pytest.mark.parametrize(
    ("options", "address"), [((), "127.0.0.1"), (("--behind-proxy", "127.0.0.1"), "192.0.2.7")]
)
def test_only_a_declared_proxy_is_believed(tmp_path, options, address):
    with on_files(tmp_path, ESTATE, *options) as server:
        server.catalog(ANA).get("/catalogs", headers={"X-Forwarded-For": "192.0.2.7"})
        assert {each["source_ip_address"] for each in server.records()} == {address}


def test_a_folder_is_reloaded_whole_or_not_at_all(tmp_path):
    (tmp_path / "1.sql").write_text(ESTATE)
    with Server(tmp_path, "-f", ".") as server:  # its tokens and its logs are in that folder too
        ana = server.client(ANA)
        assert decide(ana, ANA, *ORDERS)
        (tmp_path / "2.sql").write_text(f"{REVOKE}\nGRANT SELEKT ON prod.sales.orders TO hr;")
        eventually(lambda: ana.get("/ready").json()["reload_failed"])
        assert decide(ana, ANA, *ORDERS)
        eventually(lambda: "2.sql:2" in server.log.read_text())
        assert "policycore_reload_failed 1.0" in ana.get("/metrics").text
        (tmp_path / "2.sql").write_text(REVOKE)
        eventually(lambda: not decide(ana, ANA, *ORDERS))
        assert not ana.get("/ready").json()["reload_failed"]
        (tmp_path / "2.sql").unlink()
        eventually(lambda: decide(ana, ANA, *ORDERS))
    assert server.log.read_text().count("were reloaded") == 2


def test_a_snapshot_is_reloaded(tmp_path):
    policycore.loads(ESTATE).save(tmp_path / "snapshot")
    with Server(tmp_path, "-f", "snapshot") as server:
        ana = server.client(ANA)
        assert decide(ana, ANA, *ORDERS)
        policycore.loads(ESTATE + REVOKE).save(tmp_path / "snapshot")
        eventually(lambda: not decide(ana, ANA, *ORDERS))


def test_after_a_revoke_the_next_request_is_refused_by_every_worker(tmp_path, url):
    with (
        on_metastore(tmp_path, ESTATE, "--workers", "2", url=url) as server,
        policycore.connect(url) as engine,
    ):
        boss, secret, by_worker = server.catalog(BOSS), server.token(ANA), {}

        def has_met_both():
            client = server.client(secret=secret)
            stream = client.get("/ready").extensions["network_stream"]
            by_worker[worker_behind(server, stream.get_extra_info("client_addr")[1])] = client
            return len(by_worker) == 2

        eventually(has_met_both, 90)
        for _ in range(15):
            for change, allowed in (("remove", False), ("add", True)):
                changes = {"changes": [{"principal": "analysts", change: ["SELECT"]}]}
                assert boss.patch("/permissions/table/prod.sales.orders", json=changes).is_success
                assert [decide(each, ANA, *ORDERS) for each in by_worker.values()] == [allowed] * 2
        engine.execute(REVOKE)  # by a program, and not through the server
        assert [
            each.get(f"{UC}/tables/prod.sales.orders").status_code for each in by_worker.values()
        ] == [404] * 2
        assert (
            'policycore_decisions_total{decision="true"} 30.0'
            in server.client(ANA).get("/metrics").text
        )


def worker_behind(server, client_port):
    for worker in psutil.Process(server.process.pid).children():
        if any(each.raddr and each.raddr.port == client_port for each in worker.net_connections()):
            return worker.pid
    raise AssertionError("no worker holds the connection")


def test_facts_that_cannot_be_confirmed_give_no_allow(tmp_path):
    def rename(old, new):
        with closing(sqlite3.connect(tmp_path / "metastore.db")) as database:
            database.execute(f"ALTER TABLE {old} RENAME TO {new}")

    with on_metastore(tmp_path) as server:
        ana, asked = server.client(ANA), evaluation(ANA, *ORDERS)
        assert decide(ana, ANA, *ORDERS)
        rename("policycore_head", "gone")
        replies = [
            ana.post(f"/access/v1/{path}", json=asked) for path in ("evaluation", "evaluations")
        ]
        replies += [ana.get(f"{UC}/catalogs"), ana.get("/ready")]
        assert {each.status_code for each in replies} == {503}
        assert "metastore.db" not in "".join(each.text for each in replies)
        assert ana.get("/health").status_code == 200
        rename("gone", "policycore_head")
        assert decide(ana, ANA, *ORDERS)


def test_no_answer_is_given_that_could_not_be_recorded(tmp_path):
    with on_metastore(tmp_path) as server:
        boss = server.client(BOSS)
        server.audit.unlink()
        server.audit.mkdir()
        assert boss.post("/access/v1/evaluation", json=evaluation(BOSS, *ORDERS)).status_code == 500
        assert boss.post(f"{UC}/catalogs", json={"name": "new"}).status_code == 500
        assert boss.get("/metrics").status_code == 500
        server.audit.rmdir()
        assert boss.get(f"{UC}/catalogs/new").status_code == 404


def test_every_request_is_recorded_with_its_caller_and_no_secret(tmp_path):
    with on_metastore(tmp_path) as server:
        secret = server.token("gateway", gateway=True)
        gateway, wrong = server.client(secret=secret), server.client(secret="pc_mistyped")
        for agent in ("plain/1.0", 'odd "agent" \\'):
            headers = {"User-Agent": agent, "X-Request-ID": agent}
            gateway.post("/access/v1/evaluation", json=evaluation(BO, *ORDERS), headers=headers)
            record = server.records()[-1]
            assert (record["user_agent"], record["request_params"]["x_request_id"]) == (
                agent,
                agent,
            )
            assert record["identity_metadata"] == {"run_by": "gateway", "run_as": BO}
            assert (record["action_name"], record["response"]["result"]) == ("check", "denied")
        wrong.get(f"{UC}/catalogs", params={"access_token": secret})
        gateway.post("/access/v1/evaluation", json={"subject": secret})
        gateway.get("/nowhere")
        server.catalog(BOSS).post("/catalogs", json={"name": "new"})
        records = server.records()
    statuses = [
        each["response"]["status_code"] for each in records if each["action_name"] == "request"
    ]
    assert statuses == [401, 400, 404, 200]
    assert len({each["request_id"] for each in records}) == 6
    assert len({each["event_id"] for each in records}) == len(records)
    assert "pc_" not in server.audit.read_text() + server.log.read_text()
    counted = command(
        "audit", server.audit, "SELECT count(DISTINCT session_id) FROM system.access.audit", "--csv"
    )
    assert counted.stdout.split()[-1] == "3"


def test_headers_without_end_are_refused(server):
    port = int(server.url.rpartition(":")[2])
    with (
        socket.create_connection(("127.0.0.1", port), timeout=30) as connection,
        suppress(ConnectionError),
    ):
        connection.sendall(
            b"GET /health HTTP/1.1\r\nHost: x\r\nX: " + b"x" * 2 * limits.REQUEST_BYTES
        )
        assert connection.recv(12) == b"HTTP/1.1 400"
    assert server.client().get("/health").is_success


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_request_that_has_begun_is_answered_before_the_end(tmp_path, ending):
    with on_files(tmp_path) as server:
        ana = server.client(ANA)
        body = httpx.Request("POST", "/", json=evaluation(ANA, *ORDERS)).content
        assert ana.get("/ready").is_success

        def slowly():
            yield body[:5]
            assert server.client().get("/health").is_success  # so it has read our first part
            os.kill(server.process.pid, ending)
            eventually(lambda: not is_listening(server))
            yield body[5:]

        assert ana.post("/access/v1/evaluation", content=slowly()).json() == {"decision": True}
        assert server.process.wait(60) == 0


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(server.url.rpartition(":")[2]))) == 0


def test_schemathesis_finds_no_failure(tmp_path):
    checks = (
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
    )
    with on_metastore(tmp_path) as server:
        line = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        line += [
            "--checks",
            ",".join(checks),
            "--phases",
            "fuzzing",
            "--max-examples",
            "8",
            "--seed",
            "1",
        ]
        line += [
            "--header",
            f"Authorization: Bearer {server.token(BOSS, gateway=True)}",
            "--suppress-health-check",
            "all",
        ]
        done = subprocess.run(
            line, capture_output=True, text=True, check=False, cwd=tmp_path, env=without_cloud()
        )
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr
        assert len(server.records()) > 300
