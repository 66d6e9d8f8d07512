"""`-- policycore: trust`, and the doubt that leads an author to write it."""

import re
from pathlib import Path

import orjson
import pytest

import policycore
from policycore.cli.main import main
from policycore.decision.sight import doubt_about

ANA, HAL = "ana@acme.com", "hal@acme.com"  # only hal is in hr
HR = "is_account_group_member('hr')"
DIGITS = "regexp_replace(v, '[0-9]', '*')"
TRUST = "-- policycore: trust c.s.m\n"


def estate(body=DIGITS, kind="STRING"):
    return f"""
    CREATE USER `{ANA}`; CREATE GROUP hr; ALTER GROUP hr ADD USER `{HAL}`;
    CREATE CATALOG c; CREATE SCHEMA c.s;
    CREATE OR REPLACE FUNCTION c.s.m(v {kind}, region STRING) RETURN {body};
    CREATE TABLE c.s.t (region STRING, v {kind} MASK c.s.m USING COLUMNS (region));
    CREATE TABLE c.s.plain (region STRING, v {kind});
    GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO `account users`;
    """


def sights(engine, column="c.s.t.v"):
    return engine.sees(ANA, column), engine.sees(HAL, column)


def doubt(engine, who=ANA, table="c.s.t"):
    with engine.estate() as held:
        return doubt_about(held, who, "", table, "V")


def documented():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    table = page.split("Since this comes back")[1].split("\n\n")[0].replace("\\|", "|")
    return re.findall(r"(?m)^\| `(.*)` \| `(.*)` \| `(.*)` \|$", table)


@pytest.mark.parametrize(("sound", "leaking", "value"), documented())
def test_the_documented_masks(sound, leaking, value):
    kind = "STRING" if value.startswith("'") else "INT"
    assert sights(policycore.loads(estate(sound, kind))) == ("masked", "masked")
    engine = policycore.loads(estate(leaking, kind))
    assert sights(engine) == ("depends", "depends")
    assert f": {value} comes back as it is." in doubt(engine)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (DIGITS, ("masked", "masked")),
        ("aes_encrypt(v, secret('a', 'b'))", ("masked", "masked")),
        (f"IF({HR}, v, {DIGITS})", ("masked", "clear")),
        (f"IF({HR}, upper(trim(v)), {DIGITS})", ("masked", "depends")),
        (f"IF({HR}, coalesce(v, ''), {DIGITS})", ("masked", "depends")),
        (f"IF({HR} AND v > '5', v, {DIGITS})", ("masked", "depends")),
        (f"IF({HR}, IF(v > '5', v, '-'), {DIGITS})", ("masked", "depends")),
        (f"IF(region = 'EU', v, {DIGITS})", ("depends", "depends")),
        (f"IF(is_member('admins'), v, {DIGITS})", ("depends", "depends")),
        (f"CASE WHEN {HR} THEN v WHEN v LIKE '%-%' THEN {DIGITS} ELSE v END", ("masked", "clear")),
        ("v", ("clear", "clear")),
    ],
)
def test_trust_covers_the_hiding_alone(body, expected):
    engine = policycore.loads(TRUST + estate(body))
    assert sights(engine) == expected
    assert TRUST.strip() not in doubt(engine) + doubt(engine, HAL)
    assert "PC405" not in [each.code for each in engine.lint()]


def test_trust_holds_wherever_the_function_is_called():
    sql = f"""{estate()}
    CREATE FUNCTION c.s.py(v STRING) RETURNS STRING LANGUAGE PYTHON AS $$ return v[:1] $$;
    CREATE FUNCTION c.s.outer(v STRING) RETURN IF({HR}, v, c.s.m(v, ''));
    CREATE FUNCTION c.s.wrapper(v STRING) RETURN c.s.py(v);
    CREATE TABLE c.s.u (v STRING MASK c.s.outer, w STRING MASK c.s.wrapper);
    CREATE VIEW c.s.w AS SELECT c.s.m(v, 'x') v, c.s.py(v) p, c.s.py(v) || v b FROM c.s.plain;
    """
    columns = ["c.s.u.v", "c.s.u.w", "c.s.w.v", "c.s.w.p", "c.s.w.b"]
    engine = policycore.loads(sql)
    assert {engine.sees(ANA, each) for each in columns} == {"depends"}
    assert doubt(engine, table="c.s.w").endswith(TRUST.strip())
    engine = policycore.loads(f"{sql}{TRUST}/* policycore: trust c.s.py */")
    assert [engine.sees(ANA, each) for each in columns] == [*["masked"] * 4, "depends"]
    assert engine.sees(HAL, "c.s.u.v") == "clear"


