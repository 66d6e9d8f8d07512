-- What the less common forms of CREATE and ALTER do to access.

CREATE USER ana; CREATE USER bo;
CREATE CATALOG c; CREATE SCHEMA c.s;
CREATE TABLE c.s.t (id INT, mail STRING, home STRUCT<town: STRING, zip: STRING>, doc VARIANT);
CREATE FUNCTION c.s.hide(v STRING) RETURN '***';
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
GRANT SELECT ON SCHEMA c.s TO ana;

TEST 'ALL PRIVILEGES may be listed with what it leaves out';
GRANT MANAGE, ALL PRIVILEGES ON c.s.t TO bo;
ASSERT bo CAN GRANT ON c.s.t;
ASSERT bo CAN MODIFY ON c.s.t;
REVOKE ALL PRIVILEGES, MANAGE ON c.s.t FROM bo;
ASSERT bo CANNOT DESCRIBE ON c.s.t;

TEST 'CREATE MODEL VERSION comes down from the catalog';
CREATE MODEL c.s.m;
ASSERT bo CANNOT CREATE MODEL VERSION ON c.s.m;
GRANT CREATE MODEL VERSION ON CATALOG c TO bo;
ASSERT bo CAN CREATE MODEL VERSION ON c.s.m;

TEST 'no way of dropping a column takes a governed tag with it';
CREATE GOVERNED TAG secret;
SET TAG ON COLUMN c.s.t.mail secret;
ASSERT FAILS CREATE OR REPLACE TABLE c.s.t (id INT);
ASSERT FAILS REPLACE TABLE c.s.t AS SELECT 1 AS id;
ASSERT FAILS ALTER TABLE c.s.t REPLACE COLUMNS (id INT);
CREATE OR REPLACE TABLE c.s.t (mail STRING);

TEST 'only a deep clone replaces a table';
CREATE TABLE c.s.twin (id INT);
ASSERT FAILS CREATE OR REPLACE TABLE c.s.twin SHALLOW CLONE c.s.t;
CREATE OR REPLACE TABLE c.s.twin DEEP CLONE c.s.t VERSION AS OF 3;
CREATE OR REPLACE TABLE c.s.fresh SHALLOW CLONE c.s.t TIMESTAMP AS OF '2024-01-01';
ASSERT ana SEES c.s.twin.mail CLEAR;
ASSERT ana SEES c.s.fresh.mail CLEAR;

TEST 'a mask follows its column through Hive\'s forms of ALTER';
ALTER TABLE c.s.t ALTER COLUMN id COMMENT 'key', mail SET MASK c.s.hide, doc DROP NOT NULL;
ALTER TABLE c.s.t CHANGE COLUMN mail contact STRING COMMENT 'where to write' FIRST;
ASSERT ana SEES c.s.t.contact MASKED;
ALTER TABLE c.s.t REPLACE COLUMNS (contact STRING, age INT);
ASSERT ana SEES c.s.t.contact MASKED;
ASSERT ana SEES c.s.t.age CLEAR;
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN id SET MASK c.s.hide;
ASSERT FAILS ALTER TABLE c.s.t CHANGE id id BIGINT;

TEST 'the fields of a struct are no columns';
ALTER TABLE c.s.t ADD COLUMNS (home.land STRING, `home.page` STRING);
ALTER TABLE c.s.t RENAME COLUMN home.zip TO mail;
ALTER TABLE c.s.t DROP COLUMNS (home.town, doc);
ALTER TABLE c.s.t ALTER COLUMN home.land TYPE VARCHAR(2);
ALTER TABLE c.s.t ALTER COLUMN `home.page` SET MASK c.s.hide;
ASSERT ana SEES c.s.t.home CLEAR;
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN land SET MASK c.s.hide;
ASSERT FAILS ALTER TABLE c.s.t ALTER COLUMN doc SET MASK c.s.hide;

TEST 'a table that becomes managed gives up its path';
CREATE EXTERNAL LOCATION lake URL 's3://lake' WITH (STORAGE CREDENTIAL k);
CREATE TABLE c.s.outside (id INT) LOCATION 's3://lake/outside';
ASSERT ana CAN READ FILES ON 's3://lake/outside/part-0';
ALTER TABLE c.s.outside SET MANAGED TRUNCATE UNIFORM HISTORY;
ASSERT ana CANNOT READ FILES ON 's3://lake/outside/part-0';
ASSERT ana CAN SELECT ON c.s.outside;

