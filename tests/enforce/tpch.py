"""TPC-H's tables and 22 queries, under masks and row filters. The benchmark uses them too.

The data follows the specification's keys and domains, but not its distributions: it is drawn so
that every query finds rows in a small database. The queries take its validation parameters.
"""

from enforced_estate import database

LAYOUTS = {
    "region": "r_regionkey INT, r_name STRING, r_comment STRING",
    "nation": "n_nationkey INT, n_name STRING, n_regionkey INT, n_comment STRING",
    "part": "p_partkey INT, p_name STRING, p_mfgr STRING, p_brand STRING, p_type STRING,"
    " p_size INT, p_container STRING, p_retailprice DECIMAL(15,2), p_comment STRING",
    "supplier": "s_suppkey INT, s_name STRING, s_address STRING, s_nationkey INT, s_phone STRING,"
    " s_acctbal DECIMAL(15,2), s_comment STRING",
    "partsupp": "ps_partkey INT, ps_suppkey INT, ps_availqty INT, ps_supplycost DECIMAL(15,2),"
    " ps_comment STRING",
    "customer": "c_custkey INT, c_name STRING, c_address STRING, c_nationkey INT, c_phone STRING,"
    " c_acctbal DECIMAL(15,2), c_mktsegment STRING, c_comment STRING",
    "orders": "o_orderkey INT, o_custkey INT, o_orderstatus STRING, o_totalprice DECIMAL(15,2),"
    " o_orderdate DATE, o_orderpriority STRING, o_clerk STRING, o_shippriority INT,"
    " o_comment STRING",
    "lineitem": "l_orderkey INT, l_partkey INT, l_suppkey INT, l_linenumber INT,"
    " l_quantity DECIMAL(15,2), l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2),"
    " l_tax DECIMAL(15,2), l_returnflag STRING, l_linestatus STRING, l_shipdate DATE,"
    " l_commitdate DATE, l_receiptdate DATE, l_shipinstruct STRING, l_shipmode STRING,"
    " l_comment STRING",
}

ESTATE = """
CREATE USER analyst; CREATE USER auditor; CREATE GROUP audit WITH USER auditor;
CREATE CATALOG tpch; CREATE SCHEMA tpch.main; USE CATALOG tpch; USE SCHEMA main;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG tpch TO `account users`;
{tables}
CREATE FUNCTION unless_from(nation INT, barred INT) RETURNS BOOLEAN
RETURN is_account_group_member('audit') OR nation <> barred;
CREATE FUNCTION unless_is(v STRING, barred STRING) RETURNS BOOLEAN
RETURN is_account_group_member('audit') OR v <> barred;
CREATE FUNCTION prefix_only(v STRING) RETURNS STRING
RETURN IF(is_account_group_member('audit'), v, concat(left(v, 2), '-***'));
CREATE FUNCTION withheld(v STRING) RETURNS STRING
RETURN IF(is_account_group_member('audit'), v, 'withheld');
CREATE FUNCTION in_tens(v DECIMAL(15,2)) RETURNS DECIMAL(15,2)
RETURN IF(is_account_group_member('audit'), v, v - v % 10);
ALTER TABLE customer SET ROW FILTER unless_from ON (c_nationkey, 3);
ALTER TABLE supplier SET ROW FILTER unless_from ON (s_nationkey, 9);
ALTER TABLE orders SET ROW FILTER unless_is ON (o_orderpriority, '5-LOW');
ALTER TABLE lineitem SET ROW FILTER unless_is ON (l_shipmode, 'RAIL');
ALTER TABLE part SET ROW FILTER unless_is ON (p_mfgr, 'Manufacturer#5');
ALTER TABLE partsupp SET ROW FILTER unless_is ON (ps_comment, 'restricted');
ALTER TABLE customer ALTER COLUMN c_phone SET MASK prefix_only;
ALTER TABLE customer ALTER COLUMN c_acctbal SET MASK in_tens;
ALTER TABLE customer ALTER COLUMN c_address SET MASK withheld;
ALTER TABLE supplier ALTER COLUMN s_phone SET MASK prefix_only;
ALTER TABLE supplier ALTER COLUMN s_address SET MASK withheld;
""".format(tables="\n".join(f"CREATE TABLE {name} ({each});" for name, each in LAYOUTS.items()))

