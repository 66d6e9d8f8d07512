-- Row filters and masks that are set on a table.

CREATE USER ana; CREATE USER bo;
CREATE GROUP hr WITH USER bo;
CREATE CATALOG c; CREATE SCHEMA c.s;
CREATE TABLE c.s.t (id INT, email STRING, region STRING);
CREATE TABLE c.s.open (id INT, email STRING);
CREATE FUNCTION c.s.hide(v STRING) RETURN '***';
CREATE FUNCTION c.s.guard(v STRING) RETURN CASE WHEN is_account_group_member('hr') THEN v ELSE '***' END;
CREATE FUNCTION c.s.eu(r STRING) RETURN is_account_group_member('hr') OR r = 'EU';
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO `account users`;

TEST 'a mask or filter is set at creation or later, and can be dropped';
CREATE TABLE c.s.born (email STRING MASK c.s.hide, region STRING) WITH ROW FILTER c.s.eu ON (region);
ASSERT ana SEES c.s.born.email MASKED BY c.s.hide;
ASSERT ana SEES c.s.born.region CLEAR;
ASSERT ana SEES c.s.born FILTERED BY c.s.eu;
ASSERT ana SEES c.s.open.email CLEAR;
ALTER TABLE c.s.born ALTER COLUMN email DROP MASK;
ALTER TABLE c.s.born DROP ROW FILTER;
ASSERT ana SEES c.s.born.email CLEAR;
ASSERT ana SEES c.s.born UNFILTERED;
CREATE FUNCTION c.s.never() RETURN false;
ALTER TABLE c.s.t SET ROW FILTER c.s.never ON ();
ASSERT ana SEES c.s.t FILTERED;

TEST 'a mask is passed its column, and then columns or constants';
CREATE FUNCTION c.s.unless(v STRING, g STRING) RETURN IF(is_account_group_member(g), v, NULL);
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.unless USING COLUMNS ('hr');
ASSERT ana SEES c.s.t.email MASKED;
ASSERT bo SEES c.s.t.email CLEAR;
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.unless;
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.unless USING COLUMNS (regoin);
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN emial SET MASK c.s.hide;

TEST 'one mask a column, in SQL, and never on a view';
CREATE FUNCTION c.s.py(v STRING) RETURNS STRING LANGUAGE PYTHON AS $$ return v $$;
CREATE VIEW c.s.v AS SELECT email FROM c.s.t;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.guard;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
ASSERT bo SEES c.s.t.email MASKED BY c.s.hide;
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.py;
ASSERT FAILS ALTER TABLE c.s.v ALTER COLUMN email SET MASK c.s.hide;

TEST 'attaching takes EXECUTE on the function, and MANAGE on the table';
GRANT MANAGE ON c.s.t TO ana; GRANT MODIFY ON c.s.open TO ana;
GRANT EXECUTE ON FUNCTION c.s.hide TO ana;
SET SESSION AUTHORIZATION ana;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
ASSERT FAILS ALTER TABLE c.s.t SET ROW FILTER c.s.eu ON (region);
ASSERT FAILS ALTER TABLE c.s.open ALTER COLUMN email SET MASK c.s.hide;
ASSERT FAILS ALTER TABLE c.s.open ADD COLUMN phone STRING MASK c.s.hide;
SET SESSION AUTHORIZATION bo;
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN email DROP MASK;

TEST 'the function describes the reader, and no owner or admin is exempt';
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.guard;
ALTER TABLE c.s.t SET ROW FILTER c.s.eu ON (region);
ALTER TABLE c.s.t OWNER TO ana; ALTER METASTORE OWNER TO ana;
ASSERT ana SEES c.s.t.email MASKED;
ASSERT ana SEES c.s.t FILTERED;
ASSERT bo SEES c.s.t.email CLEAR;
ASSERT bo SEES c.s.t UNFILTERED;

TEST 'the function runs as its owner, and within the bindings';
CREATE TABLE d.s.allowed (region STRING);
CREATE FUNCTION c.s.listed(r STRING) RETURN r IN (SELECT region FROM d.s.allowed);
ALTER FUNCTION c.s.listed OWNER TO bo;
ALTER TABLE c.s.t SET ROW FILTER c.s.listed ON (region);
ALTER TABLE c.s.open ALTER COLUMN email SET MASK c.s.hide;
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT ana CAN SELECT ON c.s.open;
GRANT ALL PRIVILEGES ON CATALOG d TO bo;
ASSERT ana SEES c.s.t FILTERED;
BIND CATALOG d TO WORKSPACE bi;
ASSERT ana CAN SELECT ON c.s.t IN WORKSPACE bi;
ASSERT ana CANNOT SELECT ON c.s.t IN WORKSPACE dev;
ASSERT ana CAN SELECT ON c.s.open IN WORKSPACE dev;