TEST 'a foreign table that becomes external can be written';
CREATE FOREIGN TABLE c.s.far (id INT);
ALTER TABLE c.s.far SET EXTERNAL DRY RUN;
ASSERT FAILS GRANT MODIFY ON c.s.far TO ana;
ALTER TABLE c.s.far SET EXTERNAL;
GRANT MODIFY ON c.s.far TO ana;
ASSERT ana CAN MODIFY ON c.s.far;
CREATE VIEW c.s.v AS SELECT 1;
ASSERT FAILS ALTER TABLE c.s.v SET MANAGED;

TEST 'SYNC makes a table in Unity Catalog for each of hive_metastore';
CREATE SCHEMA hive_metastore.old; CREATE TABLE hive_metastore.old.a (n INT);
CREATE VIEW hive_metastore.old.v AS SELECT 1;
SYNC SCHEMA c.s FROM hive_metastore.old SET OWNER bo DRY RUN;
ASSERT ana CANNOT SELECT ON c.s.a BECAUSE UNKNOWN;
SYNC SCHEMA c.s AS EXTERNAL FROM hive_metastore.old SET OWNER bo;
SYNC TABLE c.s.a FROM hive_metastore.old.a;
SYNC TABLE c.s.b FROM hive_metastore.unseen.b SET OWNER bo;
CREATE TABLE c.s.like_a LIKE hive_metastore.old.a COPY LOCATION;
ASSERT bo CAN DROP ON c.s.a;
ASSERT bo CAN DROP ON c.s.b;
ASSERT ana SEES c.s.like_a.n CLEAR;
ASSERT ana CANNOT SELECT ON c.s.v BECAUSE UNKNOWN;
ASSERT FAILS SYNC TABLE c.s.u FROM c.s.t;

TEST 'a view may be written with pipes and JSON paths';
CREATE VIEW c.s.piped AS FROM c.s.t |> DROP mail, home |> WHERE id > 0 |> OFFSET 2;
CREATE VIEW c.s.changed AS FROM c.s.t |> SET id = id + 1, mail = c.s.hide(mail);
CREATE VIEW c.s.aged AS SELECT t.doc:kids[0].age?::int AS age, id?::string FROM c.s.t;
CREATE VIEW c.s.deep AS WITH RECURSIVE r (n) MAX RECURSION LEVEL 9 AS (SELECT id FROM c.s.t) TABLE r;
ASSERT ana SEES c.s.piped.id CLEAR;
DROP FUNCTION c.s.hide;
ASSERT ana CANNOT SELECT ON c.s.changed;
ASSERT ana CAN SELECT ON c.s.aged;
DROP TABLE c.s.t;
ASSERT ana CANNOT SELECT ON c.s.piped;
ASSERT ana CANNOT SELECT ON c.s.aged;
ASSERT ana CANNOT SELECT ON c.s.deep;

TEST 'information_schema takes USE CATALOG, and no more';
CREATE CATALOG closed; CREATE WORKSPACE here; CREATE WORKSPACE there;
ASSERT bo CAN SELECT ON c.information_schema.columns;
ASSERT bo CAN SELECT ON system.information_schema.columns;
ASSERT stranger CANNOT SELECT ON system.information_schema.columns BECAUSE UNKNOWN;
ASSERT bo CANNOT SELECT ON closed.information_schema.columns MISSING USE CATALOG ON CATALOG closed;
ASSERT bo CANNOT MODIFY ON c.information_schema.columns BECAUSE UNKNOWN;
ASSERT bo CANNOT SELECT ON c.information_schema.columns USING COMPUTE no_isolation;
ASSERT bo CANNOT SELECT ON c.information_schema.columns USING COMPUTE external;
ASSERT bo CANNOT SELECT ON c.information_schema.columns IN WORKSPACE nowhere BECAUSE UNKNOWN;
BIND CATALOG c TO WORKSPACE here;
ASSERT bo CANNOT SELECT ON c.information_schema.columns IN WORKSPACE there;
ALTER WORKSPACE here ADD USER ana;
ASSERT ana CAN SELECT ON c.information_schema.columns IN WORKSPACE here;
ASSERT bo CANNOT SELECT ON c.information_schema.columns IN WORKSPACE here;

TEST 'the owner of a view that reads information_schema needs USE CATALOG';
CREATE VIEW c.s.listing AS TABLE other.information_schema.tables UNION TABLE system.information_schema.tables;
ALTER VIEW c.s.listing OWNER TO bo;
CREATE CATALOG other;
ASSERT ana CANNOT SELECT ON c.s.listing;
GRANT USE CATALOG ON CATALOG other TO bo;
ASSERT ana CAN SELECT ON c.s.listing;

