import hashlib
import os
import subprocess
import sys
from pathlib import Path

import orjson
import pytest
from damage import damaged_bytes, damaged_json
from hypothesis import given, settings
from hypothesis import strategies as st

import policycore
from policycore import LoadError, StorageError
from policycore.cli.main import main
from policycore.persistence import snapshots
from policycore.persistence.errors import Unreadable

SOURCE = Path(__file__).parent / "version1" / "estate.sql"
SMALL = "GRANT ALL PRIVILEGES ON CATALOG prod TO analysts; CREATE TABLE prod.s.t (x INT)"
QUESTION = "analysts", "SELECT", "prod.s.t"


@pytest.fixture
def path(tmp_path):
    policycore.loads(SMALL).save(path := tmp_path / "estate.bin")
    return path


def encoded(engine):
    with engine.estate() as estate:
        return snapshots.encode(estate)


def sections_of(content):
    return [orjson.loads(line) for line in content.splitlines()[1:]]


def sealed(sections, version=1):
    body = b"".join(orjson.dumps(each) + b"\n" for each in sections)
    header = {"format": "policycore-snapshot", "version": version, "bytes": len(body)}
    return orjson.dumps(header | {"sha256": hashlib.sha256(body).hexdigest()}) + b"\n" + body


def refusal(path, content):
    path.write_bytes(content)
    with pytest.raises(LoadError) as raised:
        policycore.load(path, keep_going=True)
    assert raised.value.problems[0].file == str(path)
    return str(raised.value)


def indexes(engine):
    with engine.estate() as estate:
        return [
            {
                k: v if index.unique else set(v)
                for k, v in estate.store.maps[index.number].own.items()
            }
            for relation in estate.store.layout.values()
            for index in relation
        ]


def test_every_index_and_origin_comes_back(tmp_path):
    engine = policycore.load(SOURCE)
    engine.execute(";".join(f"GRANT SELECT ON prod.sales.events TO g{n}" for n in range(20)))
    engine.save(path := tmp_path / "estate.snapshot")
    assert indexes(policycore.load(path)) == indexes(engine)
    assert encoded(policycore.load(path)) == path.read_bytes()


def test_both_evaluators_read_it(path, evaluator):
    assert policycore.load(path, evaluator=evaluator).check(*QUESTION)


def test_the_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    for seed in "12":
        command = [sys.executable, "-m", "policycore", "snapshot", "-f", SOURCE, tmp_path / seed]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
        assert (tmp_path / seed).read_bytes() == encoded(policycore.load(SOURCE))


def test_sources_may_follow_it_but_not_precede_it(path, tmp_path):
    (later := tmp_path / "later.sql").write_text(
        "REVOKE ALL PRIVILEGES ON CATALOG prod FROM analysts"
    )
    assert not policycore.load(path, later).check(*QUESTION).allowed
    with pytest.raises(LoadError, match="can only be the first source"):
        policycore.load(later, path, keep_going=True)


def test_defaults_for_short_names_are_kept_unless_given(path):
    policycore.loads(SMALL, schema="prod.s").save(path)
    assert policycore.load(path).check("analysts", "SELECT", "t")
    assert not policycore.load(path, schema="other").check("analysts", "SELECT", "t")
    assert not policycore.load(path, catalog="prod").check("analysts", "SELECT", "t")


def test_strict_is_kept_and_refuses_saved_assumptions(path):
    with pytest.raises(LoadError, match="assumes analysts"):
        policycore.load(path, strict=True)
    policycore.loads("CREATE CATALOG prod", strict=True).save(path)
    with pytest.raises(LoadError):
        policycore.load(path).execute("GRANT USE CATALOG ON CATALOG prod TO nobody")


def test_problems_are_still_told_and_secrets_are_not_kept(path):
    sql = f"{SMALL}; SET VAR key = 'hunter1';\nDENY SELECT ON prod.s.t TO x; -- hunter2"
    policycore.loads(sql, keep_going=True, variables={"password": "hunter3"}).save(path)
    engine = policycore.load(path)
    assert [(each.line, each.kind) for each in engine.problems] == [(2, "refused")]
    assert "may allow too much" in str(engine.explain(*QUESTION))
    assert b"hunter" not in path.read_bytes()


def test_a_cut_at_any_byte_is_refused(path):
    content = path.read_bytes()
    assert all("cut short" in refusal(path, content[:end]) for end in range(1, len(content)))
    assert "cut short" in refusal(path.with_suffix(".snapshot"), b"")


def test_a_flipped_bit_anywhere_is_refused(path):
    content = path.read_bytes()
    for at in range(len(content)):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        with pytest.raises(LoadError, match=path.name):
            policycore.load(path)


def test_each_refusal_names_its_cause(path):
    content = path.read_bytes()
    *sections, last = sections_of(content)
    assert "version 2, is newer" in refusal(path, sealed([*sections, last], version=2))
    assert "checksum" in refusal(path, content + b"\n")
    assert "CRLF" in refusal(path, content.replace(b"\n", b"\r\n"))
    assert "given twice" in refusal(path, sealed([*sections, last, last]))
    for unknown in ({"relation": "novel"}, {"relation": "may"}, {"columns": ["Other"]}):
        assert "does not know" in refusal(path, sealed([*sections, last | unknown]))


@settings(max_examples=300)
@given(st.data())
def test_damaged_bytes_are_refused_or_harmless(data):
    content = encoded(policycore.loads(SMALL))
    try:
        estate = snapshots.decode(data.draw(damaged_bytes(content)), "compiled")
    except Unreadable:
        return
    assert snapshots.encode(estate) == content


@settings(max_examples=400)
@given(st.data())
def test_any_json_under_a_right_checksum_is_refused_or_well_formed(data):
    sections = sections_of(encoded(policycore.loads(f"{SMALL}; NONSENSE", keep_going=True)))
    at = data.draw(st.integers(0, len(sections) - 1))
    sections[at] = data.draw(damaged_json(sections[at]))
    try:
        estate = snapshots.decode(sealed(sections), "compiled")
    except Unreadable:
        return
    content = snapshots.encode(estate)
    assert snapshots.encode(snapshots.decode(content, "compiled")) == content


def test_saving_keeps_the_mode_and_follows_a_link(path, tmp_path):
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    policycore.loads("").save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert not policycore.load(path).check(*QUESTION)


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("missing/estate.snapshot", "pipe"):
        with pytest.raises(StorageError, match=name):
            policycore.loads("").save(tmp_path / name)


def test_the_command_does_not_write_over_a_source(path, tmp_path, capsys):
    (source := tmp_path / "grants.sql").write_text(SMALL)
    assert main(["snapshot", "-f", str(path), str(source)]) == 2
    assert source.read_text() == SMALL and "is no snapshot" in capsys.readouterr().err
    assert main(["snapshot", "-f", str(source), "-o", str(path), "--json"]) == 0
    assert orjson.loads(capsys.readouterr().out)["bytes"] == path.stat().st_size
    assert main(["check", "-f", str(path), *QUESTION]) == 0
