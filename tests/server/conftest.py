import os
import shutil
import socket
import subprocess

import httpx
import pytest
from server import serving


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch):
    for name in os.environ.keys() - serving.without_cloud().keys():
        monkeypatch.delenv(name)
    for name, value in serving.NO_CLOUD.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Read-only, on `serving.ESTATE`."""
    with serving.on_files(tmp_path_factory.mktemp("served")) as started:
        yield started


@pytest.fixture(scope="module")
def gateway(server):
    return server.client("gateway", gateway=True)


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    """The environment in which a server vends credentials for a MinIO of our own."""
    if not (program := shutil.which("minio")):
        pytest.skip("no `minio` on the PATH: `source .ci/minio` installs one")
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        address, console = (f"127.0.0.1:{each.getsockname()[1]}" for each in (one, two))
    user, password, folder = "dummy-user", "dummy-cloud-password", tmp_path_factory.mktemp("minio")
    settings = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "HOME": str(folder)}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CI_CD": "on"}
    line = [program, "server", "--quiet", "--address", address, "--console-address", console]

    def is_up():
        try:
            return httpx.get(f"http://{address}/minio/health/cluster", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(
        [*line, folder / "data"], env=settings, stdout=subprocess.DEVNULL
    ) as running:
        try:
            serving.eventually(is_up)
            yield {
                "AWS_ENDPOINT_URL": f"http://{address}",
                "AWS_ACCESS_KEY_ID": user,
                "AWS_SECRET_ACCESS_KEY": password,
            }
        finally:
            running.kill()
