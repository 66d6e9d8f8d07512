"""Measures over masked and filtered rows, on both engines. Plain Python gives the right values."""

import json
import random
from collections import defaultdict
from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from enforced_estate import bag, database
from local_spark import copy_to_spark, locate

import policycore
from policycore.cli.main import main
from policycore.enforce.results import QueryRefused
from policycore.enforce.running import GovernedDuckDB, GovernedSpark
from policycore.sql.metric_yaml import MetricColumn, metric_details

YAML = """
version: 1.1
comment: What the tills took
source: m.s.sales
filter: id > 0
joins:
  - name: shop
    source: m.s.shops
    on: source.shop = id
    joins: [{name: town, source: m.s.towns, using: [town]}]
  - {name: every, source: m.s.towns, on: "true"}
  - {name: others, source: m.s.sales, on: others.shop = source.shop, cardinality: one_to_many}
parameters: [{name: rate, data_type: int, default: 2}]
dimensions:
  - {name: day, expr: sold, display_name: Day of sale, synonyms: [date, "when's it"]}
  - {name: month, expr: "to_date(date_trunc('MONTH', day))"}
  - {name: year, expr: year(source.sold)}
  - {name: late, expr: year > 2024}
  - {name: shop, expr: shop}
  - {name: id, expr: id % 2}
  - {name: land, expr: shop.town.land}
  - {name: next id, expr: id + 1}
measures:
  - {name: twice, expr: revenue + MEASURE(revenue)}
  - name: revenue
    expr: sum(amount)
    comment: Before tax
    format: {type: currency, currency_code: EUR}
  - {name: late sales, expr: count(*) FILTER (WHERE late)}
  - {name: fanned, expr: count(others.id)}
  - {name: scaled, expr: sum(amount * rate)}
  - {name: growth, expr: MEASURE(today) - MEASURE(week)}
  - {name: loop, expr: MEASURE(loop)}
  - name: stacked
    expr: MEASURE(today)
    window: [{order: day, range: all, semiadditive: last}]
"""


def window(order, extent, end="last", **more):
    return {"order": order, "range": extent, "semiadditive": end, **more}


def months(day):
    return day.year * 12 + day.month


def days(row, anchor):
    return (row.day - anchor.day).days


# Each has its windows, and says whether a row lies in them.
WINDOWED = {
    "today": ([window("day", "current")], lambda r, a: r.day == a.day),
    "opening": ([window("day", "current", "first")], lambda r, a: r.day == a.day),
    "so_far": ([window("day", "cumulative")], lambda r, a: r.day <= a.day),
    "ever": ([window("day", "all")], lambda r, a: True),
    "week": ([window("day", "trailing 7 days")], lambda r, a: -7 <= days(r, a) < 0),
    "fortnight": ([window("day", "TRAILING 2 week inclusive")], lambda r, a: -14 < days(r, a) <= 0),
    "coming": ([window("day", "leading 3 day", "first")], lambda r, a: 0 < days(r, a) <= 3),
    "from_now": ([window("day", "leading 3 day inclusive")], lambda r, a: 0 <= days(r, a) < 3),
    "shifted": (
        [window("day", "trailing 5 day", offset="-2 days")],
        lambda r, a: -7 <= days(r, a) < -2,
    ),
    "last_month": (
        [window("month", "current", offset="-1 month")],
        lambda r, a: months(r.day) == months(a.day) - 1,
    ),
    "to_date": (
        [window("day", "cumulative"), window("year", "current")],
        lambda r, a: r.day <= a.day and r.year == a.year,
    ),
    "all_shops": ([window("shop", "all")], lambda r, a: True),
    "lower_shop": ([window("shop", "trailing 1")], lambda r, a: r.shop == a.shop - 1),
}
FOLLOWS = {"day": {"day", "month", "year", "late"}, "month": {"month"}, "shop": {"shop"}}
FOLLOWS["year"] = {"year", "late"}
YAML += "".join(
    f"  - {json.dumps({'name': name + suffix, 'expr': expr, 'window': windows})}\n"
    for name, (windows, _) in WINDOWED.items()
    for suffix, expr in (("", "MEASURE(revenue)"), ("_kinds", "count(DISTINCT amount)"))
)

