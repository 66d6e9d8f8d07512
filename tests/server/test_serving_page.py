"""Runs the commands of docs/serving.md, on free ports."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from server.serving import without_cloud

ROOT = Path(__file__).parents[2]


def test_the_commands_of_the_page_give_what_it_says(minio, tmp_path):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs" / "serving.md").read_text())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    script = (
        "".join(blocks)
        .replace("8181", port)
        .replace("http://127.0.0.1:9000", minio["AWS_ENDPOINT_URL"])
    )
    for key in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        script = script.replace(f"{key}=minioadmin", f"{key}={minio[key]}")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = without_cloud() | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    # With no keys at all, a client that was refused would ask a cloud's metadata address for some.
    env |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "opens-nothing")
    env |= {"AWS_METADATA_ENDPOINT": minio["AWS_ENDPOINT_URL"], "no_proxy": "127.0.0.1"}
    with (tmp_path / "output").open("w+") as output:
        line = ["bash", "-ec", f"trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n{script}"]
        done = subprocess.run(
            line, cwd=tmp_path, env=env, stdout=output, stderr=output, check=False, timeout=180
        )
    said = (tmp_path / "output").read_text()
    assert done.returncode == 0, said
    promised = re.findall(r"(?m)^# (.*?)(?:\.\.\.)?$", script)
    assert len(promised) == 3 and all(each in said for each in promised), said
