-- Two Delta tables in a bucket. docs/serving.md reads one with vended credentials.
CREATE USER `ana@acme.com`;
ALTER METASTORE SET EXTERNAL ACCESS ON;

CREATE CATALOG prod;
CREATE SCHEMA prod.sales;
CREATE TABLE prod.sales.orders (id BIGINT) LOCATION 's3://lake/orders';
CREATE TABLE prod.sales.refunds (id BIGINT) LOCATION 's3://lake/refunds';

GRANT USE CATALOG ON CATALOG prod TO `ana@acme.com`;
GRANT USE SCHEMA, EXTERNAL USE SCHEMA ON SCHEMA prod.sales TO `ana@acme.com`;
GRANT SELECT ON TABLE prod.sales.orders TO `ana@acme.com`;
