-- One estate. The folders beside this one hold the same in each other format.
CREATE USER `ana@acme.com`;
CREATE USER `bo@acme.com`;
CREATE USER `cy@acme.com`;
CREATE GROUP analysts WITH USER `ana@acme.com`;
CREATE GROUP stewards WITH USER `bo@acme.com`;
CREATE GROUP staff WITH USER `cy@acme.com` GROUP analysts, stewards;

CREATE CATALOG prod;
CREATE SCHEMA prod.sales;
CREATE TABLE prod.sales.orders (id BIGINT, email STRING);
CREATE VIEW prod.sales.recent AS SELECT id FROM prod.sales.orders;
CREATE VOLUME prod.sales.inbox;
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

GRANT USE CATALOG ON CATALOG prod TO staff;
GRANT USE SCHEMA ON SCHEMA prod.sales TO staff;
GRANT SELECT ON SCHEMA prod.sales TO analysts;
GRANT SELECT ON VIEW prod.sales.recent TO `cy@acme.com`;
GRANT READ VOLUME, WRITE VOLUME ON VOLUME prod.sales.inbox TO analysts;
