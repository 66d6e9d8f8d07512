"""Times estates of awkward shapes, each at two sizes, to show what grows faster than its input."""

from report import duration, print_table, seconds, verify

import policycore

GATES = "GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`; CREATE USER u;"
TABLE = "CREATE TABLE c.s.t (id INT, email STRING);"


def nested_groups(n):
    yield f"{TABLE} CREATE GROUP g0 WITH USER u; GRANT SELECT ON c.s.t TO g{n - 1};"
    yield from (f"CREATE GROUP g{k} WITH GROUP g{k - 1};" for k in range(1, n))


def many_groups(n):
    yield f"{TABLE} GRANT SELECT ON c.s.t TO g{n - 1};"
    yield from (f"CREATE GROUP g{k} WITH USER u;" for k in range(n))


def many_grants(n):
    yield f"{TABLE} CREATE GROUP g0 WITH USER u;"
    yield from (f"GRANT SELECT ON CATALOG c TO g{k};" for k in range(n))


def many_tables(n):
    yield f"{TABLE} GRANT SELECT ON SCHEMA c.s TO u;"
    yield from (f"CREATE TABLE c.s.t{k} (id INT);" for k in range(n))


def view_diamonds(n):
    yield "CREATE TABLE c.s.a0 (id INT, email STRING); CREATE TABLE c.s.b0 (id INT, email STRING);"
    yield "CREATE FUNCTION c.s.hide(v STRING) RETURN '***'; GRANT SELECT ON SCHEMA c.s TO builders;"
    yield from (f"ALTER TABLE c.s.{x}0 ALTER COLUMN email SET MASK c.s.hide;" for x in "ab")
    for k in range(1, n + 1):
        for view in ("t",) if k == n else (f"a{k}", f"b{k}"):
            query = f"SELECT * FROM c.s.a{k - 1} UNION ALL SELECT * FROM c.s.b{k - 1}"
            yield f"CREATE VIEW c.s.{view} AS {query}; ALTER VIEW c.s.{view} OWNER TO builders;"
    yield "GRANT SELECT ON c.s.t TO u;"


def wide_table(n):
    names = ["email", *(f"c{k}" for k in range(1, n))]
    yield f"CREATE TABLE c.s.t ({', '.join(f'{name} STRING' for name in names)});"
    yield "CREATE FUNCTION c.s.hide(v STRING) RETURN '***'; GRANT SELECT ON c.s.t TO u;"
    for k, name in enumerate(names):
        yield f"ALTER TABLE c.s.t ALTER COLUMN {name} SET TAGS ('pii' = 'v{k % 100}');"
    for k in range(100):
        yield f"CREATE POLICY p{k} ON SCHEMA c.s COLUMN MASK c.s.hide TO `account users` FOR TABLES"
        yield f"MATCH COLUMNS has_tag_value('pii', 'v{k}') AS x ON COLUMN x;"


def many_locations(n):
    yield f"{TABLE} GRANT SELECT ON c.s.t TO u; GRANT READ FILES ON EXTERNAL LOCATION l0 TO u;"
    for k in range(n):
        yield f"CREATE EXTERNAL LOCATION l{k} URL 's3://b/{k}' WITH (STORAGE CREDENTIAL role);"


SHAPES = [
    ("Groups nested {} deep", nested_groups, (10, 90)),
    ("A user in {} groups", many_groups, (100, 1000)),
    ("{} grants on a catalog", many_grants, (400, 4000)),
    ("{} tables in a schema", many_tables, (1000, 10_000)),
    ("Views {} deep, with diamonds", view_diamonds, (5, 20)),
    ("{} tagged columns under 100 policies", wide_table, (200, 2000)),
    ("{} locations, checked by URL", many_locations, (1000, 10_000)),
]


def measure(shape, size):
    sql, engines = "\n".join([GATES, *shape(size)]), []
    load = seconds(lambda: engines.append(policycore.loads(sql, cache_size=0)))
    (engine,) = engines
    question = ("READ FILES", "s3://b/0/x") if shape is many_locations else ("SELECT", "c.s.t")
    changed = engine.fork()
    changed.execute("REVOKE USE CATALOG ON CATALOG c FROM `account users`")
    first = seconds(lambda: verify(engine.check("u", *question).allowed, shape.__name__))
    repeated = [
        lambda: engine.check("u", *question),
        lambda: engine.explain("u", *question),
        lambda: engine.who_can(*question),
        lambda: engine.what_can("u", "SELECT"),
        lambda: engine.sees("u", "c.s.t.email"),
    ]
    once = [engine.lint, lambda: verify(bool(policycore.diff(engine, changed).losses), "diff")]
    return [load, first, *(seconds(each, 5) for each in repeated), *map(seconds, once)]


if __name__ == "__main__":
    for _, shape, sizes in SHAPES:  # imports and compiles, so that the rows show only the shape
        measure(shape, sizes[0])
    titles = [
        "load",
        "first check",
        "check",
        "explain",
        "who_can",
        "what_can",
        "sees",
        "lint",
        "diff",
    ]
    print_table(
        ["Shape", *titles],
        (
            [label.format(f"{size:,}"), *map(duration, measure(shape, size))]
            for label, shape, sizes in SHAPES
            for size in sizes
        ),
    )
