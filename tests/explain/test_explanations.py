import orjson
import pytest

import policycore
from policycore.datalog.loader import load_program
from policycore.datalog.store import Store
from policycore.engine.backend import Backend
from policycore.explain import explanation, tree
from policycore.metastore.estate import Estate
from policycore.metastore.model import program
from policycore.metastore.session import Settings

SQL = """\
CREATE USER ana; CREATE USER bo; CREATE GROUP team WITH USER bo; CREATE GROUP owners;
CREATE WORKSPACE bi; CREATE WORKSPACE dev;
CREATE CATALOG prod; CREATE SCHEMA prod.`front-desk`; CREATE TABLE prod.`front-desk`.t (id INT);
ALTER CATALOG prod OWNER TO owners;
"""
TABLE = "prod.front-desk.t"
GATES = "GRANT USE CATALOG, USE SCHEMA ON CATALOG prod TO `account users`;"


def engine_with(sql="", **options):
    return policycore.loads(f"{SQL}USE prod.`front-desk`; {sql}", **options)


def test_a_denial_has_every_reason_and_the_narrowest_fix(evaluator):
    engine = engine_with("BIND CATALOG prod TO WORKSPACE bi", evaluator=evaluator)
    why = engine.explain("ana", "MODIFY", TABLE, workspace="dev")
    assert [each[1:] for each in why.missing] == [
        ("USE CATALOG", "prod"),
        ("USE SCHEMA", "prod.front-desk"),
        ("MODIFY", TABLE),
        ("SELECT", TABLE),
    ]
    assert why.remedies == [
        ("GRANT USE CATALOG ON CATALOG prod TO ana;", ("owners",)),
        ("GRANT USE SCHEMA ON SCHEMA prod.`front-desk` TO ana;", ("owners",)),
        ("GRANT MODIFY, SELECT ON TABLE prod.`front-desk`.t TO ana;", ("owners",)),
        ("BIND CATALOG prod TO WORKSPACE dev;", ("owners",)),
    ]
    assert (
        "BIND CATALOG prod TO WORKSPACE dev READ ONLY;"
        in engine.explain("ana", "SELECT", TABLE, workspace="dev").fix
    )
    assert engine.revision == 0 and not engine.check("ana", "MODIFY", TABLE, workspace="dev")


def test_nothing_is_offered_where_nothing_can_help():
    engine = engine_with("BIND CATALOG prod TO WORKSPACE bi")
    assert engine.explain("ana", "SELECT", TABLE).fix == []
    assert engine.explain("ana", "SELECT", TABLE, workspace="bi", compute="no_isolation").fix == []


@pytest.mark.parametrize(
    ("question", "context", "near"),
    [
        (("anna", "SELECT", TABLE), {}, "ana"),
        (("ana", "SELECT", "prod.front-desk.tt"), {}, TABLE),
        (("ana", "SELECT", "prdo.front-desk.t"), {}, TABLE),
        (("ana", "SELECT", TABLE), {"workspace": "deb"}, "dev"),
    ],
)
def test_an_unknown_name_gets_the_nearest_and_no_fix(question, context, near):
    why = engine_with().explain(*question, **context)
    assert [each.hints for each in why.reasons] == [(f"did you mean {near}?",)]
    assert why.unknown and why.fix == []


@pytest.mark.parametrize(
    ("sql", "name", "hint"),
    [
        (
            "GRANT SELECT ON t TO ana;\nREVOKE SELECT ON t FROM ana",
            TABLE,
            "granted at <sql>:5, revoked at <sql>:6",
        ),
        ("GRANT SELECT ON t TO team", TABLE, "group team has this (<sql>:5), and ana is not in it"),
        (
            "CREATE VIEW v AS SELECT 1; GRANT SELECT ON v TO ana;\nCREATE OR REPLACE VIEW v AS SELECT 2",
            "prod.front-desk.v",
            "lost when it was replaced at <sql>:6",
        ),
    ],
)
def test_near_misses_have_their_lines(sql, name, hint):
    assert hint in str(engine_with(GATES + sql).explain("ana", "SELECT", name))


def test_a_group_is_offered_with_what_else_it_gives():
    engine = engine_with(f"{GATES} GRANT SELECT, MODIFY ON t TO team")
    (offer,) = engine.explain("ana", "SELECT", TABLE).groups
    assert offer == ("team", "ALTER GROUP team ADD USER ana;", (f"MODIFY on {TABLE}",), 1)


def test_an_allow_has_every_independent_route():
    engine = engine_with(f"{GATES}\nGRANT SELECT ON t TO team;\nALTER TABLE t OWNER TO bo")
    *_, select = engine.explain("bo", "SELECT", TABLE).routes[0]
    routes = [[(each.text, each.origin.line) for each in route] for route in select.routes]
    assert sorted(routes) == [
        [("bo is a member of team", 1), (f"team was granted SELECT on table {TABLE}", 6)],
        [(f"bo owns table {TABLE}", 7)],
    ]


def test_json_is_stable_and_a_terminal_gets_no_control_character():
    engine = policycore.loads("GRANT SELECT ON a.b.c TO `x\u202e`")
    why = engine.explain("x\u202e", "SELECT", "a.b.c")
    assert "\u202e" not in str(why)
    assert list(orjson.loads(why.to_json())) == [
        *("principal", "action", "resource", "kind", "workspace", "compute", "allowed", "masks"),
        *("row_filter", "row_filters", "missing", "fix", "reasons", "routes", "remedies", "groups"),
        *("edits", "grantee", "assumptions"),
    ]