TEST 'a function that works with no workspace can still fail in one';
CREATE TABLE hive_metastore.old.allowed (region STRING);
CREATE GROUP locals IN WORKSPACE dev WITH USER bo;
GRANT USAGE, SELECT ON SCHEMA hive_metastore.old TO users;
CREATE FUNCTION c.s.listed(r STRING) RETURN r IN (SELECT region FROM hive_metastore.old.allowed);
ALTER FUNCTION c.s.listed OWNER TO bo;
ALTER TABLE c.s.t SET ROW FILTER c.s.listed ON (region);
ALTER WORKSPACE dev ADD USER ana;
ASSERT ana CAN SELECT ON c.s.t;
ASSERT ana CANNOT SELECT ON c.s.t IN WORKSPACE dev;

TEST 'a filter counts as filtering unless it is certain to pass every row';
CREATE FUNCTION c.s.other(n INT) RETURN n IS NULL;
CREATE FUNCTION c.s.always(n INT) RETURN true;
ALTER TABLE c.s.t SET ROW FILTER c.s.other ON (region);
ASSERT ana SEES c.s.t FILTERED;
ALTER TABLE c.s.t SET ROW FILTER c.s.always ON (region);
ASSERT ana SEES c.s.t UNFILTERED;

TEST 'nothing reads the raw rows of a protected table';
CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);
CREATE TABLE c.s.ext (email STRING) LOCATION 's3://b/raw/ext';
ALTER METASTORE SET EXTERNAL ACCESS ON; GRANT EXTERNAL USE SCHEMA ON CATALOG c TO bo;
ASSERT bo CAN READ FILES ON 's3://b/raw/ext/0';
ALTER TABLE c.s.ext ALTER COLUMN email SET MASK c.s.guard;
ASSERT bo CAN SELECT ON c.s.ext;
ASSERT bo CANNOT READ FILES ON 's3://b/raw/ext/0';
ASSERT bo CANNOT TIME TRAVEL ON c.s.ext;
ASSERT bo CANNOT CLONE ON c.s.ext;
ASSERT bo CANNOT SHARE ON c.s.ext;
ASSERT bo CANNOT SELECT ON c.s.ext USING COMPUTE external;
ASSERT bo CANNOT SELECT ON c.s.ext USING COMPUTE dedicated_legacy;
ASSERT bo CAN DESCRIBE ON c.s.ext USING COMPUTE dedicated_legacy;
ASSERT bo CAN TIME TRAVEL ON c.s.t;
ASSERT bo CAN CLONE ON c.s.t;
ASSERT bo CAN SELECT ON c.s.t USING COMPUTE external;

TEST 'a view with no known owner does not read round a mask by path';
CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);
CREATE TABLE c.s.ext (email STRING) LOCATION 's3://b/raw/ext';
CREATE VIEW c.s.files AS SELECT email FROM delta.`s3://b/raw/ext`;
CREATE VIEW c.s.above AS SELECT email FROM c.s.files;
CREATE VIEW c.s.loose AS SELECT email FROM delta.`s3://b/raw/loose`;
CREATE VIEW c.s.glob AS SELECT email FROM parquet.`s3://b/raw/e*`;
ASSERT ana CAN SELECT ON c.s.files;
ALTER TABLE c.s.ext ALTER COLUMN email SET MASK c.s.hide;
ASSERT ana CANNOT SELECT ON c.s.files;
ASSERT ana CANNOT SELECT ON c.s.above;
ASSERT ana CANNOT SELECT ON c.s.glob;
ASSERT ana CAN SELECT ON c.s.loose;

TEST 'a filter cannot read a table that has one';
CREATE FUNCTION c.s.listed(e STRING) RETURN e IN (SELECT email FROM c.s.open);
ALTER TABLE c.s.t SET ROW FILTER c.s.listed ON (email);
ASSERT ana CAN SELECT ON c.s.t;
ALTER TABLE c.s.open ALTER COLUMN email SET MASK c.s.hide;
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT ana CAN SELECT ON c.s.open;

TEST 'a masked column and a generated column exclude each other, in either order';
CREATE TABLE c.s.g (a STRING, b STRING GENERATED ALWAYS AS (upper(a)));
ASSERT FAILS ALTER TABLE c.s.g ALTER COLUMN a SET MASK c.s.hide;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
ASSERT FAILS ALTER TABLE c.s.t ADD COLUMN copy STRING GENERATED ALWAYS AS (upper(email));
ALTER TABLE c.s.t ADD COLUMN copy STRING GENERATED ALWAYS AS (upper(region));

TEST 'a mask follows its column through views, but not into stored results';
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.guard;
CREATE VIEW c.s.v AS SELECT id, email AS address FROM c.s.t;
CREATE MATERIALIZED VIEW c.s.mv AS SELECT id FROM c.s.t;
ASSERT ana SEES c.s.v.address MASKED;
ASSERT bo SEES c.s.v.address CLEAR;
ASSERT ana CANNOT SELECT ON c.s.v USING COMPUTE dedicated_legacy;
DROP FUNCTION c.s.guard;
ASSERT ana CANNOT SELECT ON c.s.v;
ASSERT ana CAN SELECT ON c.s.mv;
ASSERT ana CAN DESCRIBE ON c.s.v;

