CREATE CATALOG shop;
CREATE SCHEMA shop.sales;
CREATE SCHEMA shop.security;
CREATE SCHEMA shop.marketing;

CREATE TABLE shop.security.territories (seller STRING, region STRING);
CREATE TABLE shop.sales.customers (id INT, name STRING, email STRING, region STRING);
CREATE TABLE shop.sales.orders (id INT, customer INT, region STRING, placed DATE, total DECIMAL(10, 2));

CREATE VIEW shop.sales.spending AS
SELECT c.name, c.email, sum(o.total) AS spent
FROM shop.sales.customers c JOIN shop.sales.orders o ON o.customer = c.id
GROUP BY c.name, c.email;

CREATE VIEW shop.sales.metrics WITH METRICS LANGUAGE YAML AS $$
version: 1.1
source: shop.sales.orders
dimensions:
  - {name: region, expr: region}
  - {name: year, expr: year(placed)}
measures:
  - {name: revenue, expr: sum(total)}
  - {name: buyers, expr: count(DISTINCT customer)}
$$;

-- A copy that has lost its tag, which `policycore lint` finds.
CREATE TABLE shop.marketing.mailing AS SELECT email AS address FROM shop.sales.spending;
