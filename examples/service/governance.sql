CREATE USER ana;  -- sells in Europe
CREATE USER bo;   -- decides who reads the sales schema
CREATE USER cy;   -- has just joined
CREATE GROUP sellers WITH USER ana;

CREATE CATALOG shop;
CREATE SCHEMA shop.sales;
CREATE TABLE shop.sales.customers (id INT, email STRING, region STRING);
CREATE FUNCTION shop.sales.send_newsletter() RETURNS INT RETURN 0;

CREATE FUNCTION shop.sales.hide(email STRING) RETURNS STRING RETURN '***';
CREATE FUNCTION shop.sales.in_reach(region STRING) RETURNS BOOLEAN
RETURN region = 'Europe' OR NOT is_account_group_member('sellers');
ALTER TABLE shop.sales.customers ALTER COLUMN email SET MASK shop.sales.hide;
ALTER TABLE shop.sales.customers SET ROW FILTER shop.sales.in_reach ON (region);

GRANT USE CATALOG, USE SCHEMA ON CATALOG shop TO `account users`;
GRANT SELECT ON SCHEMA shop.sales TO sellers;
GRANT EXECUTE ON FUNCTION shop.sales.send_newsletter TO sellers;
GRANT MANAGE ON SCHEMA shop.sales TO bo;
