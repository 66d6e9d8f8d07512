"""Starts `policycore serve` as users do, on loopback, and calls it."""

import json
import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import httpx

from policycore.server import tokens

UC = "/api/2.1/unity-catalog"
ANA, BO, CY, BOSS = (f"{name}@acme.com" for name in ("ana", "bo", "cy", "boss"))
ESTATE = f"""
CREATE USER `{ANA}`; CREATE USER `{BO}`; CREATE USER `{CY}`; CREATE USER `{BOSS}`;
CREATE GROUP analysts WITH USER `{ANA}`; CREATE GROUP hr WITH USER `{BO}`;
CREATE WORKSPACE bi; CREATE WORKSPACE dev;
ALTER METASTORE OWNER TO `{BOSS}`; ALTER METASTORE SET EXTERNAL ACCESS ON;
GRANT CREATE CATALOG, CREATE EXTERNAL LOCATION ON METASTORE TO `{BOSS}`;
CREATE STORAGE CREDENTIAL role;
CREATE EXTERNAL LOCATION lake URL 's3://lake' WITH (STORAGE CREDENTIAL role);
ALTER EXTERNAL LOCATION lake OWNER TO `{BOSS}`;
CREATE CATALOG prod MANAGED LOCATION 's3://lake/managed'; ALTER CATALOG prod OWNER TO `{BOSS}`;
CREATE SCHEMA prod.sales; ALTER SCHEMA prod.sales OWNER TO `{BOSS}`;
CREATE TABLE prod.sales.orders (id BIGINT COMMENT 'the key', country STRING) LOCATION 's3://lake/sales/orders';
CREATE TABLE prod.sales.orders_private (id BIGINT, country STRING) LOCATION 's3://lake/sales/orders_private';
CREATE FUNCTION prod.sales.hide(v STRING) RETURNS STRING RETURN '***';
CREATE TABLE prod.sales.customers (id BIGINT, email STRING MASK prod.sales.hide) LOCATION 's3://lake/sales/customers';
CREATE TABLE prod.sales.notes (id BIGINT);
CREATE VIEW prod.sales.contacts AS SELECT id, email FROM prod.sales.customers;
ALTER VIEW prod.sales.contacts OWNER TO `{BOSS}`;
CREATE VOLUME prod.sales.files LOCATION 's3://lake/files';
CREATE CATALOG secret; CREATE SCHEMA secret.s; CREATE TABLE secret.s.t (id INT);
CREATE CATALOG bound; CREATE SCHEMA bound.s; CREATE TABLE bound.s.t (id INT);
BIND CATALOG bound TO WORKSPACE bi;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG bound TO analysts;
GRANT USE CATALOG, USE SCHEMA, EXTERNAL USE SCHEMA ON CATALOG prod TO analysts;
GRANT SELECT ON CATALOG prod TO `{BOSS}`;
GRANT SELECT ON prod.sales.orders TO analysts; GRANT SELECT ON prod.sales.customers TO analysts;
GRANT SELECT ON prod.sales.contacts TO analysts; GRANT SELECT ON prod.sales.notes TO analysts;
GRANT READ VOLUME ON VOLUME prod.sales.files TO analysts;
"""
# No client may look for a real account, or for a cloud's metadata address.
NO_CLOUD = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_REGION": "us-east-1",
}


def without_cloud():
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "DATABRICKS_"))}
    return kept | NO_CLOUD


def command(*arguments, **options):
    line = [sys.executable, "-m", "policycore", *map(str, arguments)]
    options = {"env": without_cloud(), "timeout": 120} | options
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


def eventually(is_so, seconds=30):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def evaluation(who, action, name, kind="table", **context):
    subject = who if isinstance(who, dict) else {"type": "user", "id": who}
    asked = {"subject": subject, "action": {"name": action}, "resource": {"type": kind, "id": name}}
    return asked | ({"context": context} if context else {})


class Server:
    def __init__(self, folder: Path, *arguments, env=None):
        self.tokens, self.log = folder / "tokens.jsonl", folder / "server.log"
        self.audit = folder / "policycore-audit.jsonl"
        self.tokens.touch()
        self._clients = []
        line = ["serve", "--tokens", self.tokens, "--port", 0, "--json", *arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "policycore", *map(str, line)],
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=without_cloud() | (env or {}),
            )
        said = b"".join(self.process.stdout.readline() for _ in range(4))
        assert b'"url"' in said, said.decode() + self.log.read_text()
        self.url = json.loads(said)["url"]

    def token(self, principal, workspace=None, gateway=False, lifetime=timedelta(hours=1)):
        return tokens.issue(self.tokens, principal, lifetime, workspace, gateway)[1]

    def client(self, principal=None, secret=None, prefix="", **options):
        secret = secret or (principal and self.token(principal, **options))
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        made = httpx.Client(
            base_url=self.url + prefix, headers=headers, trust_env=False, timeout=60
        )
        self._clients.append(made)
        return made

    def catalog(self, principal, **options):
        return self.client(principal, prefix=UC, **options)

    def sdk(self, principal, **options):
        from databricks.sdk import WorkspaceClient
        from databricks.sdk.config import Config

        token = self.token(principal, **options)
        config = Config(host=self.url, token=token, auth_type="pat", retry_timeout_seconds=5)
        return WorkspaceClient(config=config)

    def records(self):
        return [json.loads(line) for line in self.audit.read_bytes().splitlines()]

    def stop(self):
        for each in self._clients:
            each.close()
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            assert self.stop() == 0
        assert "Traceback" not in self.log.read_text()


def on_files(folder, sql=ESTATE, *arguments, env=None):
    (folder / "estate.sql").write_text(sql)
    return Server(folder, "-f", "estate.sql", *arguments, env=env)


def on_metastore(folder, sql=ESTATE, *arguments, url=None, env=None):
    import policycore

    url = url or folder / "metastore.db"
    policycore.connect(url, initial=policycore.loads(sql)).close()
    return Server(folder, "--metastore", url, *arguments, env=env)


def decide(client, *arguments, **context):
    reply = client.post("/access/v1/evaluation", json=evaluation(*arguments, **context))
    assert reply.status_code == 200, reply.text
    return reply.json()["decision"]