TEST 'a refresh does not read the table that it fills';
CREATE MATERIALIZED VIEW c.s.mv AS SELECT email FROM c.s.open;
ALTER MATERIALIZED VIEW c.s.mv ALTER COLUMN email SET MASK c.s.hide;
GRANT REFRESH ON c.s.mv TO ana;
DROP FUNCTION c.s.hide;
ASSERT ana CANNOT SELECT ON c.s.mv;
ASSERT ana CAN REFRESH ON c.s.mv;

TEST 'is_account_group_member sees nested account groups, and no user or local group';
CREATE GROUP staff WITH GROUP hr; CREATE GROUP locals IN WORKSPACE bi WITH USER ana;
CREATE SERVICE PRINCIPAL robot;
CREATE FUNCTION c.s.unless(v STRING, g STRING) RETURN IF(is_account_group_member(g), v, NULL);
CREATE TABLE c.s.m (
  nested STRING MASK c.s.unless USING COLUMNS ('staff'),
  of_local STRING MASK c.s.unless USING COLUMNS ('locals'),
  of_user STRING MASK c.s.unless USING COLUMNS ('ana'),
  of_robot STRING MASK c.s.unless USING COLUMNS ('robot'));
ASSERT bo SEES c.s.m.nested CLEAR;
ASSERT ana SEES c.s.m.nested MASKED;
ASSERT ana SEES c.s.m.of_local MASKED IN WORKSPACE bi;
ASSERT ana SEES c.s.m.of_user MASKED;
ASSERT robot SEES c.s.m.of_robot MASKED;

TEST 'is_member sees local groups, and account groups that are assigned to the workspace';
CREATE GROUP locals IN WORKSPACE bi WITH USER ana;
ALTER WORKSPACE bi ADD USER ana GROUP hr; ALTER WORKSPACE bi ADD ADMIN bo;
ALTER WORKSPACE dev ADD USER ana, bo;
CREATE FUNCTION c.s.unless(v STRING, g STRING) RETURN IF(is_member(g), v, NULL);
CREATE TABLE c.s.m (
  of_hr STRING MASK c.s.unless USING COLUMNS ('hr'),
  of_local STRING MASK c.s.unless USING COLUMNS ('locals'),
  of_users STRING MASK c.s.unless USING COLUMNS ('users'),
  of_admins STRING MASK c.s.unless USING COLUMNS ('admins'));
ASSERT bo SEES c.s.m.of_hr CLEAR IN WORKSPACE bi;
ASSERT bo SEES c.s.m.of_hr MASKED IN WORKSPACE dev;
ASSERT ana SEES c.s.m.of_hr MASKED IN WORKSPACE bi;
ASSERT ana SEES c.s.m.of_local CLEAR IN WORKSPACE bi;
ASSERT ana SEES c.s.m.of_local MASKED IN WORKSPACE dev;
ASSERT bo SEES c.s.m.of_local MASKED IN WORKSPACE bi;
ASSERT ana SEES c.s.m.of_users CLEAR IN WORKSPACE bi;
ASSERT bo SEES c.s.m.of_admins CLEAR IN WORKSPACE bi;
ASSERT ana SEES c.s.m.of_admins MASKED IN WORKSPACE bi;

TEST 'the name of a dropped function is taken again only by someone who manages its masks';
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
CREATE POLICY p ON SCHEMA c.s ROW FILTER c.s.eu TO ana FOR TABLES USING COLUMNS ('US');
GRANT CREATE FUNCTION ON SCHEMA c.s TO `account users`; GRANT MANAGE ON SCHEMA c.s TO bo;
ASSERT FAILS CREATE OR REPLACE FUNCTION c.s.hide(v STRING) RETURNS STRING LANGUAGE PYTHON AS $$ return v $$;
DROP FUNCTION c.s.hide; DROP FUNCTION c.s.eu;
ASSERT FAILS CREATE MODEL c.s.hide;
SET SESSION AUTHORIZATION ana;
ASSERT FAILS CREATE FUNCTION c.s.hide(v STRING) RETURN v;
ASSERT FAILS CREATE FUNCTION c.s.eu(r STRING) RETURN true;
CREATE FUNCTION c.s.uncalled() RETURN 1;
SET SESSION AUTHORIZATION bo;
CREATE FUNCTION c.s.hide(v STRING) RETURN NULL; CREATE FUNCTION c.s.eu(r STRING) RETURN false;
ASSERT ana SEES c.s.t.email MASKED;

TEST 'INSERT OVERWRITE is denied to a writer from whom a filter hides rows';
GRANT MODIFY ON CATALOG c TO `account users`;
CREATE POLICY p ON TABLE c.s.t ROW FILTER c.s.eu TO ana FOR TABLES USING COLUMNS ('EU');
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
ASSERT ana CANNOT INSERT OVERWRITE ON c.s.t;
ASSERT ana CAN INSERT ON c.s.t;
ASSERT ana CAN INSERT OVERWRITE ON c.s.open;
ASSERT bo CAN INSERT OVERWRITE ON c.s.t;
