-- Views and routines run with their owner's rights. Compute modes limit what can be served.

CREATE USER ana; CREATE USER bo; CREATE USER cy;
CREATE GROUP team WITH USER bo;
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE SCHEMA c.api;
CREATE TABLE c.s.t (id INT, name STRING);
CREATE VIEW c.api.v AS WITH t AS (SELECT * FROM c.s.t) SELECT id, name FROM t;
ALTER VIEW c.api.v OWNER TO bo;
GRANT USE CATALOG ON CATALOG c TO `account users`;
GRANT USE SCHEMA ON SCHEMA c.api TO `account users`;
GRANT SELECT, EXECUTE, REFRESH ON SCHEMA c.api TO ana;
GRANT USE SCHEMA, SELECT ON SCHEMA c.s TO bo;

TEST 'with nesting, the innermost owner counts';
CREATE VIEW c.api.above AS SELECT id FROM c.api.v;
ALTER VIEW c.api.above OWNER TO cy;
ASSERT ana CANNOT SELECT ON c.api.above MISSING SELECT ON c.api.v;
GRANT SELECT ON c.api.v TO cy;
ASSERT ana CAN SELECT ON c.api.above;
REVOKE SELECT ON SCHEMA c.s FROM bo;
GRANT USE SCHEMA, SELECT ON SCHEMA c.s TO cy;
ASSERT ana CANNOT SELECT ON c.api.above MISSING SELECT ON c.s.t;

TEST 'a SQL function runs as its owner, and a Python one reads nothing';
CREATE FUNCTION c.api.total() RETURN (SELECT count(*) FROM c.s.t);
CREATE FUNCTION c.api.py() RETURNS INT LANGUAGE PYTHON AS $$ return 1 # FROM c.s.t $$;
ALTER FUNCTION c.api.total OWNER TO bo; ALTER FUNCTION c.api.py OWNER TO cy;
ASSERT ana CAN EXECUTE ON c.api.total;
ASSERT ana CAN EXECUTE ON c.api.py;
ALTER FUNCTION c.api.total OWNER TO cy;
ASSERT ana CANNOT EXECUTE ON c.api.total;

TEST 'an INVOKER procedure keeps the rights of whatever calls it';
CREATE PROCEDURE c.api.mine() LANGUAGE SQL SQL SECURITY INVOKER AS BEGIN SELECT * FROM c.s.t; END;
CREATE PROCEDURE c.api.theirs() LANGUAGE SQL SQL SECURITY DEFINER AS BEGIN CALL c.api.mine(); END;
CREATE PROCEDURE c.api.other() LANGUAGE SQL SQL SECURITY INVOKER AS BEGIN SELECT * FROM c.s.secret; END;
CREATE PROCEDURE c.api.unrelated() LANGUAGE SQL SQL SECURITY DEFINER AS BEGIN CALL c.api.other(); END;
ALTER PROCEDURE c.api.mine OWNER TO cy; ALTER PROCEDURE c.api.theirs OWNER TO bo;
GRANT EXECUTE ON SCHEMA c.api TO bo;
REVOKE SELECT ON SCHEMA c.s FROM bo; GRANT SELECT ON c.s.t TO bo;
ASSERT bo CAN CALL ON c.api.mine;
ASSERT ana CANNOT CALL ON c.api.mine;
ASSERT ana CAN CALL ON c.api.theirs;
ALTER PROCEDURE c.api.theirs OWNER TO cy;
ASSERT ana CANNOT CALL ON c.api.theirs;
DROP USER cy;
ASSERT bo CAN CALL ON c.api.mine;

TEST 'calling a function does not need what the function reads';
CREATE FUNCTION c.api.total() RETURN (SELECT count(*) FROM c.s.t);
CREATE VIEW c.api.sums AS SELECT c.api.total() AS n;
ALTER FUNCTION c.api.total OWNER TO bo; ALTER VIEW c.api.sums OWNER TO cy;
ASSERT ana CANNOT SELECT ON c.api.sums MISSING EXECUTE ON c.api.total;
GRANT EXECUTE ON FUNCTION c.api.total TO cy;
ASSERT ana CAN SELECT ON c.api.sums;

