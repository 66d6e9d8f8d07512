-- What a bundle cannot hold.
CREATE TABLE prod.sales.orders (id BIGINT, email STRING);
CREATE VIEW prod.sales.recent AS SELECT id FROM prod.sales.orders;
CREATE FUNCTION prod.sales.redact(value STRING) RETURN '***';

ALTER CATALOG prod OWNER TO stewards;
ALTER SCHEMA prod.sales OWNER TO stewards;
ALTER TABLE prod.sales.orders OWNER TO stewards;
ALTER VIEW prod.sales.recent OWNER TO stewards;
ALTER TABLE prod.sales.orders ALTER COLUMN email SET TAGS ('pii' = 'email');
CREATE GOVERNED TAG pii VALUES ('email');
CREATE POLICY hide_pii ON CATALOG prod COLUMN MASK prod.sales.redact
  TO `account users` EXCEPT stewards
  FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c;

GRANT SELECT ON VIEW prod.sales.recent TO `cy@acme.com`;
