"""A fact that is added to the rules follows DROP and RENAME, by the names of its columns alone."""

import pytest

from policycore.datalog.loader import load_program
from policycore.datalog.store import Store
from policycore.language.parser import parse
from policycore.language.variables import Variables
from policycore.metastore.apply import apply_all
from policycore.metastore.estate import Estate
from policycore.metastore.model import program
from policycore.metastore.session import Settings

NEW = """
#: fact steward(Table, Column, Principal, Workspace, Policy)
#: fact former_steward(Principal)
#:   outlives: Principal
"""
SETUP = """
CREATE USER ana; CREATE WORKSPACE bi; CREATE TABLE c.s.t (id INT, email STRING);
CREATE TABLE c.s.other (id INT, email STRING);
CREATE POLICY p ON CATALOG c TO `account users` DENY MANAGE ACCESS CONTROL FOR TABLES;
"""
ROW = ("c.s.t", "email", "ana", "bi", "c#p")


@pytest.mark.parametrize(
    ("statement", "rows", "former"),
    [
        ("DROP USER ana", [], "ana"),
        ("DROP WORKSPACE bi", [], "ana"),
        ("DROP POLICY p ON CATALOG c", [], "ana"),
        ("ALTER TABLE c.s.t DROP COLUMN email", [], "ana"),
        ("ALTER TABLE c.s.other DROP COLUMN email", [ROW], "ana"),
        ("ALTER USER ana RENAME TO anna", [("c.s.t", "email", "anna", "bi", "c#p")], "anna"),
        ("ALTER TABLE c.s.t RENAME COLUMN email TO mail", [("c.s.t", "mail", *ROW[2:])], "ana"),
    ],
)
def test_a_new_fact_follows_what_it_names(statement, rows, former):
    base = program()
    store = Store(load_program({**base.texts, "new.dl": NEW}, base.constants, base.computations))
    session = Estate(store, Settings({})).session()
    session.add("principal", "account users", "GROUP")
    session.add("steward", *ROW)
    session.add("former_steward", "ana")
    assert apply_all(session, parse(SETUP + statement, "t.sql", Variables({})), lambda x: x) == []
    assert list(store.origins("steward")) == rows
    assert list(store.origins("former_steward")) == [(former,)]