ESTATE = f"""
CREATE USER ana; CREATE CATALOG m; USE CATALOG m; CREATE SCHEMA s; USE s;
GRANT USE CATALOG, USE SCHEMA ON CATALOG m TO ana;
CREATE TABLE sales (id INT, sold DATE, shop INT, amount INT, town STRING);
CREATE TABLE shops (id INT, town STRING);
CREATE TABLE towns (town STRING, land STRING);
CREATE FUNCTION not_third(id INT) RETURNS BOOLEAN RETURN id % 3 <> 1;
CREATE FUNCTION tens(v INT) RETURNS INT RETURN v - v % 10;
ALTER TABLE sales SET ROW FILTER not_third ON (id);
ALTER TABLE sales ALTER COLUMN amount SET MASK tens;
CREATE VIEW takings WITH METRICS LANGUAGE YAML AS $${YAML}$$;
GRANT SELECT ON takings TO ana;
"""
LAYOUTS = {
    "m.s.sales": "id INT, sold DATE, shop INT, amount INT, town STRING",
    "m.s.shops": "id INT, town STRING",
    "m.s.towns": "town STRING, land STRING",
}
_random = random.Random(15)
DATA = {
    "m.s.sales": [
        (n, date(2024, 11, 20) + timedelta(_random.randrange(80)), 1 + n % 4, n * 7 % 95, "oslo")
        for n in range(120)
    ],
    "m.s.shops": [(1, "oslo"), (2, "oslo"), (3, "rome")],
    "m.s.towns": [("oslo", "no"), ("rome", "it")],
}
ROWS = [
    SimpleNamespace(
        day=day,
        month=day.replace(day=1),
        year=day.year,
        late=day.year > 2024,
        shop=shop,
        id=number % 2,
        next_id=number + 1,
        land={1: "no", 2: "no", 3: "it"}.get(shop),
        amount=amount // 10 * 10,
    )
    for number, day, shop, amount, _ in DATA["m.s.sales"]
    if number > 0 and number % 3 != 1
]


@pytest.fixture(scope="module")
def tills():
    return policycore.loads(ESTATE, catalog="m", schema="s")


@pytest.fixture(scope="module")
def stored():
    with database(DATA, LAYOUTS) as connection:
        yield connection


@pytest.fixture(scope="module")
def on_duckdb(tills, stored):
    return lambda sql: GovernedDuckDB(tills, stored).sql("ana", sql)[1]


@pytest.fixture(scope="module")
def on_spark(tills, stored, spark, tmp_path_factory):
    copy_to_spark(spark, stored, LAYOUTS, tmp_path_factory.mktemp("tills"))
    return lambda sql: GovernedSpark(tills, spark, locate=locate).sql("ana", sql).collect()


def groups(keys, rows=ROWS):
    found = defaultdict(list)
    for row in rows:
        found[tuple(getattr(row, key) for key in keys)].append(row)
    return found.items()


def revenue(rows):
    return sum(row.amount for row in rows) if rows else None


def in_window(measure, group, keys, conditions):
    """The rows that count for a group. `conditions` holds a test for each of some dimensions."""
    windows, lies_in = WINDOWED[measure]
    choose = max if windows[0]["semiadditive"] == "last" else min
    anchor = choose(group, key=lambda row: getattr(row, windows[0]["order"]))
    spared = set().union(*(FOLLOWS[each["order"]] for each in windows))
    return [
        row
        for row in ROWS
        if lies_in(row, anchor)
        and all(getattr(row, key) == getattr(anchor, key) for key in set(keys) - spared)
        and all(test(row) for name, test in conditions.items() if name not in spared)
    ]