# The same protections for the analyst, as DuckDB's SQL and with no help from policycore.
BY_HAND = {
    "customer": "SELECT * REPLACE (left(c_phone, 2) || '-***' AS c_phone, 'withheld' AS c_address,"
    " c_acctbal - c_acctbal % 10 AS c_acctbal) FROM tpch.main.customer WHERE c_nationkey <> 3",
    "supplier": "SELECT * REPLACE (left(s_phone, 2) || '-***' AS s_phone, 'withheld' AS s_address)"
    " FROM tpch.main.supplier WHERE s_nationkey <> 9",
    "orders": "SELECT * FROM tpch.main.orders WHERE o_orderpriority <> '5-LOW'",
    "lineitem": "SELECT * FROM tpch.main.lineitem WHERE l_shipmode <> 'RAIL'",
    "part": "SELECT * FROM tpch.main.part WHERE p_mfgr <> 'Manufacturer#5'",
    "partsupp": "SELECT * FROM tpch.main.partsupp WHERE ps_comment <> 'restricted'",
    "nation": "SELECT * FROM tpch.main.nation",
    "region": "SELECT * FROM tpch.main.region",
}

# `draw` and `pick` are hashes of a row's number and a salt, so the data is the same on each run.
_GENERATE = """
CREATE MACRO draw(i, salt, n) AS (md5_number_lower(i || ':' || salt) % n::UBIGINT)::INT;
CREATE MACRO pick(i, salt, choices) AS choices[1 + draw(i, salt, len(choices))];
CREATE MACRO nation_of(i, salt) AS pick(i, salt, [2, 3, 6, 7, 8, 9, 20]);
CREATE MACRO phone(i, nation) AS (nation + 10) || '-' || (1000000 + draw(i, 0, 9000000));
CREATE MACRO supplier_of(part, nth) AS (part + nth * ({suppliers} // 4)) % {suppliers};
INSERT INTO region SELECT i, ['AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST'][i + 1], ''
FROM range(5) t(i);
INSERT INTO nation VALUES (2, 'BRAZIL', 1, ''), (3, 'CANADA', 1, ''), (6, 'FRANCE', 3, ''),
  (7, 'GERMANY', 3, ''), (8, 'INDIA', 2, ''), (9, 'INDONESIA', 2, ''), (20, 'SAUDI ARABIA', 4, '');
INSERT INTO part SELECT i, pick(i, 1, ['forest green', 'forest blue', 'red green', 'ivory peach']),
  'Manufacturer#' || (1 + draw(i, 2, 5)), 'Brand#' || pick(i, 3, [12, 23, 34, 45]),
  pick(i, 4, ['ECONOMY ANODIZED STEEL', 'PROMO PLATED BRASS', 'MEDIUM POLISHED TIN',
    'SMALL BRASS']),
  pick(i, 5, [3, 9, 15, 23]), pick(i, 6, ['SM BOX', 'MED BOX', 'LG CASE']), 900 + i % 200, ''
FROM range({parts}) t(i);
INSERT INTO supplier SELECT i, 'Supplier#' || i, i || ' Dock Road', nation_of(i, 7),
  phone(i, nation_of(i, 7)), draw(i, 8, 1099999) / 100 - 999,
  IF(i % 9 = 0, 'Customer made Complaints', 'steady')
FROM range({suppliers}) t(i);
INSERT INTO partsupp SELECT i // 4, supplier_of(i // 4, i % 4), 1 + draw(i, 9, 9999),
  1 + draw(i, 10, 99900) / 100, IF(draw(i, 11, 6) = 0, 'restricted', '')
FROM range({parts} * 4) t(i);
INSERT INTO customer SELECT i, 'Customer#' || i, i || ' High Street', nation_of(i, 12),
  phone(i, nation_of(i, 12)), draw(i, 13, 1099999) / 100 - 999,
  pick(i, 14, ['BUILDING', 'MACHINERY', 'HOUSEHOLD']), 'regular'
FROM range({customers}) t(i);
INSERT INTO orders SELECT i, draw(i, 15, {customers} * 2 // 3), pick(i, 16, ['F', 'O']),
  1000 + draw(i, 17, 40000000) / 100, DATE '1992-01-01' + draw(i, 18, 2400),
  pick(i, 19, ['1-URGENT', '2-HIGH', '3-MEDIUM', '4-NOT SPECIFIED', '5-LOW']),
  'Clerk#' || i % 50, 0, IF(draw(i, 20, 8) = 0, 'special delivery requests', 'plain')
FROM range({orders}) t(i);
INSERT INTO lineitem SELECT o_orderkey, part, supplier_of(part, draw(i, 22, 4)), line + 1, quantity,
  quantity * (900 + part % 200), draw(i, 23, 11) / 100, draw(i, 24, 9) / 100,
  pick(i, 25, ['R', 'A', 'N']), pick(i, 26, ['O', 'F']), shipped,
  o_orderdate + 30 + draw(i, 27, 61),
  shipped + 1 + draw(i, 28, 30), pick(i, 29, ['DELIVER IN PERSON', 'NONE']),
  pick(i, 30, ['AIR', 'AIR REG', 'MAIL', 'SHIP', 'RAIL', 'TRUCK']), ''
FROM (
  SELECT *, o_orderkey * 7 + line AS i, draw(i, 21, {parts}) AS part,
    IF(o_orderkey % 49 = 6, 50, 1 + draw(i, 31, 50)) AS quantity,
    o_orderdate + 1 + draw(i, 32, 121) AS shipped
  FROM orders, range(7) t(line) WHERE line <= o_orderkey % 7
) ORDER BY i;
"""


