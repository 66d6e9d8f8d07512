"""Whatever a load depends on, a change to it is noticed."""

import json
import os
import threading
import time
from pathlib import Path

import pytest

import policycore
from policycore.engine import cached_loading
from policycore.persistence.loads import installation
from policycore.sources import disk


def grant(who):
    return f"GRANT USE CATALOG ON CATALOG c TO {who};"


def tf(who):
    return f'resource "databricks_grant" "g" {{\ncatalog = "c"\nprincipal = {who}\nprivileges = ["USE_CATALOG"]\n}}\n'


def schema(name):
    return f"resources: {{schemas: {{{name}: {{catalog_name: c, name: {name}}}}}}}"


def profile(catalog):
    return f"p: {{target: t, outputs: {{t: {{type: databricks, catalog: {catalog}, schema: s}}}}}}"


NOTEBOOK = "-- Databricks notebook source\n"
RUN = {"src/a.sql": NOTEBOOK + "-- MAGIC %run ../lib/b"}
IMPORT = {
    "src/a.py": f'from lib import WHO\nspark.sql(f"{grant("{WHO}")}")',
    "lib.py": "WHO = 'ana'",
}
MODULE = {"src/main.tf": 'module "m" { source = "../m" }', "m/main.tf": tf('"ana"')}
VARIABLE = {"src/main.tf": 'variable "who" { default = "ana" }\n' + tf("var.who")}
DOWNLOAD = {"src/main.tf": 'module "m" { source = "a/b/databricks" }', "src/.terraform/m/main.tf": tf('"bob"')}  # fmt: skip
DOWNLOADED = json.dumps({"Modules": [{"Key": "m", "Source": "a/b/databricks", "Dir": ".terraform/m"}]})  # fmt: skip
BUNDLE = {"src/databricks.yml": "bundle: {name: b}\ninclude: [../parts/*.yml]", "parts/a.yml": schema("a")}  # fmt: skip
DBT = {
    "src/dbt_project.yml": "name: p\nprofile: p",
    "src/models/m.sql": "select 1 as a",
    "profiles.yml": profile("one"),
}

# The files before, and the change. Only `src` is named, so each file outside it is one followed.
CHANGES = {
    "content of the same size": ({"src/a.sql": grant("ana")}, {"src/a.sql": grant("bob")}),
    "a new file": ({"src/a.sql": grant("ana")}, {"src/deep/b.sql": grant("bob")}),
    "a file removed": ({"src/a.sql": grant("ana"), "src/b.sql": grant("bob")}, {"src/b.sql": None}),
    "a file that was passed over": ({"src/a.sql": "", "src/b.csv": "a,b\n1,2"}, {"src/b.csv": "group,member\ng,a@b.c"}),
    "a folder turned environment": ({"src/a.sql": "", "src/v/b.sql": grant("bob")}, {"src/v/pyvenv.cfg": ""}),
    "a link to a file": ({"a": grant("ana"), "b": grant("bob"), "src/a.sql": Path("../a")}, {"src/a.sql": Path("../b")}),
    "a link to a folder": ({"a/x.sql": grant("ana"), "b/x.sql": grant("bob"), "src": Path("a")}, {"src": Path("b")}),
    "a link that led nowhere": ({"src/a.sql": Path("../a")}, {"a": grant("ana")}),
    "a notebook that is run": (RUN | {"lib/b.sql": NOTEBOOK + grant("ana")}, {"lib/b.sql": NOTEBOOK + grant("bob")}),
    "a notebook that was missing": (RUN, {"lib/b.sql": NOTEBOOK + grant("bob")}),
    "a notebook now linked from outside": (RUN | {"lib/b.sql": NOTEBOOK, "../b.sql": NOTEBOOK}, {"lib/b.sql": Path("../../b.sql")}),
    "the top of the repository": (RUN | {"lib/b.sql": NOTEBOOK + grant("ana")}, {"src/.git": ""}),
    "an imported module": (IMPORT, {"lib.py": "WHO = 'bob'"}),
    "a module that comes first": (IMPORT, {"lib/__init__.py": "WHO = 'bob'"}),
    "a file that code reads": ({"src/a.py": "spark.sql(open('q.sql').read())", "q.sql": grant("ana")}, {"q.sql": grant("bob")}),
    "a Terraform module": (MODULE, {"m/main.tf": tf('"bob"')}),
    "a new file of a module": (MODULE, {"m/override.tf": tf('"bob"')}),
    "a hidden file of values": (VARIABLE | {"src/terraform.tfvars": Path("../.v"), ".v": ""}, {".v": 'who = "bob"'}),
    "file()": ({"src/main.tf": tf('file("../who")'), "who": "ana"}, {"who": "bob"}),
    "fileexists()": ({"src/main.tf": tf('fileexists("../x") ? "bob" : "ana"')}, {"x": ""}),
    "fileset()": ({"src/main.tf": tf('join("-", fileset("../t", "**"))'), "t/a": ""}, {"t/d/b": ""}),
    "a downloaded module": (DOWNLOAD, {"src/.terraform/modules/modules.json": DOWNLOADED}),
    "an included file": (BUNDLE, {"parts/a.yml": schema("b")}),
    "a new match of an include": (BUNDLE, {"parts/b.yml": schema("b")}),
    "a dbt profile": (DBT, {"profiles.yml": profile("two")}),
    "a nearer dbt profile": (DBT, {"src/.dbt/profiles.yml": profile("two")}),
    "dbt's ignore file": (DBT, {"src/.dbtignore": "m.sql"}),
    "the settings": ({"src/a.sql": grant("${who}")}, {"pyproject.toml": "[tool.policycore.variables]\nwho = 'bob'"}),
}  # fmt: skip
EVERYTHING = "import", "--keep-going", "-v", "-f", "src"


