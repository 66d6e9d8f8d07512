CREATE CATALOG prod;
CREATE SCHEMA prod.hr;
CREATE SCHEMA prod.sales;
CREATE SCHEMA prod.support;
CREATE SCHEMA prod.governance;

CREATE GOVERNED TAG pii VALUES ('email', 'phone');

CREATE TABLE prod.hr.people (id BIGINT, name STRING, home_address STRING, salary INT);
CREATE TABLE prod.sales.customers (id BIGINT, email STRING, country STRING);
CREATE TABLE prod.support.articles (id BIGINT, title STRING);
ALTER TABLE prod.sales.customers ALTER COLUMN email SET TAGS ('pii' = 'email');

CREATE FUNCTION prod.governance.redact(value STRING) RETURNS STRING RETURN '***';

CREATE POLICY hide_pii ON SCHEMA prod.sales
COLUMN MASK prod.governance.redact
TO `account users` EXCEPT stewards
FOR TABLES MATCH COLUMNS has_tag('pii') AS personal ON COLUMN personal;