SIX_WEEKS = {date(2024, 12, 10) + timedelta(n) for n in range(42)}
CONDITIONS = {
    "day": ("day BETWEEN DATE'2024-12-10' AND DATE'2025-01-20'", lambda r: r.day in SIX_WEEKS),
    "year": ("t.year = 2025", lambda r: r.year == 2025),
    "shop": ("(shop = 2 OR shop > 3)", lambda r: r.shop in (2, 4)),
    "id": ("id IN (SELECT 1)", lambda r: r.id == 1),
}
QUERIES = [
    (["day", "land"], []),
    (["month", "shop"], ["day", "id"]),
    ([], ["year", "shop"]),
    ([], []),
    (["day"], ["day", "shop"]),
    (["late", "id"], ["id"]),
    (["shop"], ["year"]),
]


def check_windows(run, keys, filtered, measures):
    asked = [f"MEASURE({name}{suffix})" for name in measures for suffix in ("", "_kinds")]
    where = " AND ".join(CONDITIONS[name][0] for name in filtered) or "TRUE"
    tests = {name: CONDITIONS[name][1] for name in filtered}
    expected = []
    for key, group in groups(keys, [r for r in ROWS if all(test(r) for test in tests.values())]):
        found = [in_window(name, group, keys, tests) for name in measures]
        values = [(revenue(rows), len({row.amount for row in rows}) or None) for rows in found]
        expected.append((*key, *(each for pair in values for each in pair), revenue(group)))
    outputs = ", ".join([*keys, *asked, "MEASURE(revenue)"])
    assert expected
    assert bag(run(f"SELECT {outputs} FROM takings t WHERE {where} GROUP BY ALL")) == bag(expected)


@pytest.mark.parametrize(("keys", "filtered"), QUERIES)
def test_windows_on_duckdb(on_duckdb, keys, filtered):
    check_windows(on_duckdb, keys, filtered, WINDOWED)


@pytest.mark.parametrize("number", range(3))
def test_windows_on_spark(on_spark, number):
    check_windows(on_spark, *QUERIES[number], list(WINDOWED)[number::3])


def growth(group):
    today, week = (revenue(in_window(name, group, (), {})) for name in ("today", "week"))
    return None if week is None else today - week


PLAIN = {
    "SELECT land, MEASURE(twice), MEASURE(`late sales`) FROM takings GROUP BY 1": [
        (land, 2 * revenue(rows), sum(row.late for row in rows))
        for (land,), rows in groups(["land"])
    ],
    # `id` in a later dimension is the source's column, though a dimension and a join have it too.
    "SELECT `next id`, id, land FROM takings": [(r.next_id, r.id, r.land) for r in ROWS],
    "SELECT count(*) FROM takings": [(len(ROWS),)],
    "SELECT day AS d, MEASURE(growth) FROM takings GROUP BY d": [
        (day, growth(rows)) for (day,), rows in groups(["day"])
    ],
    "SELECT year(day) + 1, MEASURE(so_far) FROM takings GROUP BY 1"
    " HAVING MEASURE(today) >= 0 ORDER BY MEASURE(so_far) DESC LIMIT 1": [(2026, revenue(ROWS))],
    "SELECT MEASURE(so_far) FROM takings WHERE day = (SELECT min(day) FROM takings)": [
        (revenue(min(groups(["day"]))[1]),)
    ],
    "SELECT MEASURE(so_far) FROM takings WHERE shop = 9": [(None,)],
}


@pytest.mark.parametrize("sql", PLAIN)
def test_measures_on_duckdb(on_duckdb, sql):
    assert bag(on_duckdb(sql)) == bag(PLAIN[sql])


@pytest.mark.parametrize("sql", PLAIN)
def test_measures_on_spark(on_spark, sql):
    assert bag(on_spark(sql)) == bag(PLAIN[sql])


def with_view(tills, rest):
    engine = tills.fork()
    engine.execute(
        f"CREATE VIEW other WITH METRICS LANGUAGE YAML AS $$\nsource: m.s.sales\n{rest}$$;"
        "GRANT SELECT ON other TO ana"
    )
    return engine


