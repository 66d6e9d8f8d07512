"""`describe` and `search`: what they find, and that what is hidden has no effect on them."""

import json
import random
from contextlib import suppress

import pytest

import policycore
from policycore.analysis import describing, searching

ESTATE = """
CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE WORKSPACE bi; CREATE WORKSPACE lab;
CREATE CATALOG prod COMMENT 'Live data'; CREATE SCHEMA prod.sales; CREATE SCHEMA prod.hr;
CREATE TABLE prod.sales.customers (id INT, emailAddress STRING COMMENT 'Where we write', city STRING)
  COMMENT 'Everyone who has bought' LOCATION 's3://lake/customers';
ALTER TABLE prod.sales.customers OWNER TO cy; ALTER TABLE prod.sales.customers SET TAGS ('tier' = 'gold');
ALTER TABLE prod.sales.customers ALTER COLUMN emailAddress SET TAGS ('pii');
CREATE TABLE prod.sales.customer_addresses (customer_id INT, street STRING COMMENT 'Rue, or Straße');
CREATE TABLE prod.sales.orders (customer_id INT, total INT) COMMENT 'Sales of the café. 顧客の注文';
CREATE TABLE prod.sales.ProductCategories AS SELECT total FROM prod.sales.orders;
CREATE VIEW prod.sales.big AS SELECT total, total * 2 AS twice FROM prod.sales.orders WHERE 'zebra' > '';
CREATE VIEW prod.sales.kpis WITH METRICS LANGUAGE YAML AS $$
version: 1.1
source: prod.sales.orders
comment: Key figures
measures:
  - {name: revenue, expr: sum(total), display_name: Net Takings, synonyms: [turnover], comment: Net}
$$;
CREATE VOLUME prod.sales.`in-box`; CREATE FUNCTION prod.sales.vat(net INT) RETURNS INT RETURN net / 5;
COMMENT ON COLUMN prod.sales.unlisted.note IS 'Free text';
CREATE TABLE prod.hr.salaries (pay INT); CREATE VOLUME prod.hr.salaries;
CREATE TABLE prod.hr.gone (a INT); DROP TABLE prod.hr.gone;
GRANT USE CATALOG ON CATALOG prod TO ana; GRANT USE SCHEMA, SELECT ON SCHEMA prod.sales TO ana;
GRANT USE SCHEMA ON SCHEMA prod.hr TO ana; GRANT READ VOLUME ON VOLUME prod.hr.salaries TO ana;
GRANT BROWSE ON CATALOG prod TO bo;
"""


def asker(principal, workspace):
    return {"workspace": workspace} | ({"principal": principal} if principal else {})


def describe(engine, name, principal=None, workspace=None):
    return engine.describe(name, **asker(principal, workspace))


def search(engine, text, principal=None, workspace=None, **options):
    return engine.search(text, **asker(principal, workspace), **options)


def found(*arguments, **options):
    return [each.name.rpartition(".")[2] for each in search(*arguments, **options)]


def outcome(*arguments):
    try:
        return describe(*arguments)
    except policycore.PolicyError as error:
        return type(error), str(error), vars(error)


@pytest.fixture
def engine():
    return policycore.loads(ESTATE)


def test_a_table_is_described(engine):
    table = describe(engine, "prod.sales.customers", "ana")
    assert (table.kind, table.owner, table.comment) == ("TABLE", "cy", "Everyone who has bought")
    assert (table.tags, table.location) == ({"tier": "gold"}, "s3://lake/customers")
    email = table.columns[1]
    assert (email.name, email.type) == ("emailAddress", "string")
    assert (email.comment, email.tags) == ("Where we write", {"pii": ""})
    with pytest.raises(AttributeError):
        table.owner = "ana"


def test_views_and_functions_have_their_types(engine):
    view = describe(engine, "prod.sales.big")
    assert [(each.name, each.type) for each in view.columns] == [("total", "int"), ("twice", "int")]
    function = describe(engine, "prod.sales.vat")
    assert (function.parameters, function.returns) == ((("net", "INT"),), "INT")
    metrics = describe(engine, "prod.sales.kpis", "bo")
    assert metrics.comment == "Key figures"
    assert metrics.columns == (
        describing.ColumnDescription(
            "revenue", "bigint", "Net", {}, "Net Takings", ("turnover",), True
        ),
    )
    assert [each.name for each in describe(engine, "prod.sales.unlisted").columns] == ["note"]