def message(engine, *question, **context):
    with pytest.raises(policycore.PermissionDenied) as caught:
        engine.require(*question, **context)
    assert not caught.value.explanation.allowed
    return str(caught.value)


def test_the_message_is_in_databricks_words():
    assert message(engine_with(), "ana", "SELECT", TABLE) == (
        "PERMISSION_DENIED: User does not have USE CATALOG on Catalog 'prod'."
    )
    assert message(engine_with(GATES), "ana", "SELECT", TABLE) == (
        f"PERMISSION_DENIED: User does not have SELECT on Table '{TABLE}'."
    )
    assert message(
        engine_with(f"{GATES} BIND CATALOG prod TO WORKSPACE bi"), "ana", "SELECT", TABLE
    ) == ("PERMISSION_DENIED: Catalog 'prod' is not accessible in current workspace")


@pytest.mark.parametrize("grants", ["", "GRANT USE CATALOG ON CATALOG prod TO ana;", GATES])
@pytest.mark.parametrize("action", ["SELECT", "MODIFY", "DROP", "DESCRIBE", "EXECUTE"])
@pytest.mark.parametrize(
    ("name", "secret"),
    [
        ("prod.front-desk.x", "CREATE TABLE x (a INT)"),
        ("prod.front-desk.x", "CREATE VIEW x AS SELECT * FROM t; DROP TABLE t"),
        ("prod.front-desk.x", "CREATE VOLUME x"),
        ("prod.front-desk.x", "CREATE TABLE x (a INT); DROP TABLE x"),
        ("prod.vault.x", "CREATE TABLE prod.vault.x (a INT)"),
        ("vault.s.x", "CREATE TABLE vault.s.x (a INT); BIND CATALOG vault TO WORKSPACE bi"),
    ],
)
def test_the_message_does_not_tell_hidden_from_missing(grants, action, name, secret):
    hidden, missing = engine_with(grants + secret), engine_with(grants)
    assert message(hidden, "ana", action, name) == message(missing, "ana", action, name)


def test_a_new_rule_is_explained_from_its_wording_alone():
    rule = """
#: rule frozen(+Securable)
#:   blocks: {Securable:object} is frozen
#:   fix: ALTER {Securable:sql} UNSET TAGS ('frozen')
frozen(Securable) <= tag(Securable, 'frozen', Value)
obstructed(Principal, 'SELECT', Securable, Workspace, Compute) <= frozen(Securable)
"""
    base = program()
    store = Store(load_program({**base.texts, "new.dl": rule}, base.constants, base.computations))
    with engine_with(f"{GATES} ALTER TABLE t SET TAGS ('frozen')").estate() as source:
        for relation in source.store.layout:
            for row, origin in source.store.origins(relation).items():
                store.add(relation, row, origin)
    store.commit()
    why = policycore.Engine(Backend(Estate(store, Settings({})))).explain("ana", "SELECT", TABLE)
    assert why.reasons[-1].text == f"table {TABLE} is frozen"
    assert why.fix[-1] == "ALTER TABLE prod.`front-desk`.t UNSET TAGS ('frozen');"


def test_a_narrow_terminal_breaks_lines_between_words_but_never_in_sql():
    why = policycore.loads(SQL + GATES).explain("ana", "SELECT", TABLE, workspace="bi")
    parts = [part for line in explanation.lines(why) for part in tree.wrapped(line, 32)]
    assert ["".join(text for text, _ in part) for part in parts][:8] == [
        "DENIED  ana cannot SELECT on",
        "  prod.front-desk.t in workspace",
        "  bi",
        "└─ ✗ ana lacks SELECT on table",
        "     prod.front-desk.t",
        "Fix",
        "└─ GRANT SELECT ON TABLE prod.`front-desk`.t TO ana;",
        "     -- run by owners",
    ]


def test_an_offer_names_the_widest_of_a_groups_many_other_holdings():
    many = "".join(f"GRANT SELECT ON prod.s.t{n:02} TO team;" for n in range(60))
    sql = f"{SQL}{GATES}{many} GRANT SELECT ON prod.`front-desk`.t TO team;"
    engine = policycore.loads(f"{sql} GRANT MODIFY ON SCHEMA prod.s TO team")
    (offer,) = engine.explain("ana", "SELECT", TABLE, workspace="bi").groups
    assert offer.also_gives == ("MODIFY on prod.s", "SELECT on prod.s.t00", "SELECT on prod.s.t01")
    assert offer.also_gives_count == 61


def test_a_user_in_many_groups_gets_each_route_and_no_other():
    groups = "".join(f"CREATE GROUP g{k} WITH USER u;" for k in range(100))
    engine = policycore.loads(
        f"""{groups} CREATE GROUP top WITH GROUP g7; CREATE GROUP far WITH USER w;
        GRANT USE CATALOG ON CATALOG c TO top; GRANT USE CATALOG ON CATALOG c TO far;"""
    )
    text = str(engine.explain("u", "USE CATALOG", "c"))
    assert "u is a member of g7" in text and "g7 is a member of top" in text
    assert text.count("is a member of") == 2
