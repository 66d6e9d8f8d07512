-- Sources are fragments: what is assumed, what is adopted, and what fails closed.

CREATE USER ana; CREATE GROUP analysts WITH USER ana;
CREATE CATALOG prod; CREATE SCHEMA prod.s; CREATE TABLE prod.s.orders (id INT, email STRING);
CREATE FUNCTION prod.s.hide(v STRING) RETURN '***';
CREATE FUNCTION prod.s.never() RETURN false;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG prod TO analysts;

TEST 'an unknown principal or securable is denied, and so is a path that nothing governs';
GRANT ALL PRIVILEGES ON CATALOG prod TO `account users`;
CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);
ASSERT ana CAN SELECT ON prod.s.orders;
ASSERT anna CANNOT SELECT ON prod.s.orders BECAUSE UNKNOWN;
ASSERT ana CANNOT SELECT ON prod.s.ordres BECAUSE UNKNOWN;
ASSERT ana CANNOT READ FILES ON 's3://nowhere/a';
ASSERT anna CANNOT READ FILES ON 's3://nowhere/a' BECAUSE UNKNOWN;

TEST 'an unknown workspace is denied once any is declared';
CREATE VOLUME prod.s.files; GRANT READ VOLUME ON SCHEMA prod.s TO ana;
BIND CATALOG other TO WORKSPACE named;
ASSERT ana CAN SELECT ON prod.s.orders IN WORKSPACE anywhere;
CREATE WORKSPACE bi;
ASSERT ana CAN SELECT ON prod.s.orders IN WORKSPACE named;
ASSERT ana CAN SELECT ON prod.s.orders;
ASSERT ana CANNOT SELECT ON prod.s.orders IN WORKSPACE anywhere BECAUSE UNKNOWN;
ASSERT ana CANNOT READ FILES ON '/Volumes/prod/s/files/a' IN WORKSPACE anywhere BECAUSE UNKNOWN;

TEST 'an unknown workspace is denied once users are assigned to any';
ALTER WORKSPACE bi ADD USER ana;
ASSERT ana CAN SELECT ON prod.s.orders IN WORKSPACE bi;
ASSERT ana CANNOT SELECT ON prod.s.orders IN WORKSPACE b1 BECAUSE UNKNOWN;

TEST 'with no workspace given, an isolated catalog is out of reach';
BIND CATALOG prod TO WORKSPACE bi;
ASSERT ana CAN SELECT ON prod.s.orders IN WORKSPACE bi;
ASSERT ana CANNOT SELECT ON prod.s.orders IN NO WORKSPACE;

TEST 'a trusted statement assumes what it names, and a later CREATE adopts it';
GRANT USE CATALOG, USE SCHEMA ON CATALOG dev TO testers;
GRANT SELECT ON dev.s.v TO testers;
ALTER TABLE dev.s.t ALTER COLUMN email SET MASK prod.s.hide;
ALTER TABLE dev.s.t SET ROW FILTER prod.s.hide ON (id);
GRANT SELECT ON dev.s.t TO testers;
ASSERT testers SEES dev.s.t FILTERED;
CREATE GROUP testers WITH USER ana;
CREATE CATALOG dev; CREATE SCHEMA dev.s;
CREATE OR REPLACE VIEW dev.s.v AS SELECT email FROM dev.s.t;
CREATE TABLE dev.s.t (id INT, email STRING);
ASSERT ana SEES dev.s.v.email MASKED;
ASSERT FAILS CREATE TABLE dev.s.t (id INT);

TEST 'what was said of an assumed table must fit what it turns out to be';
GRANT MODIFY ON prod.s.written TO ana;
ASSERT FAILS CREATE VIEW prod.s.written AS SELECT 1;
ALTER TABLE prod.s.masked ALTER COLUMN emial SET MASK prod.s.hide;
ASSERT FAILS CREATE TABLE prod.s.masked (email STRING);
ASSERT FAILS CREATE VIEW prod.s.masked AS SELECT 1 AS emial;
ASSERT FAILS ALTER VIEW prod.s.masked AS SELECT 1 AS emial;
ASSERT FAILS ALTER TABLE prod.s.orders RENAME TO prod.s.masked;
ALTER TABLE prod.s.filtered SET ROW FILTER prod.s.hide ON (regoin);
ASSERT FAILS CREATE TABLE prod.s.filtered (region STRING);
SET TAG ON COLUMN prod.s.tagged.emial pii;
ASSERT FAILS CREATE TABLE prod.s.tagged (email STRING);

