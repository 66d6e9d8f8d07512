-- Locations, paths, volumes and outside engines.

CREATE USER ana; CREATE USER bo;
CREATE STORAGE CREDENTIAL role;
CREATE EXTERNAL LOCATION raw URL 's3://b/raw/' WITH (STORAGE CREDENTIAL role);
CREATE CATALOG c; CREATE SCHEMA c.s;
CREATE TABLE c.s.ext (id INT) LOCATION 's3://b/raw/tables/ext';
CREATE EXTERNAL VOLUME c.s.images LOCATION 's3://b/raw/images';
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
GRANT READ FILES ON EXTERNAL LOCATION raw TO ana;

TEST 'nothing overlaps, on whole segments';
CREATE SCHEMA c.kept MANAGED LOCATION 's3://b/raw/kept';
CREATE EXTERNAL LOCATION beside URL 's3://b/raw2' WITH (STORAGE CREDENTIAL role);
CREATE TABLE c.s.beside LOCATION 's3://b/raw/tables/ext2';
ASSERT FAILS CREATE EXTERNAL LOCATION inside URL 's3a://B/raw/x' WITH (STORAGE CREDENTIAL role);
ASSERT FAILS CREATE EXTERNAL LOCATION around URL 's3://b' WITH (STORAGE CREDENTIAL role);
ASSERT FAILS CREATE TABLE c.s.t LOCATION 's3://b/raw/tables/ext';
ASSERT FAILS CREATE TABLE c.s.t LOCATION 's3://b/raw/tables';
ASSERT FAILS CREATE TABLE c.s.t LOCATION 's3://b/raw/images/t';
ASSERT FAILS CREATE TABLE c.s.t LOCATION 's3://b/raw/kept/t';
ASSERT FAILS CREATE SCHEMA c.more MANAGED LOCATION 's3://b/raw/tables';
ASSERT FAILS ALTER TABLE c.s.beside SET LOCATION 's3://b/raw/tables/ext/x';

TEST 'catalogs and schemas share managed storage only by FORCE, and it stays closed for the last';
CREATE CATALOG one MANAGED LOCATION 's3://b/raw/kept';
ASSERT FAILS CREATE CATALOG two MANAGED LOCATION 's3://b/raw/kept';
ASSERT FAILS CREATE SCHEMA one.s MANAGED LOCATION 's3://b/raw/kept/s';
ASSERT FAILS ALTER TABLE c.s.t SET LOCATION 's3://b/raw/kept/t' FORCE;
CREATE CATALOG two; ALTER CATALOG two SET MANAGED LOCATION 's3://b/raw/kept' FORCE;
CREATE SCHEMA two.s; ALTER SCHEMA two.s SET MANAGED LOCATION 's3://b/raw/kept/s' FORCE;
DROP CATALOG two CASCADE;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/kept/s/0';
DROP CATALOG one;
ASSERT ana CAN READ FILES ON 's3://b/raw/kept/s/0';

TEST 'a location with a wildcard claims the folder before it';
ASSERT FAILS CREATE TABLE c.s.t USING PARQUET LOCATION 's3://b/raw/tables/e*';
ASSERT FAILS CREATE TABLE c.s.t USING PARQUET LOCATION 's3://*/raw/tables/ext';
CREATE TABLE c.s.t USING CSV LOCATION 's3://b/raw/csv/*.csv';
ASSERT ana CANNOT READ FILES ON 's3://b/raw/csv/a.csv';

TEST 'managed storage lies in an external location';
GRANT CREATE SCHEMA ON CATALOG c TO ana;
GRANT CREATE MANAGED STORAGE ON EXTERNAL LOCATION raw TO ana;
SET SESSION AUTHORIZATION ana;
ASSERT FAILS CREATE SCHEMA c.kept MANAGED LOCATION 's3://elsewhere/kept';
CREATE SCHEMA c.kept MANAGED LOCATION 's3://b/raw/kept';

