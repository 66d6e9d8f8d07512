"""`policycore token`, and the tokens of an identity provider."""

import json
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from server.serving import ANA, BOSS, CY, ESTATE, UC, decide, evaluation, on_files, on_metastore

from policycore.cli.main import main
from policycore.server import tokens

pytestmark = pytest.mark.xdist_group("tokens")
ORDERS = "SELECT", "prod.sales.orders"


@pytest.fixture
def token(capsys):
    def run(path, *arguments, status=0):
        assert main(["token", "--tokens", str(path), *arguments]) == status
        said = capsys.readouterr()
        return said.err if status else said.out.strip()

    return run


def status_of(client):
    return client.get(f"{UC}/catalogs").status_code


def test_a_token_is_printed_once_and_only_its_hash_is_kept(token, tmp_path):
    path = tmp_path / "tokens"
    secret = token(path, "Ana@Acme.com", "-w", "bi", "--expires", "2h")
    assert secret.startswith("pc_") and secret[3:] not in path.read_text() + token(path, "--list")
    assert path.stat().st_mode & 0o077 == 0
    (listed,) = json.loads(token(path, "--list", "--json"))
    assert (listed["principal"], listed["workspace"], listed["gateway"]) == (ANA, "bi", False)


def test_a_running_server_follows_new_revoked_and_expired_tokens(server, token):
    for named_by in (lambda made: made["id"], lambda made: made["token"], lambda _: CY):
        made = json.loads(token(server.tokens, CY, "--json"))
        client = server.client(secret=made["token"])
        assert status_of(client) == 200
        token(server.tokens, "--revoke", named_by(made))
        assert status_of(client) == 401
    assert status_of(server.client(ANA, lifetime=timedelta(seconds=-1))) == 401


def test_nothing_that_tells_a_fact_is_open_to_all(server):
    anonymous = server.client()
    for path, methods in anonymous.get("/openapi.json").json()["paths"].items():
        is_open = path in ("/health", "/ready", "/.well-known/authzen-configuration")
        for method in methods:
            assert anonymous.request(method, path).status_code == (200 if is_open else 401), path
    hashed = tokens.read(server.tokens)[-1].sha256 if server.token(ANA) else ""
    for header in ("Basic YW5hOg==", "Bearer", "Bearer pc_guess", f"Bearer {hashed}"):
        reply = anonymous.get(f"{UC}/catalogs", headers={"Authorization": header})
        assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_file_saved_by_an_editor_reads_the_same_and_a_bad_line_stops_every_token(token, tmp_path):
    with on_files(tmp_path) as server:
        client = server.client(ANA)
        server.tokens.write_bytes(b"\xef\xbb\xbf\r\n" + server.tokens.read_bytes().strip())
        assert status_of(client) == status_of(server.client(BOSS)) == 200
        whole = server.tokens.read_bytes()
        server.tokens.write_bytes(whole + b'{"revok')
        assert status_of(client) == client.get("/ready").status_code == 503
        assert "tokens.jsonl:4" in token(server.tokens, ANA, status=2)
        server.tokens.unlink()
        assert status_of(client) == 503
        server.tokens.write_bytes(whole)
        assert status_of(client) == 200


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ((), "give one of"),
        ((ANA, "--expires", "never"), "--expires"),
        ((" ana",), "not a valid principal"),
        (("RECIPIENT r", "--gateway"), "no gateway"),
        ((ANA, "--profile", "p", "--url", "https://x"), "RECIPIENT name"),
        (("RECIPIENT r", "--profile", "p", "--url", "http://example.com"), "https://"),
        (("--list",), "No such file"),
    ],
)
def test_a_mistake_makes_no_token(token, tmp_path, arguments, says):
    assert says in token(tmp_path / "tokens", *arguments, status=2)
    assert not (tmp_path / "tokens").exists()


def test_a_file_of_another_sort_is_left_alone(token, tmp_path):
    (path := tmp_path / "grants.sql").write_text("GRANT SELECT ON a.b.c TO d;")
    assert "grants.sql:1" in token(path, ANA, status=2)
    assert path.read_text() == "GRANT SELECT ON a.b.c TO d;"


KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))


class Provider(BaseHTTPRequestHandler):
    is_down = False

    def do_GET(self):
        url = f"http://127.0.0.1:{self.server.server_port}"
        key = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {
            "kid": "one",
            "alg": "ES256",
        }
        self.send_response(500 if Provider.is_down else 200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"issuer": url, "jwks_uri": f"{url}/keys", "keys": [key]}).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def signed_in(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        issuer = f"http://127.0.0.1:{provider.server_port}"
        options = (
            "--oidc-issuer",
            issuer,
            "--oidc-audience",
            "policycore",
            "--oidc-principal-claim",
            "email",
        )
        sql = f"{ESTATE} GRANT CREATE CATALOG ON METASTORE TO hr;"
        with on_metastore(tmp_path_factory.mktemp("oidc"), sql, *options, "-w", "bi") as server:

            def client(key=KEY, algorithm="ES256", **claims):
                usual = {"iss": issuer, "aud": "policycore", "exp": time.time() + 600, "email": CY}
                stated = {
                    name: value for name, value in (usual | claims).items() if value is not None
                }
                key = key and jwt.Key.load(key, algorithm)
                return server.client(secret=jwt.encode(stated, key, algorithm, {"kid": "one"}))

            Provider.is_down = True
            assert status_of(client()) == 503
            Provider.is_down = False
            yield client
        provider.shutdown()


def test_an_identity_provider_vouches_for_a_name_and_its_groups(signed_in):
    assert not decide(signed_in(), CY, *ORDERS)
    analyst = signed_in(groups=["analysts"])
    assert decide(analyst, CY, *ORDERS) and decide(analyst, CY, "SELECT", "bound.s.t")
    assert analyst.get(f"{UC}/tables/prod.sales.orders").status_code == 200
    assert analyst.post("/access/v1/evaluation", json=evaluation(ANA, *ORDERS)).status_code == 403


def test_its_groups_count_for_writes_and_the_creator_owns(signed_in):
    def create(name, **claims):
        return signed_in(**claims).post(f"{UC}/catalogs", json={"name": name})

    assert create("mine").status_code == 403
    assert create("mine", groups=["hr"]).json()["owner"] == CY
    assert "has no user new@acme.com" in create("theirs", groups=["hr"], email="new@acme.com").text


@pytest.mark.parametrize(
    "claims",
    [
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "a shared secret that is 32 bytes long", "algorithm": "HS256"},
        *({claim: value} for claim in ("iss", "aud") for value in (None, "another")),
        *({"exp": value} for value in (None, 1)),
        {"nbf": 4_000_000_000},
        *({"email": value} for value in (None, "", 7, "RECIPIENT globex", "a\0\0hr")),
        {"email_verified": False},
        {"groups": {"hr": True}},
        *({"_claim_names": value} for value in ({"groups": "src1"}, 5)),
    ],
    ids=lambda claims: str({k: v for k, v in claims.items() if k != "key"}),
)
def test_a_token_that_is_not_sound_is_refused(signed_in, claims):
    assert status_of(signed_in(**claims)) == 401


def test_a_login_cannot_be_a_group_and_ends_when_it_expires(signed_in):
    assert status_of(signed_in(email="analysts")) == 400
    assert status_of(signed_in(exp=time.time() - 2)) == 401  # within what clocks may differ by