@pytest.mark.parametrize(
    ("otherwise", "expected", "said"),
    [
        ("regexp_extract(v, '^.*@(.*)$', 1)", "masked", ""),
        ("'***' || right(v, 4)", "masked", ""),
        ("sha2(v, 256)", "masked", ""),
        ("left(v, 4) || '***'", "depends", "nothing proves that the column v of c.s.inner"),
        ("IF(v > '5', 'high', 'low')", "depends", "nothing proves"),
        ("split_part(v, '@', 1)", "depends", "'123-45-6789' comes back"),
    ],
)
def test_a_mask_in_a_view(otherwise, expected, said):
    engine = policycore.loads(f"""{estate()}
    CREATE VIEW c.s.inner AS SELECT IF({HR}, v, {otherwise}) AS v FROM c.s.plain;
    CREATE VIEW c.s.w AS SELECT * FROM c.s.inner""")
    assert sights(engine, "c.s.w.v") == (expected, "clear")
    found = doubt(engine, table="c.s.w")
    assert said in found and bool(said) == bool(found)


def test_the_doubt_is_shown_to_those_whom_it_concerns():
    engine = policycore.loads(estate(f"IF({HR}, v, split_part(v, '@', 1))"))
    engine.execute("CREATE VIEW c.s.w AS SELECT v FROM c.s.t")
    fault = "c.s.m can hand back its whole input: '123-45-6789' comes back as it is"
    advice = f"If the column holds no such value, vouch for it with the line: {TRUST.strip()}"
    assert doubt(engine) == doubt(engine, table="c.s.w") == f"{fault}. {advice}"
    why = engine.explain(ANA, "SELECT", "c.s.t")
    assert fault in str(why) and fault in why.to_dict()["doubts"]["v"]
    assert engine.explain(HAL, "SELECT", "c.s.t").doubts == {}
    found = [(each.line, each.message, each.fix) for each in engine.lint() if each.code == "PC405"]
    assert found == [(4, f"the mask {fault}", advice)]


@pytest.mark.parametrize("body", ["trim(v)", "IF(region = 'EU', v, '*')", "'***' || v"])
def test_a_value_that_is_let_through_is_shown_too(body):
    said = doubt(policycore.loads(estate(body)))
    assert "'123-45-6789' comes back" in said and said.endswith("no one can vouch for.")


def test_no_value_is_shown_unless_it_was_seen_to_come_back():
    for body in ("base64(v)", "IF(c.s.missing(), '*', md5(v))"):  # to vouch would change nothing
        assert doubt(policycore.loads(estate(body))) == ""
    slow = ["regexp_replace(v, '((.*)*)*!', '*')", "ceil(length(v) + v, -999999999)"]
    large = "concat(" + ", ".join(["left(v, 20)"] * 400) + ")"
    for body in ("soundex(v)", "substring_index(length(v) + v, 1, 1)", large, *slow):
        engine = policycore.loads(estate(body))
        assert doubt(engine).startswith("nothing proves that c.s.m hides every value. If it does")
        assert "PC405" not in [each.code for each in engine.lint()]