TEST 'a table or volume governs its own files, until it is dropped';
GRANT SELECT ON c.s.ext TO bo; GRANT READ VOLUME ON VOLUME c.s.images TO bo;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/tables/ext/0' MISSING SELECT ON c.s.ext;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/images/0';
ASSERT ana CAN READ FILES ON 's3://b/raw/tables/ext2/0';
ASSERT bo CAN READ FILES ON 's3://b/raw/tables/ext/0';
ASSERT bo CAN READ FILES ON 's3://b/raw/images/0';
ASSERT bo CANNOT READ FILES ON 's3://b/raw/0';
ASSERT bo CANNOT WRITE FILES ON 's3://b/raw/tables/ext/0';
GRANT MODIFY ON c.s.ext TO bo;
ASSERT bo CAN WRITE FILES ON 's3://b/raw/tables/ext/0';
ASSERT bo CANNOT READ FILES ON 's3://b/raw/tables/ext/0' USING COMPUTE no_isolation;
DROP TABLE c.s.ext;
ASSERT ana CAN READ FILES ON 's3://b/raw/tables/ext/0';
ASSERT bo CANNOT READ FILES ON 's3://b/raw/tables/ext/0';

TEST 'a wildcard must not reach what something else governs';
ASSERT ana CAN READ FILES ON 's3://b/raw/drop/*.json';
ASSERT ana CANNOT READ FILES ON 's3://b/raw/tables/e*/0';
ASSERT ana CANNOT READ FILES ON 's3://b/raw/{images,drop}/0';

TEST 'writing to a location takes reading too';
GRANT WRITE FILES ON EXTERNAL LOCATION raw TO bo;
ASSERT ana CAN READ FILES ON 's3://b/raw/0';
ASSERT ana CANNOT WRITE FILES ON 's3://b/raw/0';
ASSERT bo CANNOT WRITE FILES ON 's3://b/raw/0' MISSING READ FILES ON EXTERNAL LOCATION raw;
GRANT READ FILES ON EXTERNAL LOCATION raw TO bo;
ASSERT bo CAN WRITE FILES ON 's3://b/raw/0';

TEST 'managed storage is closed, even to owners';
CREATE SCHEMA c.kept MANAGED LOCATION 's3://b/raw/kept';
ALTER SCHEMA c.kept OWNER TO ana; ALTER EXTERNAL LOCATION raw OWNER TO ana;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/kept/0';
ASSERT ana CAN READ FILES ON 's3://b/raw/kept2/0';

TEST 'a /Volumes path takes the privileges of its volume';
CREATE VOLUME c.s.docs; GRANT READ VOLUME ON VOLUME c.s.docs TO bo;
ASSERT bo CAN READ FILES ON '/Volumes/c/s/docs/a.pdf';
ASSERT bo CAN READ FILES ON 'dbfs:/Volumes/c/s/docs/a.pdf';
ASSERT bo CANNOT WRITE FILES ON '/Volumes/c/s/docs/a.pdf';
ASSERT bo CANNOT READ FILES ON '/Volumes/c/s/images/a.png';
ASSERT bo CANNOT READ FILES ON '/Volumes/c/s/docs/../images/a.png';
ASSERT FAILS CREATE TABLE c.s.t LOCATION '/Volumes/c/s/docs/t';

TEST 'a view with no known owner may read an undeclared volume, but not a dropped one';
CREATE VIEW c.s.v AS SELECT * FROM json.`/Volumes/c/s/images/a`;
CREATE VIEW c.s.w AS SELECT * FROM json.`/Volumes/c/s/undeclared/a`;
GRANT SELECT ON SCHEMA c.s TO bo;
ASSERT bo CAN SELECT ON c.s.v;
DROP VOLUME c.s.images;
ASSERT bo CANNOT SELECT ON c.s.v;
ASSERT bo CAN SELECT ON c.s.w;

TEST 'an outside engine needs the switch, EXTERNAL USE SCHEMA and the ordinary privileges';
GRANT ALL PRIVILEGES ON CATALOG c TO ana;
GRANT EXTERNAL USE SCHEMA ON SCHEMA c.s TO `account users`;
CREATE TABLE c.other.t (id INT);
ASSERT ana CANNOT SELECT ON c.s.ext USING COMPUTE external;
ALTER METASTORE SET EXTERNAL ACCESS ON;
ASSERT ana CAN SELECT ON c.s.ext USING COMPUTE external;
ASSERT ana CAN READ VOLUME ON c.s.images USING COMPUTE external;
ASSERT bo CANNOT SELECT ON c.s.ext USING COMPUTE external;
ASSERT ana CANNOT SELECT ON c.other.t USING COMPUTE external MISSING EXTERNAL USE SCHEMA ON c.other;
ASSERT ana CANNOT MODIFY ON c.other.t USING COMPUTE external;
ASSERT ana CANNOT VACUUM ON c.other.t USING COMPUTE external;
ASSERT ana CAN DESCRIBE ON c.other.t USING COMPUTE external;
GRANT EXTERNAL USE SCHEMA ON CATALOG c TO ana;
ASSERT ana CAN MODIFY ON c.other.t USING COMPUTE external;

