import json
from pathlib import Path

import pytest

import policycore
from policycore.cli.main import main


class Folder:
    """Writes sources, and loads them."""

    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def load(self, files, **options):
        """Each file named outright, in the order given."""
        return policycore.load(*(self.write(*each) for each in files.items()), **options)

    def load_all(self, files, **options):
        """The whole folder, with these files in it."""
        for each in files.items():
            self.write(*each)
        return policycore.load(self.path, **options)

    def problems(self, files, **options):
        with pytest.raises(policycore.LoadError) as raised:
            self.load(files, **options)
        return raised.value.problems


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(Path())


@pytest.fixture
def facts():
    def rows(engine, relation="granted"):
        with engine.estate() as estate:
            return set(estate.store.origins(relation))

    return rows


@pytest.fixture
def command(capsys):
    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


# Each view of information_schema that has comments, and how to get a row's name from it.
COMMENTED = {
    "catalogs": "catalog_name",
    "schemata": "schema_name",
    "tables": "table_name",
    "columns": "table_name || '.' || column_name",
    "volumes": "volume_name",
    "routines": "routine_name",
    "external_locations": "external_location_name",
    **{
        f"{n}s": f"{n}_name" for n in ("credential", "connection", "share", "recipient", "provider")
    },
}


@pytest.fixture
def comments():
    """Every comment that the metastore admin finds in information_schema, by its object's name."""
    running = pytest.importorskip("policycore.enforce.running")
    duckdb = pytest.importorskip("duckdb")
    query = " UNION ALL ".join(
        f"SELECT {name}, comment FROM system.information_schema.{view} WHERE comment IS NOT NULL"
        for view, name in COMMENTED.items()
    )

    def read(engine):
        engine = engine.fork()
        engine.execute("CREATE USER root; ALTER METASTORE OWNER TO root")
        return dict(running.GovernedDuckDB(engine, duckdb.connect()).sql("root", query)[1])

    return read
