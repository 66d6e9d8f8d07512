-- The lakehouse of a small retailer.

CREATE WORKSPACE bi;
CREATE WORKSPACE dev;
ALTER METASTORE OWNER TO platform;

CREATE CATALOG prod COMMENT 'What the business runs on';
ALTER CATALOG prod OWNER TO platform;
BIND CATALOG prod TO WORKSPACE bi;
BIND CATALOG prod TO WORKSPACE dev READ ONLY;
USE CATALOG prod;

CREATE SCHEMA sales;
CREATE TABLE sales.orders (id BIGINT, customer_id BIGINT, amount DECIMAL(10, 2));
CREATE TABLE sales.customers (id BIGINT, name STRING, email STRING, region STRING);
ALTER SCHEMA sales OWNER TO stewards;
ALTER TABLE sales.orders OWNER TO stewards;
ALTER TABLE sales.customers OWNER TO stewards;

CREATE SCHEMA hr;
CREATE TABLE hr.pay (employee STRING, salary INT);
ALTER SCHEMA hr OWNER TO hr;
ALTER TABLE hr.pay OWNER TO hr;
