"""Catalogs that a workspace reports on one storage root load, and survive `import`."""

import orjson

import policycore
from policycore.cli.main import main


def test_a_reported_shared_root_loads_and_is_printed_so_that_it_loads_back(tmp_path, capsys):
    roots = {
        "one": "s3://b/kept",
        "two": "s3://b/kept",
        "three": "s3://b/kept/3",
        "own": "s3://b/x",
    }
    catalogs = [
        {"name": name, "metastore_id": "m", "storage_root": root} for name, root in roots.items()
    ]
    path = tmp_path / "catalogs.json"
    path.write_bytes(orjson.dumps({"catalogs": catalogs}))
    assert main(["import", str(path)]) == 0
    sql = capsys.readouterr().out
    assert sql.count("FORCE") == 3
    for engine in (policycore.load(path), policycore.loads(sql)):
        assert {name: engine.storage_location(name) for name in roots} == roots