TEST 'a procedure that writes needs MODIFY, and a binding that allows it';
CREATE PROCEDURE c.api.wipe() LANGUAGE SQL SQL SECURITY DEFINER AS BEGIN DELETE FROM c.s.t; END;
ALTER PROCEDURE c.api.wipe OWNER TO bo;
ASSERT ana CANNOT CALL ON c.api.wipe MISSING MODIFY ON c.s.t;
GRANT MODIFY ON c.s.t TO bo;
ASSERT ana CAN CALL ON c.api.wipe;
BIND CATALOG c TO WORKSPACE bi READ ONLY;
ASSERT ana CANNOT CALL ON c.api.wipe IN WORKSPACE bi;

TEST 'the reader needs the view, and its owner the sources, at query time';
ASSERT ana CAN SELECT ON c.api.v;
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT cy CANNOT SELECT ON c.api.v MISSING SELECT ON c.api.v;
CREATE VIEW c.api.sound AS SELECT 1 AS one;
REVOKE USE SCHEMA ON SCHEMA c.s FROM bo;
ASSERT ana CANNOT SELECT ON c.api.v MISSING USE SCHEMA ON c.s;
ASSERT ana CAN SELECT ON c.api.sound;
ASSERT bo CAN DROP ON c.api.v;

TEST 'whoever writes a body must be able to read its sources';
GRANT CREATE TABLE ON SCHEMA c.api TO `account users`;
SET SESSION AUTHORIZATION ana;
ASSERT FAILS CREATE VIEW c.api.mine AS SELECT * FROM c.s.t;
ASSERT FAILS CREATE TABLE c.api.mine AS SELECT * FROM c.s.t;
CREATE VIEW c.api.mine AS SELECT * FROM c.api.v;
ASSERT ana CAN SELECT ON c.api.mine;
ASSERT FAILS ALTER VIEW c.api.mine AS SELECT * FROM c.s.t;

TEST 'a body that reads files needs its owner to have them';
CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);
CREATE VIEW c.api.files AS SELECT * FROM json.`s3://b/raw/a`;
CREATE PROCEDURE c.api.peek() LANGUAGE SQL SQL SECURITY INVOKER AS BEGIN SELECT * FROM json.`s3://b/raw/a`; END;
ALTER VIEW c.api.files OWNER TO cy; ALTER PROCEDURE c.api.peek OWNER TO cy;
ASSERT ana CANNOT SELECT ON c.api.files;
ASSERT ana CAN SELECT ON c.api.v;
GRANT READ FILES ON EXTERNAL LOCATION raw TO `account users`;
ASSERT ana CAN SELECT ON c.api.files;
CREATE VIEW c.api.unowned AS SELECT * FROM json.`s3://b/raw/a`;
DROP USER cy;
ASSERT ana CANNOT SELECT ON c.api.files;
ASSERT ana CAN SELECT ON c.api.unowned;
ASSERT ana CAN CALL ON c.api.peek;

TEST 'a view whose owner was dropped holds nothing';
CREATE VIEW c.api.constant AS SELECT 1 AS one; ALTER VIEW c.api.constant OWNER TO bo;
DROP USER bo;
ASSERT ana CANNOT SELECT ON c.api.v;
ASSERT ana CAN SELECT ON c.api.constant;
CREATE USER bo; GRANT USE SCHEMA, SELECT ON SCHEMA c.s TO bo;
ASSERT ana CANNOT SELECT ON c.api.v;
ALTER VIEW c.api.v OWNER TO bo;
ASSERT ana CAN SELECT ON c.api.v;

TEST 'a one-part function name is a built-in, unless the schema has or had such a function';
USE CATALOG c; USE SCHEMA api;
CREATE VIEW calls AS SELECT tidy(name) AS name FROM c.s.t; ALTER VIEW calls OWNER TO bo;
ASSERT ana CAN SELECT ON calls;
CREATE FUNCTION tidy(x STRING) RETURN x;
ASSERT ana CANNOT SELECT ON calls MISSING EXECUTE ON c.api.tidy;
ASSERT ana CAN SELECT ON v;
DROP FUNCTION tidy;
ASSERT ana CANNOT SELECT ON calls;
ASSERT ana CAN SELECT ON v;

TEST 'a cycle is refused';
CREATE VIEW c.api.above AS SELECT id FROM c.api.v;
ASSERT FAILS ALTER VIEW c.api.v AS SELECT id FROM c.api.above;
ASSERT FAILS CREATE OR REPLACE VIEW c.api.v AS SELECT id FROM c.api.v;

TEST 'identity functions describe the reader';
CREATE VIEW c.api.dynamic AS SELECT CASE WHEN is_account_group_member('team') THEN name ELSE 'x' END AS name FROM c.s.t;
ALTER VIEW c.api.dynamic OWNER TO bo;
ASSERT ana SEES c.api.dynamic.name MASKED;
ASSERT bo SEES c.api.dynamic.name CLEAR;