def test_a_wildcard_brings_in_the_columns_that_it_does_not_except(tills, stored):
    engine = with_view(
        tills,
        "joins: [{name: place, source: m.s.shops, on: shop = place.id}]\n"
        "fields: [{expr: 'source.* EXCEPT (id, town)'}, {expr: place.* EXCEPT (id)}]\n"
        "measures: [{expr: source.*}, {name: n, expr: count(1)}]",
    )
    sql = "SELECT town, max(amount), MEASURE(n) FROM other WHERE shop = 3 GROUP BY town"
    rows = [row for row in ROWS if row.shop == 3]
    expected = [("rome", max(row.amount for row in rows), len(rows))]
    assert GovernedDuckDB(engine, stored).sql("ana", sql)[1] == expected


@pytest.mark.parametrize(
    ("sql", "reason"),
    {
        "MEASURE(fanned) FROM takings": "one_to_many",
        "MEASURE(scaled) FROM takings": "parameters",
        "MEASURE(loop) FROM takings": "circular",
        "MEASURE(stacked) FROM takings": "rest on another",
        "MEASURE(week) FROM takings WHERE year = 1 OR shop = 1": "Write them apart",
        "MEASURE(week) FROM takings GROUP BY ROLLUP (shop)": "no ROLLUP",
        "MEASURE(week) FROM takings GROUP BY shop + (SELECT 1)": "subquery",
    }.items(),
)
def test_what_would_have_another_value_is_refused(tills, sql, reason):
    assert reason in tills.explain_query("ana", f"SELECT {sql}").refusal


@pytest.mark.parametrize(
    ("windows", "reason"),
    [
        ("current", "list of mappings"),
        ([window("d", "trailing 1 day) OR (true")], "'range' cannot be"),
        ([window("d", "current", "middle")], "'semiadditive' cannot be"),
        ([window("d", "current", offset="soon")], "'offset' cannot be"),
        ([window("d", "current", frame="rows")], "no 'frame'"),
        ([window("e", "current")], "no dimension"),
        ([window("d", "all")] * 17, "16 windows"),
    ],
)
def test_a_malformed_window_is_refused_when_it_is_asked_for(tills, windows, reason):
    measure = json.dumps({"name": "n", "expr": "count(1)", "window": windows})
    engine = with_view(tills, f"fields: [{{name: d, expr: sold}}]\nmeasures: [{measure}]")
    with pytest.raises(QueryRefused) as raised:
        engine.rewrite("ana", "SELECT MEASURE(n) FROM other")
    assert reason in raised.value.detail


def test_details_are_typed():
    details = metric_details(YAML)
    assert details.comment == "What the tills took"
    day = MetricColumn("day", False, None, "Day of sale", ("date", "when's it"), None)
    assert details.columns["day"] == day
    assert details.columns["revenue"].format == {"type": "currency", "currency_code": "EUR"}


def test_describe_shows_the_details_after_a_snapshot_and_an_import(tills, stored, tmp_path, capsys):
    tills.save(tmp_path / "saved.policycore")
    assert main(["import", "-f", str(tmp_path / "saved.policycore")]) == 0
    (tmp_path / "imported.sql").write_text(capsys.readouterr().out)
    for engine in (tills, *map(policycore.load, tmp_path.iterdir())):
        columns, rows = GovernedDuckDB(engine, stored).sql("ana", "DESC EXTENDED m.s.takings")
        found = {name: rest for name, *rest in rows}
        assert columns == ["col_name", "data_type", "comment", "metadata"]
        assert found["day"][0] == "date"
        labels = {"display_name": "Day of sale", "synonyms": ["date", "when's it"]}
        assert json.loads(found["day"][2]) == labels
        assert found["revenue"][0].endswith("measure") and found["revenue"][1] == "Before tax"
        assert json.loads(found["revenue"][2])["format"]["currency_code"] == "EUR"
        assert [found[each][0] for each in ("Type", "Comment", "Language", "View Text")] == [
            "METRIC_VIEW",
            "What the tills took",
            "YAML",
            YAML.strip(),
        ]
