import json
from pathlib import Path

import pytest

from policycore.cli.main import main

SHOP = str(Path(__file__).parents[2] / "examples" / "shop")


@pytest.fixture
def command(capsys):
    def run(name, *arguments, files=SHOP):
        status = main([name, "-f", files, *arguments])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


def test_two_people_get_different_rows(command):
    sql = "SELECT email, spent FROM shop.sales.spending ORDER BY spent DESC LIMIT 1"
    found = [json.loads(command("sql", "--as", who, sql, "--json")[1]) for who in ("ana", "cy")]
    assert found == [
        [{"email": "***@alder.example", "spent": "135.75"}],
        [{"email": "shop@elm.example", "spent": "310.00"}],
    ]


@pytest.mark.parametrize(
    ("who", "sql", "status", "text"),
    [
        ("dee", "SELECT * FROM shop.sales.orders", 1, "PERMISSION_DENIED"),
        ("ana", "SELECT 1; SELECT 2", 2, "one statement"),
        ("ana", "SELECT nothing FROM shop.sales.orders", 2, "nothing"),
        ("ana", "SELECT ?", 2, "DuckDB"),
        ("ana", "SELECT 1 AS a, 2 AS a, now() AS b, array(1) AS c", 0, "1  2"),
    ],
)
def test_exit_statuses(command, who, sql, status, text):
    found, output = command("sql", "--as", who, sql)
    assert found == status
    assert text in output


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "estate.sql").write_text(
        "CREATE TABLE main.s.t (code STRING, n INT); GRANT ALL PRIVILEGES ON CATALOG main TO ana"
    )
    return tmp_path


@pytest.mark.parametrize(
    "saved",
    [
        "code,n\n007,1\n008,2\n",
        "\ufeffN;Code\r\n1;007\r\n;\r\n\r\n2;008\r\n",
        "Export of codes\ncode\tn\n007\t1\n008\t2\n",
    ],
)
def test_a_data_file_is_read_as_people_save_it(command, folder, saved):
    (folder / "Main.s.t.CSV").write_bytes(saved.encode())
    found = command("sql", "--as", "ana", "SELECT * FROM main.s.t", "--csv", files=str(folder))
    assert found == (0, "code,n\n007,1\n008,2\n")


def test_missing_or_bad_data_and_writes_are_bad_input(command, folder):
    def said(sql):
        status, output = command("sql", "--as", "ana", sql, files=str(folder))
        assert status == 2
        return output

    assert "main.s.t.csv" in said("SELECT * FROM main.s.t")
    (folder / "main.s.t.csv").write_text("code,n\na,many\n")
    assert "many" in said("SELECT * FROM main.s.t")
    assert "does not change data files" in said("DELETE FROM main.s.t")


def test_show_prints_the_sql_for_an_engine(command):
    status, output = command("sql", "--as", "ana", "--show", "spark", "TABLE shop.sales.orders")
    assert status == 0
    assert "`shop`.`sales`.`orders`" in output


def test_explain_takes_a_query(command):
    status, output = command("explain", "dee", "--query", "TABLE shop.sales.orders", "--json")
    assert status == 1
    assert json.loads(output)["fix"][-1] == "GRANT SELECT ON TABLE shop.sales.orders TO dee;"
    assert command("explain", "ana", "--query", "SELECT * FROM shop.sales.orders")[0] == 0
    assert command("explain", "ana", "SELECT", "--query", "SELECT 1")[0] == 2
    assert command("explain", "ana", "SELECT")[0] == 2


def test_lineage_has_three_forms(command):
    name = "shop.sales.spending"
    assert "└── (masked 1)" in command("lineage", name, "--as", "ana")[1]
    assert command("lineage", name, "--mermaid", "--downstream")[1].count("-->") == 1
    assert json.loads(command("lineage", name, "--json", "--upstream")[1])["downstream"] == []
    assert command("lineage", name, "--as", "dee")[0] == 1
