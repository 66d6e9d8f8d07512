"""Files in the encodings that Windows, PowerShell and Excel save."""

import codecs
import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policycore.cli.main import main
from policycore.sources.decoding import decode

WESTERN = ["Ärzte", "équipe_données", "Señoras", "direção", "sjukvård", "œuvres — €", "Þjóð"]


@pytest.mark.parametrize("group", WESTERN)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_name_keeps_its_letters(folder, facts, group, encoding):
    people = f"group,member\r\n{group},ana@acme.com\r\n"
    sql = f"-- coding: latin-1, “as agreed”\nGRANT BROWSE ON CATALOG a TO `{group}`;"
    engine = folder.load({"people.csv": people.encode(encoding), "g.sql": sql.encode(encoding)})
    assert facts(engine, "member") == {("ana@acme.com", group)}
    assert facts(engine) == {("a", "BROWSE", group)}


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_unicode_is_never_misread(text):
    assert decode(text.encode()) == text
    assert decode(codecs.BOM_UTF8 + text.encode()) == text
    assert decode(codecs.BOM_UTF16_BE + text.encode("utf-16-be")) == text


@pytest.mark.parametrize(
    "content",
    [
        "аналитики".encode("cp1251"),
        "Ärzte".encode() + " Señoras".encode("cp1252"),
        "分析者".encode() + b"\xe9",
        b"\x03\x04\xff",
    ],
    ids=["Cyrillic", "two encodings", "a stray byte", "binary"],
)
def test_what_would_be_garbled_is_refused_with_its_line(folder, content):
    (problem,) = folder.problems({"people.csv": b"group,member\n" + content + b",ana@acme.com"})
    assert "not text in UTF-8" in problem.message and "line 2" in problem.advice


def test_utf16_that_is_cut_short_is_refused(folder):
    (problem,) = folder.problems({"g.sql": "GRANT BROWSE ON CATALOG a TO x".encode("utf-16")[:-1]})
    assert "not text in UTF-8" in problem.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_data_of_a_query_keeps_its_letters(folder, command, encoding):
    pytest.importorskip("duckdb")
    folder.write(
        "g.sql", "CREATE TABLE a.b.c (name STRING); GRANT ALL PRIVILEGES ON CATALOG a TO x"
    )
    folder.write("a.b.c.csv", "name\r\nZoë — €\r\n".encode(encoding))
    status, out, _ = command("sql", "-f", ".", "--as", "x", "--csv", "SELECT name FROM a.b.c")
    assert (status, out.splitlines()) == (0, ["name", "Zoë — €"])


def test_import_writes_utf8_whatever_the_locale(folder, monkeypatch):
    folder.write("people.csv", "group,member\nzespół,ana@acme.com")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(saved := io.BytesIO(), "cp1252"))
    assert main(["import", "people.csv"]) == 0
    sys.stdout.flush()
    assert "`zespół`".encode() in saved.getvalue()