@pytest.mark.parametrize(
    ("text", "is_trusted"),
    [
        ("--POLICYCORE:  Trust `C`.s.`M` -- it's fine\r\n", True),
        ("USE CATALOG c; USE SCHEMA s; -- policycore: trust m", True),
        ("-- policycore: trust ${catalog}.s.m", True),
        ("COMMENT ON TABLE c.s.t IS 'a\n-- policycore: trust c.s.m\n'", False),
        ("-- do not write policycore: trust c.s.m", False),
    ],
)
def test_how_it_is_written(text, is_trusted):
    engine = policycore.loads(estate() + text, variables={"catalog": "c"})
    assert engine.sees(ANA, "c.s.t.v") == ("masked" if is_trusted else "depends")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("c.s.mm", "cannot trust c.s.mm: no source names such a function"),
        ("c.s.f\nGRANT EXECUTE ON FUNCTION c.s.f TO hr", "no source gives its body"),
        ("c.s.t", "cannot trust c.s.t"),
        ("", "names one function"),
        ("c.s.m, c.s.n", "names one function"),
        ("c.s.m; DROP TABLE c.s.t", "names one function"),
    ],
)
def test_a_wrong_name_is_a_problem(name, said):
    with pytest.raises(policycore.LoadError) as raised:
        policycore.loads(f"{estate()}\n-- policycore: trust {name}\n")
    [problem] = raised.value.problems
    assert said in problem.message and problem.line == 9


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.sql", TRUST),
        ("z.sql", TRUST),
        ("z.py", f"# Databricks notebook source\n# MAGIC %sql\n# MAGIC {TRUST}"),
        ("z.py", "# Databricks notebook source\n# policycore: trust c.s.m\nx = 1\n"),
        (
            "z.ipynb",
            orjson.dumps(
                {"nbformat": 4, "cells": [{"cell_type": "code", "source": ["%sql\n", TRUST]}]}
            ).decode(),
        ),
    ],
)
def test_it_may_stand_in_any_file(tmp_path, file, text):
    (tmp_path / "m.sql").write_text(estate())
    (tmp_path / file).write_text(text)
    assert policycore.load(tmp_path).sees(ANA, "c.s.t.v") == "masked"
    assert policycore.load(*sorted(tmp_path.iterdir())).sees(ANA, "c.s.t.v") == "masked"


def test_it_survives_a_snapshot_and_an_import(tmp_path, capsys):
    (tmp_path / "a.sql").write_text(TRUST + estate())
    policycore.load(tmp_path / "a.sql").save(tmp_path / "a.snapshot")
    assert policycore.load(tmp_path / "a.snapshot").sees(ANA, "c.s.t.v") == "masked"
    assert main(["import", "-f", str(tmp_path / "a.sql")]) == 0
    assert policycore.loads(capsys.readouterr().out).sees(ANA, "c.s.t.v") == "masked"


@pytest.mark.parametrize("first", ["", "DROP FUNCTION c.s.m;"])
def test_it_ends_with_the_function(first):
    engine = policycore.loads(TRUST + estate())
    again = f"CREATE OR REPLACE FUNCTION c.s.m(v STRING, region STRING) RETURN {DIGITS}"
    engine.execute(first + again)
    assert engine.sees(ANA, "c.s.t.v") == "depends"
    engine.execute(TRUST, principal=ANA)
    assert engine.sees(ANA, "c.s.t.v") == "depends"
    engine.execute(TRUST)
    assert engine.sees(ANA, "c.s.t.v") == "masked"


def test_a_trusted_mask_still_runs():
    engine = policycore.loads(TRUST + estate())
    assert "regexp_replace" in engine.rewrite(ANA, "SELECT v FROM c.s.t").sql


@pytest.mark.parametrize("reads", ["c.s.t", "c.s.w"])
def test_diff_still_sees_a_change_of_a_trusted_body(reads):
    def trusted(body):
        view = "CREATE VIEW c.s.w AS SELECT c.s.m(v, region) AS v FROM c.s.plain"
        return policycore.loads(TRUST + estate(body) + view)

    before, after = trusted(DIGITS), trusted("regexp_replace(v, '[0-1]', '*')")
    assert after.sees(ANA, f"{reads}.v") == "masked"
    assert any(reads in each.securables for each in policycore.diff(before, after).gains)


def test_diff_lists_new_trust_and_counts_it_as_no_change_of_access():
    found = policycore.diff(policycore.loads(estate()), policycore.loads(estate() + TRUST))
    assert not found.changes
    assert "function c.s.m is trusted to hide" in str(found)