TEST 'what was said of an assumed function, tag or group must fit what it turns out to be';
ALTER TABLE prod.s.orders ALTER COLUMN email SET MASK prod.s.later;
ASSERT FAILS CREATE FUNCTION prod.s.later(a STRING, b STRING) RETURN a;
ASSERT FAILS CREATE FUNCTION prod.s.later(a STRING) RETURNS STRING LANGUAGE PYTHON AS $$ return a $$;
CREATE FUNCTION prod.s.later(a STRING) RETURN NULL;
CREATE POLICY p ON CATALOG prod ROW FILTER prod.s.never TO ana EXCEPT stewards FOR TABLES WHEN has_tag_value('tier', 'hihg');
ASSERT FAILS CREATE GOVERNED TAG tier VALUES ('high');
ASSERT FAILS CREATE GROUP stewards IN WORKSPACE bi;
ASSERT FAILS CREATE GROUP Stewards;
CREATE GROUP stewards;

TEST 'a tag that a policy names is governed';
CREATE POLICY p ON CATALOG prod ROW FILTER prod.s.never TO ana FOR TABLES WHEN has_tag('secret');
GRANT APPLY TAG ON prod.s.orders TO ana;
SET SESSION AUTHORIZATION ana;
SET TAG ON TABLE prod.s.orders note;
ASSERT FAILS SET TAG ON TABLE prod.s.orders secret;

TEST 'a LOCATION in no external location is accepted, and opens no path';
CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);
CREATE VOLUME prod.s.files;
CREATE TABLE prod.s.ext (id INT) LOCATION 's3://nowhere/ext';
ASSERT ana CAN SELECT ON prod.s.ext;
ASSERT ana CANNOT READ FILES ON 's3://nowhere/ext/0';

TEST 'a restriction on a name one letter from a known one is refused';
ASSERT FAILS REVOKE SELECT ON prod.s.ordres FROM ana;
ASSERT FAILS REVOKE SELECT ON CATALOG prod FROM analyst;
ASSERT FAILS ALTER TABLE prod.s.order ALTER COLUMN email SET MASK prod.s.hide;
ASSERT FAILS ALTER TABLE prod.s.order SET ROW FILTER prod.s.never ON ();
ASSERT FAILS CREATE POLICY p ON CATALOG prd ROW FILTER prod.s.never TO ana FOR TABLES;
ASSERT FAILS CREATE POLICY p ON CATALOG prod ROW FILTER prod.s.never TO analyst FOR TABLES;
ASSERT FAILS BIND CATALOG prd TO WORKSPACE bi;
REVOKE SELECT ON prod.s.invoices FROM ana;
REVOKE SELECT ON prod.s.order FROM ana;
CREATE TABLE prod.s.order (id INT);

TEST 'queries and DML are passed over, and statements apply in order';
SELECT * FROM prod.s.orders; DELETE FROM prod.s.orders; SHOW GRANTS ON prod.s.orders;
REVOKE MODIFY ON prod.s.orders FROM ana; GRANT MODIFY ON prod.s.orders TO ana;
ASSERT ana CAN MODIFY ON prod.s.orders;
REVOKE MODIFY ON prod.s.orders FROM ana;
ASSERT ana CANNOT MODIFY ON prod.s.orders;

TEST 'a view with no known owner holds what it needs, but waives no mask or missing object';
CREATE TABLE vault.s.t (email STRING MASK prod.s.hide);
CREATE VIEW prod.s.v AS SELECT email FROM vault.s.t;
ASSERT ana SEES prod.s.v.email MASKED;
DROP TABLE vault.s.t;
ASSERT ana CANNOT SELECT ON prod.s.v;

TEST 'a checked statement assumes and adopts nothing';
GRANT SELECT ON prod.s.assumed TO ana; ALTER CATALOG prod OWNER TO ana;
GRANT ALL PRIVILEGES ON CATALOG prod TO ana;
SET SESSION AUTHORIZATION ana;
GRANT SELECT ON prod.s.assumed TO analysts;
ASSERT FAILS GRANT SELECT ON prod.s.unknown TO analysts;
ASSERT FAILS GRANT SELECT ON prod.s.orders TO strangers;
ASSERT FAILS GRANT REFRESH ON prod.s.assumed TO analysts;
ASSERT FAILS CREATE TABLE prod.s.assumed (id INT);
ASSERT FAILS CREATE TABLE prod.unknown.t (id INT);
ASSERT FAILS CREATE VIEW prod.s.v AS SELECT * FROM prod.s.unknown;
ASSERT FAILS BIND CATALOG prod TO WORKSPACE unknown;
ASSERT FAILS CREATE POLICY p ON CATALOG prod ROW FILTER prod.s.never TO ana FOR TABLES WHEN has_tag('unknown');

TEST 'no default grant is assumed, not even on main';
CREATE CATALOG main;
ASSERT ana CANNOT USE CATALOG ON main;
GRANT USE CATALOG ON CATALOG main TO `account users`;
ASSERT ana CAN USE CATALOG ON main;