TEST 'refreshing a streaming table runs each of its flows';
USE c.s;
CREATE FLOW early AS INSERT INTO ONCE feed BY NAME SELECT * FROM backlog;
CREATE OR REFRESH STREAMING TABLE feed (CONSTRAINT known EXPECT (id IS NOT NULL) ON VIOLATION DROP ROW)
  FLOW INSERT BY NAME SELECT id FROM STREAM t;
CREATE FLOW late COMMENT 'changes' AS AUTO CDC INTO feed FROM STREAM(changes) KEYS (id) SEQUENCE BY n;
CREATE OR REFRESH STREAMING TABLE feed;
ALTER TABLE feed OWNER TO bo;
ASSERT bo CANNOT REFRESH ON feed
  MISSING SELECT ON TABLE c.s.backlog, SELECT ON TABLE c.s.changes, SELECT ON TABLE c.s.t;
ASSERT ana CAN SELECT ON feed;
GRANT SELECT ON SCHEMA c.s TO bo;
ASSERT bo CAN REFRESH ON feed;

TEST 'what is private to a pipeline is no securable, and passes on what it reads';
USE c.s;
CREATE OR REFRESH MATERIALIZED VIEW summary AS SELECT count(*) AS n FROM LIVE.third;
CREATE PRIVATE STREAMING TABLE first;
APPLY CHANGES INTO LIVE.first FROM STREAM(t) KEYS (id) SEQUENCE BY id COLUMNS * EXCEPT (doc);
CREATE TEMPORARY STREAMING LIVE VIEW second AS SELECT * FROM STREAM(LIVE.first);
CREATE LIVE VIEW third (CONSTRAINT some EXPECT (id > 0)) AS SELECT * FROM second;
COMMENT ON VIEW third IS 'no securable';
ALTER TABLE summary OWNER TO bo;
ASSERT ana CANNOT SELECT ON first BECAUSE UNKNOWN;
ASSERT ana CANNOT SELECT ON second BECAUSE UNKNOWN;
ASSERT ana CANNOT SELECT ON third BECAUSE UNKNOWN;
ASSERT bo CANNOT REFRESH ON summary MISSING SELECT ON TABLE c.s.t;

TEST 'system.information_schema takes the USE CATALOG that everyone starts with';
REVOKE USE CATALOG ON CATALOG system FROM bo;
ASSERT bo CAN SELECT ON system.information_schema.tables;
REVOKE ALL PRIVILEGES ON CATALOG system FROM `account users`;
ASSERT bo CANNOT SELECT ON system.information_schema.tables MISSING USE CATALOG ON CATALOG system;
ASSERT bo CANNOT SELECT ON system.access.table_lineage MISSING USE CATALOG ON CATALOG system;
GRANT CREATE TABLE ON SCHEMA c.s TO bo; SET SESSION AUTHORIZATION bo;
ASSERT FAILS CREATE VIEW c.s.round AS SELECT * FROM system.information_schema.tables;
RESET SESSION AUTHORIZATION;
GRANT USE CATALOG ON CATALOG system TO bo;
ASSERT bo CAN SELECT ON system.information_schema.tables;

TEST 'a view of system.information_schema stops when its owner loses USE CATALOG on system';
CREATE VIEW c.s.listing AS TABLE system.information_schema.tables; ALTER VIEW c.s.listing OWNER TO bo;
CREATE VIEW c.s.one AS SELECT 1; ALTER VIEW c.s.one OWNER TO bo;
ASSERT ana CAN SELECT ON c.s.listing;
REVOKE USE CATALOG ON CATALOG system FROM `account users`;
ASSERT ana CANNOT SELECT ON c.s.listing MISSING USE CATALOG ON CATALOG system;
ASSERT ana CAN SELECT ON c.s.one;
GRANT USE CATALOG ON CATALOG system TO bo;
ASSERT ana CAN SELECT ON c.s.listing;

TEST 'system.information_schema is bound with its catalog';
CREATE WORKSPACE here; CREATE WORKSPACE there; BIND CATALOG system TO WORKSPACE here;
ASSERT bo CAN SELECT ON system.information_schema.tables IN WORKSPACE here;
ASSERT bo CANNOT SELECT ON system.information_schema.tables IN WORKSPACE there;

TEST 'a lineage table takes grants once a source names it, and information_schema never does';
ASSERT bo CAN SELECT ON system.access.table_lineage;
GRANT SELECT ON system.access.table_lineage TO ana; GRANT SELECT ON c.information_schema.tables TO ana;
ASSERT bo CANNOT SELECT ON system.access.table_lineage;
ASSERT bo CAN SELECT ON c.information_schema.tables;