def test_browsing_shows_no_definition(engine):
    assert "zebra" in describe(engine, "prod.sales.big", "ana").definition
    assert describe(engine, "prod.sales.big", "bo").definition is None
    assert describe(engine, "prod.sales.productcategories").definition is None
    assert found(engine, "zebra") == []


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("PROD.Sales.`orders`", "prod.sales.orders"),
        ("orders", "prod.sales.orders"),
        ("sales.orders", "prod.sales.orders"),
        ("schema hr", "prod.hr"),
        ("prod.hr.salaries", "prod.hr.salaries"),
        ("VOLUME prod.hr.salaries", "VOLUME prod.hr.salaries"),
        ("prod.sales.in-box", "VOLUME prod.sales.`in-box`"),
    ],
)
def test_names_are_resolved_as_check_resolves_them(written, name):
    assert describe(policycore.loads(ESTATE, catalog="prod", schema="sales"), written).name == name


def test_a_hidden_table_does_not_stand_in_the_way_of_a_volume(engine):
    assert describe(engine, "prod.hr.salaries", "ana").kind == "VOLUME"


def test_only_visible_names_are_suggested(engine):
    with pytest.raises(policycore.PermissionDenied, match=r"Did you mean prod.sales.orders\?"):
        describe(engine, "prod.sales.ordrs", "ana")
    with pytest.raises(policycore.PermissionDenied, match=r"cannot DESCRIBE it\.$"):
        describe(engine, "prod.sales.ordrs", "cy")


@pytest.mark.parametrize(
    "name", ["prod.hr.gone", "DROPPED TABLE prod.hr.gone", "", "a.`b", None, []]
)
def test_a_bad_name_is_a_request_error(engine, name):
    with pytest.raises(policycore.RequestError):
        describe(engine, name)


def test_every_match_can_be_described_checked_and_written_as_json(engine):
    matches = search(engine, "a b c d e g i k n o p s t u v", "bo", limit=10**30)
    assert len(matches) > 10
    for match in matches:
        description = describe(engine, match.name, "bo")
        assert (description.name, description.kind) == (match.name, match.kind)
        assert description.comment == match.comment
        assert engine.check("bo", "DESCRIBE", match.name)
        for plain in (match.to_dict(), description.to_dict()):
            assert json.loads(json.dumps(plain)) == plain


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("customer", "customers customer_addresses orders"),
        ("customer email", "customers"),
        ("the e-mail of a customer", "customers"),
        ("CustomerAddress", "customer_addresses customers"),
        ("customeraddresses", "customer_addresses"),
        ("cust", "customers customer_addresses orders"),
        ("custmer emial", "customers"),
        ("cities", "customers"),
        ("product category", "productcategories"),
        ("categories", "productcategories"),
        ("turnover", "kpis"),
        ("takings", "kpis"),
        ("figures", "kpis"),
        ("pii", "customers"),
        ("tier=gold", "customers"),
        ("CAFE", "orders"),
        ("strasse", "customer_addresses"),
        ("注文", "orders"),
        ("free text", "unlisted"),
        ("sales", "sales orders"),
        ("hr salary volume", "salaries"),
        ("prod.sales.orders", "orders"),
        ("gone", ""),
        ("xylophone", ""),
        (" .*? ", ""),
    ],
)
def test_what_a_search_finds(engine, text, expected):
    assert found(engine, text) == expected.split()


def test_names_rank_above_synonyms_columns_tags_and_comments():
    engine = policycore.loads("""
        CREATE TABLE c.s.a (x INT COMMENT 'risk'); CREATE TABLE c.s.b (x INT) COMMENT 'risk risk';
        ALTER TABLE c.s.d SET TAGS ('risk'); CREATE TABLE c.s.e (risk INT);
        CREATE VIEW c.s.f WITH METRICS LANGUAGE YAML AS $$
          {version: 1.1, source: c.s.a, dimensions: [{name: x, expr: x, synonyms: [risk]}]} $$;
        CREATE TABLE c.s.risky; CREATE TABLE c.s.at_risk; CREATE TABLE c.s.risk""")
    assert found(engine, "risk") == ["risk", "at_risk", "risky", "f", "e", "d", "b", "a"]
    assert found(engine, "risk", limit=2) == ["risk", "at_risk"]


def test_a_match_says_what_matched(engine):
    [match] = search(engine, "write customers")
    assert match.matched == (
        ("name", "customers", None),
        ("column comment", "Where we write", "emailaddress"),
    )