TEST 'an outside engine runs no body, and gets no bare credential';
CREATE VIEW c.s.v AS SELECT 1 AS one; CREATE FUNCTION c.s.f() RETURN 1;
CREATE EXTERNAL METADATA board;
ALTER METASTORE SET EXTERNAL ACCESS ON;
GRANT SELECT, EXECUTE, EXTERNAL USE SCHEMA ON SCHEMA c.s TO ana;
GRANT READ FILES ON STORAGE CREDENTIAL role TO ana;
GRANT MODIFY ON EXTERNAL METADATA board TO ana;
ASSERT ana CANNOT SELECT ON c.s.v USING COMPUTE external;
ASSERT ana CANNOT EXECUTE ON c.s.f USING COMPUTE external;
ASSERT ana CANNOT READ FILES ON STORAGE CREDENTIAL role USING COMPUTE external;
ASSERT ana CAN MODIFY ON EXTERNAL METADATA board USING COMPUTE external;

TEST 'a path takes EXTERNAL USE LOCATION, and inside a table EXTERNAL USE SCHEMA too';
ALTER METASTORE SET EXTERNAL ACCESS ON; GRANT SELECT ON c.s.ext TO ana;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/0' USING COMPUTE external;
GRANT EXTERNAL USE LOCATION ON EXTERNAL LOCATION raw TO ana;
ASSERT ana CAN READ FILES ON 's3://b/raw/0' USING COMPUTE external;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/tables/ext/0' USING COMPUTE external;
GRANT EXTERNAL USE SCHEMA ON SCHEMA c.s TO ana;
ASSERT ana CAN READ FILES ON 's3://b/raw/tables/ext/0' USING COMPUTE external;

TEST 'what is in use is dropped only with FORCE, which closes its files';
CREATE EXTERNAL LOCATION other URL 's3://other' WITH (STORAGE CREDENTIAL second);
GRANT READ FILES ON EXTERNAL LOCATION other TO ana;
ASSERT FAILS DROP STORAGE CREDENTIAL role;
ASSERT FAILS DROP EXTERNAL LOCATION raw;
DROP STORAGE CREDENTIAL role FORCE;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/0';
ASSERT ana CAN READ FILES ON 's3://other/0';

TEST 'only a storage credential serves a location, in either order';
CREATE SERVICE CREDENTIAL api;
ASSERT FAILS CREATE EXTERNAL LOCATION l URL 's3://l' WITH (STORAGE CREDENTIAL api);
CREATE EXTERNAL LOCATION l URL 's3://l' WITH (STORAGE CREDENTIAL later);
ASSERT FAILS CREATE SERVICE CREDENTIAL later;

TEST 'a folder above a table is closed to those whom its protections bind';
GRANT READ FILES ON EXTERNAL LOCATION raw TO bo; CREATE FUNCTION c.s.none() RETURN false;
CREATE VIEW c.s.files AS SELECT * FROM parquet.`s3://b/raw/tables`; GRANT SELECT ON c.s.files TO `account users`;
CREATE POLICY p ON CATALOG c ROW FILTER c.s.none TO ana FOR TABLES;
ASSERT ana CANNOT READ FILES ON 's3://b/raw/tables/';
ASSERT ana CANNOT READ FILES ON 's3://b/raw';
ASSERT ana CANNOT SELECT ON c.s.files;
ASSERT ana CAN READ FILES ON 's3://b/raw/tables/other';
ASSERT bo CAN READ FILES ON 's3://b/raw/tables';
ASSERT bo CAN SELECT ON c.s.files;

TEST 'a new URL for a location takes CREATE EXTERNAL LOCATION on its credential';
CREATE EXTERNAL LOCATION spare URL 's3://b/spare' WITH (STORAGE CREDENTIAL role);
GRANT MANAGE ON EXTERNAL LOCATION spare TO `account users`;
GRANT CREATE EXTERNAL LOCATION ON METASTORE TO `account users`;
GRANT CREATE EXTERNAL LOCATION ON STORAGE CREDENTIAL role TO bo;
SET SESSION AUTHORIZATION ana;
ASSERT FAILS ALTER EXTERNAL LOCATION spare SET URL 's3://b/moved';
SET SESSION AUTHORIZATION bo;
ALTER EXTERNAL LOCATION spare SET URL 's3://b/moved';
