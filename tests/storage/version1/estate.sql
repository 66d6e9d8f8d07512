-- With newer.csv, the source of the version 1 files here. They use every stored relation.
-- Those files stand for what users have saved: never make them anew to get a test to pass.
CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE USER gone;
CREATE SERVICE PRINCIPAL `4f1c2a9e-0b7d-4c55-9a31-6e2f8d0c7b14` DISPLAY_NAME 'etl';
CREATE GROUP analysts WITH USER ana, bo;
CREATE GROUP auditors WITH USER cy;
ALTER GROUP analysts DROP USER bo;
ALTER ACCOUNT ADD ADMIN cy;
CREATE WORKSPACE bi;
CREATE WORKSPACE lab WITH CATALOG;
CREATE WORKSPACE ops;
CREATE GROUP locals IN WORKSPACE bi;
ALTER WORKSPACE ops ADD USER cy;
ALTER METASTORE SET EXTERNAL ACCESS ON;

CREATE STORAGE CREDENTIAL cloud;
CREATE EXTERNAL LOCATION lake URL 's3://lake/' WITH (STORAGE CREDENTIAL cloud);
CREATE CONNECTION crm TYPE postgresql;
CREATE FOREIGN CATALOG remote USING CONNECTION crm;
CREATE CATALOG prod MANAGED LOCATION 's3://lake/managed';
BIND CATALOG prod TO WORKSPACE bi READ ONLY;
BIND CATALOG prod TO WORKSPACE ops;
BIND CATALOG staging TO WORKSPACE elsewhere;
CREATE SCHEMA prod.sales;
CREATE TABLE prod.sales.orders (
  id INT, email STRING, region STRING, twice INT GENERATED ALWAYS AS (id * 2));
CREATE TABLE prod.sales.events (id INT) LOCATION 's3://lake/events';
CREATE TABLE prod.sales.old (id INT) LOCATION 's3://lake/old';
DROP TABLE prod.sales.old;
CREATE TABLE prod.sales.left (id INT);
ALTER TABLE prod.sales.left OWNER TO gone;
DROP USER gone;
CREATE VIEW prod.sales.mine AS SELECT id, email FROM prod.sales.orders WHERE email = current_user();
CREATE VIEW prod.sales.raw AS SELECT * FROM parquet.`s3://lake/raw`;
USE prod.sales;
CREATE VIEW prod.sales.scored AS SELECT score(id) AS score FROM prod.sales.events;
CREATE PROCEDURE prod.sales.tidy() LANGUAGE SQL SQL SECURITY INVOKER AS BEGIN SELECT 1; END;

GRANT USE CATALOG, USE SCHEMA ON CATALOG prod TO `account users`;
GRANT SELECT, MODIFY ON SCHEMA prod.sales TO analysts; -- policycore: ignore PC104
GRANT SELECT ON TABLE prod.sales.orders TO auditors;
GRANT SELECT ON TABLE prod.sales.orders TO bo;
REVOKE SELECT ON TABLE prod.sales.orders FROM bo;
REVOKE MODIFY ON TABLE prod.sales.orders FROM auditors;
GRANT READ FILES ON EXTERNAL LOCATION lake TO visitors;
GRANT USAGE, SELECT ON SCHEMA hive_metastore.old TO analysts;
DENY SELECT ON TABLE hive_metastore.old.secret TO ana;

CREATE FUNCTION prod.sales.redact(v STRING) RETURNS STRING RETURN '***';
CREATE FUNCTION prod.sales.in_europe(r STRING) RETURNS BOOLEAN RETURN r = 'EU';
ALTER TABLE prod.sales.orders SET ROW FILTER prod.sales.in_europe ON (region);
CREATE GOVERNED TAG pii VALUES ('email');
CREATE GOVERNED TAG tier VALUES ('open');
ALTER TABLE prod.sales.orders ALTER COLUMN email SET TAGS ('pii' = 'email');
CREATE MODEL prod.sales.churn;
ALTER MODEL prod.sales.churn SET TAGS ('tier' = 'open');
CREATE POLICY hide ON CATALOG prod COLUMN MASK prod.sales.redact TO `account users` EXCEPT auditors
  FOR TABLES MATCH COLUMNS has_tag_value('pii', 'email') AS c ON COLUMN c;
CREATE POLICY open_models ON CATALOG prod TO auditors GRANT EXECUTE FOR MODELS
  WHEN has_tag_value('tier', 'open');

CREATE SHARE feed;
ALTER SHARE feed ADD TABLE prod.sales.events;
ALTER SHARE feed OWNER TO analysts;
CREATE RECIPIENT globex;
GRANT SELECT ON SHARE feed TO RECIPIENT globex;
CREATE STORAGE CREDENTIAL archive_role;
ALTER STORAGE CREDENTIAL archive_role SET READ ONLY;