@pytest.mark.parametrize(("files", "change"), CHANGES.values(), ids=CHANGES)
def test_a_change_on_the_disk(project, files, change):
    project.write(files)
    before = project.run_twice(*EVERYTHING)
    times = {name: os.stat(name) for name in change if os.path.isfile(name)}
    project.write(change)
    for name in filter(os.path.isfile, times):
        os.utime(name, ns=(times[name].st_atime_ns, times[name].st_mtime_ns))
    assert project.run_twice(*EVERYTHING) != before


@pytest.mark.parametrize(
    "option",
    ["--var=who=bob", "--catalog=other", "--schema=other.s", "--strict", "--exclude=b.sql"],
)
def test_another_option(project, option):
    project.write({"src/a.sql": grant("${who}"), "src/b.sql": "GRANT SELECT ON s.t TO ana"})
    assert project.run_twice(*EVERYTHING) != project.run_twice(*EVERYTHING, option)


def test_another_order_spelling_or_current_folder(project, monkeypatch):
    project.write({"a.sql": grant("ana"), "b.sql": "REVOKE USE CATALOG ON CATALOG c FROM ana"})
    project.write({"other/a.sql": grant("bob")})
    ask = "explain", "ana", "USE CATALOG", "c"
    given = (["a.sql", "b.sql"], ["b.sql", "a.sql"], ["other/../a.sql"], ["a.sql"])
    answers = [project.run_twice(*ask, *(f"-f{each}" for each in paths)) for paths in given]
    monkeypatch.chdir("other")
    answers.append(project.run_twice(*ask, "-fa.sql"))
    assert len({*answers[:1], *answers[2:]}) == 4 and answers[1] != answers[0]


def test_another_home_folder(project, monkeypatch):
    project.write(DBT)
    before = project.run_twice(*EVERYTHING)
    monkeypatch.setenv("HOME", os.getcwd())  # whose profile is never read
    assert project.run_twice(*EVERYTHING) != before


def test_a_file_that_changes_during_the_load(project, monkeypatch):
    project.write({"src/a.sql": grant("ana")})
    load = cached_loading.load_for_few_checks

    def load_and_edit(*sources, **options):
        engine = load(*sources, **options)
        project.write({"src/a.sql": grant("bob")})
        return engine

    monkeypatch.setattr(cached_loading, "load_for_few_checks", load_and_edit)
    assert "TO ana" in project.run(*EVERYTHING)[1]
    assert "TO bob" in project.run(*EVERYTHING)[1]


def test_a_load_that_saw_two_contents_of_a_file_is_not_kept(project):
    project.write({"a.sql": grant("ana")})

    def edit(*_):
        project.write({"a.sql": grant("bob")})

    engine = cached_loading.load_cached("a.sql", "a.sql", progress=edit)
    assert all(engine.check(each, "USE CATALOG", "c").allowed for each in ("ana", "bob"))
    assert project.entries == []


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_neither_kept_nor_used_up(project):
    project.write({"a.sql": grant("ana")})
    project.run_twice("import", "a.sql")
    kept = project.entries[0].read_bytes()
    os.remove("a.sql")
    os.mkfifo("a.sql")
    assert disk.ask_again(("read_bytes", "a.sql")) == b""
    for who in ("bob", "cy"):
        threading.Thread(target=Path("a.sql").write_text, args=[grant(who)], daemon=True).start()
        assert f"TO {who}" in project.run("import", "a.sql")[1]
    assert [each.read_bytes() for each in project.entries] == [kept]


@pytest.fixture
def code(project, tmp_path, monkeypatch):
    """A stand-in for the installation. `restart` stands for a process that starts later."""
    project.write({"src/a.sql": grant("ana"), "../code/rules/a.dl": "1", "../code/rules/b.dl": ""})
    project.write({"../site/sqlglot-1.dist-info/RECORD": ""})
    monkeypatch.setattr(installation, "_OWN_FOLDERS", [tmp_path / "code"])
    monkeypatch.syspath_prepend(tmp_path / "site")

    def restart(delay=3):
        monkeypatch.setattr(policycore, "_imported_at", time.time() + delay)

    restart()
    project.run_twice(*EVERYTHING)
    return restart


UPGRADES = [
    {"../code/rules/a.dl": "2"},
    {"../code/rules/b.dl": None},
    {"../code/new.py": ""},
    {"../site/sqlglot-2.dist-info/RECORD": ""},
]


@pytest.mark.parametrize("change", UPGRADES, ids=min)
def test_other_code_rules_or_libraries(project, code, change):
    project.write(change)
    code()
    project.run(*EVERYTHING)
    assert (project.loads, len(project.entries)) == (1, 1)
    project.run(*EVERYTHING)
    assert project.loads == 0


@pytest.mark.parametrize("change", UPGRADES, ids=min)
def test_code_that_changes_under_a_process_is_not_vouched_for(project, code, change):
    time.sleep(0.05)
    code(delay=0)
    project.write(change)
    project.run(*EVERYTHING)
    code()
    project.run(*EVERYTHING)
    assert project.loads == 1


def test_the_installation_covers_this_package_and_its_rules():
    covered = {each.name for top in installation._OWN_FOLDERS for each in top.rglob("*")}
    assert {"grammar.lark", "privileges.toml", "1_may.dl", "loading.py"} <= covered