def test_bindings_hide_a_catalog(engine):
    engine.execute("BIND CATALOG prod TO WORKSPACE bi")
    assert (found(engine, "orders", "ana", "bi"), found(engine, "orders", "ana", "lab")) == (
        ["orders"],
        [],
    )
    assert outcome(engine, "prod.sales.orders", "ana", "lab")[0] is policycore.PermissionDenied


@pytest.mark.parametrize(("text", "limit"), [(None, 1), ("a", 0), ("a", "3"), ("a", True)])
def test_a_bad_search_is_a_request_error(engine, text, limit):
    with pytest.raises(policycore.RequestError):
        search(engine, text, limit=limit)


WORDS = "order orders older border customer custom costumer email mail city cities pay".split()  # noqa: SIM905


def phrase(rng, joint=" "):
    return joint.join(rng.sample(WORDS, rng.randint(1, 2)))


def statements(rng, name, kind="TABLE"):
    columns = f"({phrase(rng, '_')} INT COMMENT '{phrase(rng)}')" * (kind == "TABLE")
    return (
        f"CREATE {kind} IF NOT EXISTS {name} {columns} COMMENT '{phrase(rng)}';"
        f"ALTER {kind} {name} SET TAGS ('k' = '{phrase(rng)}');"
    )


def queries(rng):
    for _ in range(25):
        text, at = phrase(rng), rng.randint(1, 6)
        yield rng.choice([text, text[:at], text[:at] + text[at + 1 :], text[:at] + "x" + text[at:]])


@pytest.mark.parametrize("seed", range(20))
def test_hidden_objects_change_no_answer(seed, monkeypatch):
    monkeypatch.setattr(searching, "_MOST_REFUSALS", 1000 if seed % 2 else 3)
    rng = random.Random(seed)
    objects = list(
        {(f"c.s.{phrase(rng, '_')}", rng.choice(["TABLE", "VOLUME"])): 0 for _ in range(40)}
    )
    sql = "GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO ana; CREATE SCHEMA c.s;"
    for name, kind in objects[:6]:
        sql += f"{statements(rng, name, kind)} GRANT ALL PRIVILEGES ON {kind} {name} TO ana;"
    alone = policycore.loads(sql)
    among_hidden = policycore.loads("".join(statements(rng, *each) for each in objects[6:]) + sql)
    results = 0
    for text in queries(rng):
        limit = rng.randint(1, 4)
        matches = search(alone, text, "ana", limit=limit)
        assert search(among_hidden, text, "ana", limit=limit) == matches, text
        results += len(matches)
    assert results
    for name, kind in objects:
        for written in (name, name[:-1], f"{kind} {name}"):
            assert outcome(among_hidden, written, "ana") == outcome(alone, written, "ana")


@pytest.mark.parametrize("seed", range(10))
def test_a_kept_index_answers_as_a_new_one_does(seed, monkeypatch):
    monkeypatch.setattr("policycore.analysis.searching.index._MOST_CHANGED", 5)
    rng = random.Random(seed)
    engines = [policycore.loads("".join(statements(rng, f"c.s.{each}") for each in WORDS))]
    for text in queries(rng):
        engine, table, word = rng.choice(engines), f"c.s.{rng.choice(WORDS)}", rng.choice(WORDS)
        change = rng.choice(
            [
                f"COMMENT ON TABLE {table} IS '{text}'",
                f"ALTER TABLE {table} ADD COLUMN {word} INT; ALTER TABLE {table} UNSET TAGS ('k')",
                f"ALTER TABLE {table} ALTER COLUMN {word} SET TAGS ('{text.strip()}')",
                f"ALTER TABLE {table} RENAME TO c.s.{word}_new",
                f"DROP TABLE {table}",
                f"CREATE OR REPLACE VIEW c.s.m WITH METRICS LANGUAGE YAML AS $$ {{version: 1.1,"
                f" source: x.y.z, dimensions: [{{name: a, expr: a, synonyms: [{word}]}}]}} $$",
            ]
        )
        with suppress(policycore.LoadError):
            engine.execute(change)
        engines.append(engine.fork())
        with engine.estate() as estate:
            fresh = estate.fork()
        fresh.shared_with_forks = {}
        for asked in (text, word):
            assert search(engine, asked) == searching.search(fresh, asked, None, "")


def test_a_grant_shows_at_once_and_keeps_the_index(engine):
    assert found(engine, "orders", "cy") == []
    with engine.estate() as estate:
        index = estate.shared_with_forks["search"]
    engine.execute("GRANT BROWSE ON CATALOG prod TO cy")
    assert found(engine, "orders", "cy") == ["orders"]
    with engine.estate() as estate:
        assert estate.shared_with_forks["search"] is index