TEST 'stored rows stay readable when a refresh can no longer run';
CREATE MATERIALIZED VIEW c.api.mv AS SELECT id FROM c.s.t;
CREATE STREAMING TABLE c.api.st AS SELECT id FROM STREAM(c.s.t);
CREATE VIEW c.api.above AS SELECT id FROM c.api.mv;
ALTER MATERIALIZED VIEW c.api.mv OWNER TO bo; ALTER TABLE c.api.st OWNER TO bo;
ASSERT ana CAN REFRESH ON c.api.mv;
ASSERT ana CAN REFRESH ON c.api.st;
REVOKE SELECT ON SCHEMA c.s FROM bo;
ASSERT ana CANNOT REFRESH ON c.api.mv;
ASSERT ana CANNOT REFRESH ON c.api.st;
ASSERT ana CAN SELECT ON c.api.mv;
ASSERT ana CAN SELECT ON c.api.above;

TEST 'a metric view resolves its source as its owner';
CREATE VIEW c.api.kpi WITH METRICS LANGUAGE YAML AS $$
version: 1.1
source: c.s.t
dimensions:
  - name: name
    expr: name
measures:
  - name: n
    expr: COUNT(1)
$$;
ALTER VIEW c.api.kpi OWNER TO bo;
ASSERT ana CAN SELECT ON c.api.kpi;
ALTER VIEW c.api.kpi OWNER TO cy;
ASSERT ana CANNOT SELECT ON c.api.kpi;

TEST 'a group lends only what the group has, and the metastore admin is not excused';
ALTER VIEW c.api.v OWNER TO team; ALTER METASTORE OWNER TO team;
ASSERT ana CANNOT SELECT ON c.api.v;
GRANT USE SCHEMA, SELECT ON SCHEMA c.s TO team;
ASSERT ana CAN SELECT ON c.api.v;

TEST 'old dedicated compute makes the reader of a view need its sources';
CREATE VIEW c.api.constant AS SELECT 1 AS one;
CREATE VIEW c.api.above AS SELECT id FROM c.api.v;
ASSERT ana CAN SELECT ON c.api.v USING COMPUTE warehouse;
ASSERT ana CAN SELECT ON c.api.v USING COMPUTE standard;
ASSERT ana CAN SELECT ON c.api.v USING COMPUTE dedicated;
ASSERT ana CANNOT SELECT ON c.api.v USING COMPUTE dedicated_legacy;
ASSERT ana CANNOT SELECT ON c.api.above USING COMPUTE dedicated_legacy;
ASSERT ana CAN DESCRIBE ON c.api.v USING COMPUTE dedicated_legacy;
ASSERT ana CAN SELECT ON c.api.constant USING COMPUTE dedicated_legacy;
ASSERT bo CAN SELECT ON c.api.v USING COMPUTE dedicated_legacy;

TEST 'old dedicated compute refuses dynamic and materialized views, at any depth';
CREATE VIEW c.api.dynamic AS SELECT current_user() AS me;
CREATE MATERIALIZED VIEW c.api.mv AS SELECT 1 AS one;
CREATE VIEW c.api.above AS SELECT me FROM c.api.dynamic;
CREATE FUNCTION c.api.me() RETURN current_user();
ASSERT ana CAN SELECT ON c.api.mv USING COMPUTE dedicated;
ASSERT ana CANNOT SELECT ON c.api.mv USING COMPUTE dedicated_legacy;
ASSERT ana CANNOT SELECT ON c.api.dynamic USING COMPUTE dedicated_legacy;
ASSERT ana CANNOT SELECT ON c.api.above USING COMPUTE dedicated_legacy;
ASSERT ana CAN DESCRIBE ON c.api.above USING COMPUTE dedicated_legacy;
ASSERT ana CAN DESCRIBE ON c.api.mv USING COMPUTE dedicated_legacy;
ASSERT ana CAN EXECUTE ON c.api.me USING COMPUTE dedicated_legacy;
ASSERT bo CAN SELECT ON c.api.v USING COMPUTE dedicated_legacy;

TEST 'compute with no isolation has no Unity Catalog';
ASSERT bo CAN SELECT ON c.s.t;
ASSERT bo CANNOT SELECT ON c.s.t USING COMPUTE no_isolation;
ASSERT bo CANNOT DESCRIBE ON c.s.t USING COMPUTE no_isolation;