def generate(orders):
    """A DuckDB database with the raw tables in tpch.main, and four line items to an order."""
    connection = database({}, {f"tpch.main.{name}": each for name, each in LAYOUTS.items()})
    sizes = {"parts": orders // 7, "suppliers": max(40, orders // 150), "customers": orders // 10}
    connection.execute(_GENERATE.format(orders=orders, **sizes))
    return connection


def protect_by_hand(connection, kind):
    """Make short names mean protected copies (kind TABLE) or views (kind VIEW) of the tables."""
    connection.execute("CREATE SCHEMA tpch.by_hand; USE tpch.by_hand")
    for name, query in BY_HAND.items():
        connection.execute(f"CREATE {kind} tpch.by_hand.{name} AS {query}")


_NET = "l_extendedprice * (1 - l_discount)"


def _during(column, start, length):
    return f"{column} >= DATE '{start}' AND {column} < DATE '{start}' + INTERVAL {length}"


def _discounted(brand, containers, least, size):
    return f"""(p_brand = 'Brand#{brand}' AND p_container IN {containers}
      AND l_quantity BETWEEN {least} AND {least} + 10 AND p_size BETWEEN 1 AND {size})"""


_EUROPEAN = "s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'EUROPE'"
_GERMAN_STOCK = """FROM partsupp, supplier, nation
    WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY'"""
_CODES = "substring(c_phone, 1, 2) IN ('13', '31', '23', '29', '30', '18', '17')"

QUERIES = {
    1: f"""SELECT l_returnflag, l_linestatus, sum(l_quantity) AS sum_qty,
      sum(l_extendedprice) AS sum_base_price, sum({_NET}) AS sum_disc_price,
      sum({_NET} * (1 + l_tax)) AS sum_charge, avg(l_quantity) AS avg_qty,
      avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc, count(*) AS count_order
    FROM lineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL 90 DAY
    GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus""",
    2: f"""SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
    FROM part, supplier, partsupp, nation, region
    WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND p_size = 15
      AND p_type LIKE '%BRASS' AND {_EUROPEAN} AND ps_supplycost = (
        SELECT min(ps_supplycost) FROM partsupp, supplier, nation, region
        WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey AND {_EUROPEAN})
    ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100""",
    3: f"""SELECT l_orderkey, sum({_NET}) AS revenue, o_orderdate, o_shippriority
    FROM customer, orders, lineitem
    WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey
      AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
    GROUP BY l_orderkey, o_orderdate, o_shippriority ORDER BY revenue DESC, o_orderdate LIMIT 10""",
    4: f"""SELECT o_orderpriority, count(*) AS order_count FROM orders
    WHERE {_during("o_orderdate", "1993-07-01", "3 MONTH")} AND EXISTS (
      SELECT * FROM lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
    GROUP BY o_orderpriority ORDER BY o_orderpriority""",
    5: f"""SELECT n_name, sum({_NET}) AS revenue
    FROM customer, orders, lineitem, supplier, nation, region
    WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey
      AND c_nationkey = s_nationkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
      AND r_name = 'ASIA' AND {_during("o_orderdate", "1994-01-01", "1 YEAR")}
    GROUP BY n_name ORDER BY revenue DESC""",
    6: f"""SELECT sum(l_extendedprice * l_discount) AS revenue FROM lineitem
    WHERE {_during("l_shipdate", "1994-01-01", "1 YEAR")}
      AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24""",
    7: f"""SELECT supp_nation, cust_nation, l_year, sum(volume) AS revenue FROM (
      SELECT n1.n_name AS supp_nation, n2.n_name AS cust_nation,
        extract(YEAR FROM l_shipdate) AS l_year, {_NET} AS volume
      FROM supplier, lineitem, orders, customer, nation n1, nation n2
      WHERE s_suppkey = l_suppkey AND o_orderkey = l_orderkey AND c_custkey = o_custkey
        AND s_nationkey = n1.n_nationkey AND c_nationkey = n2.n_nationkey
        AND (n1.n_name = 'FRANCE' AND n2.n_name = 'GERMANY'
          OR n1.n_name = 'GERMANY' AND n2.n_name = 'FRANCE')
        AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31') AS shipping
    GROUP BY supp_nation, cust_nation, l_year ORDER BY supp_nation, cust_nation, l_year""",
    8: f"""SELECT o_year,
      sum(CASE WHEN nation = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS mkt_share FROM (
      SELECT extract(YEAR FROM o_orderdate) AS o_year, {_NET} AS volume, n2.n_name AS nation
      FROM part, supplier, lineitem, orders, customer, nation n1, nation n2, region
      WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey
        AND o_custkey = c_custkey AND c_nationkey = n1.n_nationkey
        AND n1.n_regionkey = r_regionkey AND r_name = 'AMERICA' AND s_nationkey = n2.n_nationkey
        AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
        AND p_type = 'ECONOMY ANODIZED STEEL') AS all_nations
    GROUP BY o_year ORDER BY o_year""",
    9: f"""SELECT nation, o_year, sum(amount) AS sum_profit FROM (
      SELECT n_name AS nation, extract(YEAR FROM o_orderdate) AS o_year,
        {_NET} - ps_supplycost * l_quantity AS amount
      FROM part, supplier, lineitem, partsupp, orders, nation
      WHERE s_suppkey = l_suppkey AND ps_suppkey = l_suppkey AND ps_partkey = l_partkey
        AND p_partkey = l_partkey AND o_orderkey = l_orderkey AND s_nationkey = n_nationkey
        AND p_name LIKE '%green%') AS profit
    GROUP BY nation, o_year ORDER BY nation, o_year DESC""",
    10: f"""SELECT c_custkey, c_name, sum({_NET}) AS revenue, c_acctbal, n_name, c_address, c_phone,
      c_comment
    FROM customer, orders, lineitem, nation
    WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_returnflag = 'R'
      AND {_during("o_orderdate", "1993-10-01", "3 MONTH")} AND c_nationkey = n_nationkey
    GROUP BY c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment
    ORDER BY revenue DESC LIMIT 20""",
    11: f"""SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS value {_GERMAN_STOCK}
    GROUP BY ps_partkey HAVING sum(ps_supplycost * ps_availqty) > (
      SELECT sum(ps_supplycost * ps_availqty) * 0.0001 {_GERMAN_STOCK})
    ORDER BY value DESC""",
    12: f"""SELECT l_shipmode,
      sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 1 ELSE 0 END) AS high_line_count,
      sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN 0 ELSE 1 END) AS low_line_count
    FROM orders, lineitem
    WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP')
      AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
      AND {_during("l_receiptdate", "1994-01-01", "1 YEAR")}
    GROUP BY l_shipmode ORDER BY l_shipmode""",
    13: """SELECT c_count, count(*) AS custdist FROM (
      SELECT c_custkey, count(o_orderkey) FROM customer LEFT OUTER JOIN orders
        ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
      GROUP BY c_custkey) AS c_orders (c_custkey, c_count)
    GROUP BY c_count ORDER BY custdist DESC, c_count DESC""",
    14: f"""SELECT 100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN {_NET} ELSE 0 END) / sum({_NET})
      AS promo_revenue
    FROM lineitem, part
    WHERE l_partkey = p_partkey AND {_during("l_shipdate", "1995-09-01", "1 MONTH")}""",
    15: f"""WITH revenue (supplier_no, total_revenue) AS (
      SELECT l_suppkey, sum({_NET}) FROM lineitem
      WHERE {_during("l_shipdate", "1996-01-01", "3 MONTH")} GROUP BY l_suppkey)
    SELECT s_suppkey, s_name, s_address, s_phone, total_revenue FROM supplier, revenue
    WHERE s_suppkey = supplier_no AND total_revenue = (SELECT max(total_revenue) FROM revenue)
    ORDER BY s_suppkey""",
    16: """SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS supplier_cnt
    FROM partsupp, part
    WHERE p_partkey = ps_partkey AND p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
      AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9) AND ps_suppkey NOT IN (
        SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
    GROUP BY p_brand, p_type, p_size ORDER BY supplier_cnt DESC, p_brand, p_type, p_size""",
    17: """SELECT sum(l_extendedprice) / 7.0 AS avg_yearly FROM lineitem, part
    WHERE p_partkey = l_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
      AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM lineitem WHERE l_partkey = p_partkey)""",
    18: """SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
    FROM customer, orders, lineitem
    WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey AND o_orderkey IN (
      SELECT l_orderkey FROM lineitem GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
    GROUP BY c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice
    ORDER BY o_totalprice DESC, o_orderdate LIMIT 100""",
    19: f"""SELECT sum({_NET}) AS revenue FROM lineitem, part
    WHERE p_partkey = l_partkey AND l_shipmode IN ('AIR', 'AIR REG')
      AND l_shipinstruct = 'DELIVER IN PERSON' AND (
        {_discounted(12, ("SM CASE", "SM BOX", "SM PACK", "SM PKG"), 1, 5)}
        OR {_discounted(23, ("MED BAG", "MED BOX", "MED PKG", "MED PACK"), 10, 10)}
        OR {_discounted(34, ("LG CASE", "LG BOX", "LG PACK", "LG PKG"), 20, 15)})""",
    20: f"""SELECT s_name, s_address FROM supplier, nation
    WHERE s_nationkey = n_nationkey AND n_name = 'CANADA' AND s_suppkey IN (
      SELECT ps_suppkey FROM partsupp
      WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%')
        AND ps_availqty > (
          SELECT 0.5 * sum(l_quantity) FROM lineitem
          WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
            AND {_during("l_shipdate", "1994-01-01", "1 YEAR")}))
    ORDER BY s_name""",
    21: """SELECT s_name, count(*) AS numwait FROM supplier, lineitem l1, orders, nation
    WHERE s_suppkey = l1.l_suppkey AND o_orderkey = l1.l_orderkey AND o_orderstatus = 'F'
      AND l1.l_receiptdate > l1.l_commitdate AND s_nationkey = n_nationkey
      AND n_name = 'SAUDI ARABIA'
      AND EXISTS (SELECT * FROM lineitem l2
        WHERE l2.l_orderkey = l1.l_orderkey AND l2.l_suppkey <> l1.l_suppkey)
      AND NOT EXISTS (SELECT * FROM lineitem l3
        WHERE l3.l_orderkey = l1.l_orderkey AND l3.l_suppkey <> l1.l_suppkey
          AND l3.l_receiptdate > l3.l_commitdate)
    GROUP BY s_name ORDER BY numwait DESC, s_name LIMIT 100""",
    22: f"""SELECT cntrycode, count(*) AS numcust, sum(c_acctbal) AS totacctbal FROM (
      SELECT substring(c_phone, 1, 2) AS cntrycode, c_acctbal FROM customer
      WHERE {_CODES} AND NOT EXISTS (SELECT * FROM orders WHERE o_custkey = c_custkey)
        AND c_acctbal > (SELECT avg(c_acctbal) FROM customer WHERE c_acctbal > 0.00 AND {_CODES})
    ) AS custsale
    GROUP BY cntrycode ORDER BY cntrycode""",
}
