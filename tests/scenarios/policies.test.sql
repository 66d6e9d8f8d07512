-- Tags, and the mask and filter policies that match them.

CREATE USER ana; CREATE USER bo;
CREATE GROUP hr WITH USER bo;
CREATE GOVERNED TAG pii VALUES ('email', 'phone'); CREATE GOVERNED TAG geo;
CREATE GOVERNED TAG tier VALUES ('high', 'low');
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE SCHEMA c.other;
CREATE TABLE c.s.t (id INT, email STRING, phone STRING, region STRING);
CREATE TABLE c.s.bare (id INT, email STRING);
CREATE TABLE c.other.t (email STRING);
ALTER TABLE c.s.t ALTER COLUMN email SET TAGS ('pii' = 'email');
ALTER TABLE c.s.t ALTER COLUMN phone SET TAGS ('pii' = 'phone');
SET TAG ON COLUMN c.s.t.region geo;
ALTER TABLE c.other.t ALTER COLUMN email SET TAGS ('pii' = 'email');
CREATE FUNCTION c.s.hide(v STRING) RETURN '***';
CREATE FUNCTION c.s.blank(v STRING) RETURN '';
CREATE FUNCTION c.s.by(v STRING, w STRING) RETURN '***';
CREATE FUNCTION c.s.eu(r STRING) RETURN r = 'EU';
CREATE FUNCTION c.s.never() RETURN false;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO `account users`;

TEST 'a policy covers its scope, and its name is unique there';
CREATE POLICY p ON SCHEMA c.s COMMENT 'x' COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
ASSERT ana SEES c.s.t.email MASKED BY c.s.hide;
ASSERT ana SEES c.s.t UNFILTERED;
ASSERT ana SEES c.other.t.email CLEAR;
ASSERT FAILS CREATE POLICY p ON SCHEMA c.s ROW FILTER c.s.never TO ana FOR TABLES;
ASSERT FAILS CREATE POLICY q ON SCHEMA c.s COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN y;
CREATE OR REPLACE POLICY p ON SCHEMA c.s ROW FILTER c.s.never TO ana FOR TABLES;
ASSERT ana SEES c.s.t.email CLEAR;
ASSERT ana SEES c.s.bare FILTERED BY c.s.never;
DROP POLICY p ON SCHEMA c.s;
ASSERT ana SEES c.s.bare UNFILTERED;
ASSERT FAILS DROP POLICY p ON SCHEMA c.s;

TEST 'a policy can be set on one table, or on the metastore';
CREATE POLICY p ON TABLE c.s.bare ROW FILTER c.s.never TO ana FOR TABLES;
CREATE POLICY p ON METASTORE ROW FILTER c.s.never TO bo FOR TABLES;
ASSERT ana SEES c.s.bare FILTERED;
ASSERT ana SEES c.s.t UNFILTERED;
ASSERT bo SEES c.other.t FILTERED;
DROP POLICY p ON METASTORE;
ASSERT ana SEES c.s.bare FILTERED;

TEST 'WHEN is a boolean condition, in either spelling';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.never TO ana FOR TABLES WHEN (hasTagValue('tier', 'high') OR has_tag('pii')) AND NOT hasTag('geo');
ASSERT ana SEES c.s.bare UNFILTERED;
ALTER TABLE c.s.bare SET TAGS ('tier' = 'low');
ASSERT ana SEES c.s.bare UNFILTERED;
ALTER TABLE c.s.bare SET TAGS ('pii' = 'email');
ASSERT ana SEES c.s.bare FILTERED;
SET TAG ON TABLE c.s.bare geo;
ASSERT ana SEES c.s.bare UNFILTERED;

TEST 'MATCH COLUMNS is a boolean condition';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AND NOT has_tag_value('pii', 'phone') AS x ON COLUMN x;
CREATE POLICY q ON CATALOG c COLUMN MASK c.s.hide TO bo FOR TABLES MATCH COLUMNS has_tag('pii') AND has_tag('geo') AS x ON COLUMN x;
SET TAG ON COLUMN c.s.t.phone geo;
ASSERT ana SEES c.s.t.email MASKED;
ASSERT ana SEES c.s.t.phone CLEAR;
ASSERT ana SEES c.s.t.id CLEAR;
ASSERT bo SEES c.s.t.phone MASKED;
ASSERT bo SEES c.s.t.email CLEAR;
ASSERT bo SEES c.s.t.region CLEAR;

TEST 'a condition may match columns that have no tag, if the columns are known';
CREATE TABLE c.s.unlisted; CREATE TABLE c.other.unlisted;
SET TAG ON COLUMN c.other.unlisted.x geo;
CREATE POLICY p ON SCHEMA c.s COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS NOT has_tag('geo') AS x ON COLUMN x;
CREATE POLICY q ON CATALOG c COLUMN MASK c.s.hide TO bo FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
ASSERT ana SEES c.s.bare.email MASKED;
ASSERT ana SEES c.s.t.region CLEAR;
ASSERT ana CANNOT SELECT ON c.s.unlisted;
ASSERT ana CAN SELECT ON c.other.unlisted;
ASSERT bo CAN SELECT ON c.s.unlisted;
ASSERT bo SEES c.s.t.id CLEAR;

TEST 'tags flow down to tables, and the lowest wins';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.never TO ana FOR TABLES WHEN has_tag_value('tier', 'high');
CREATE CATALOG d; ALTER CATALOG d SET TAGS ('tier' = 'high');
ASSERT ana SEES c.s.t UNFILTERED;
ALTER CATALOG c SET TAGS ('tier' = 'high');
ALTER TABLE c.s.bare SET TAGS ('tier' = 'low');
ASSERT ana SEES c.s.t FILTERED;
ASSERT ana SEES c.s.bare UNFILTERED;
ALTER SCHEMA c.s SET TAGS ('tier' = 'low');
ASSERT ana SEES c.s.t UNFILTERED;
ALTER SCHEMA c.s SET TAGS ('tier' = 'high');
ASSERT ana SEES c.s.t FILTERED;
ASSERT ana SEES c.s.bare UNFILTERED;

TEST 'no tag flows down to a column';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
ALTER TABLE c.s.bare SET TAGS ('pii' = 'email');
ASSERT ana SEES c.s.bare.email CLEAR;
ALTER TABLE c.s.bare ALTER COLUMN email SET TAGS ('pii' = 'email');
ASSERT ana SEES c.s.bare.email MASKED;

TEST 'TO and EXCEPT hold on tables that are made or tagged later';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO `account users` EXCEPT hr FOR TABLES MATCH COLUMNS has_tag('class.email_address') AS x ON COLUMN x;
CREATE TABLE c.s.later (contact STRING);
ASSERT ana SEES c.s.later.contact CLEAR;
SET TAG ON COLUMN c.s.later.contact `class.email_address`;
ASSERT ana SEES c.s.later.contact MASKED;
ASSERT bo SEES c.s.later.contact CLEAR;
ALTER GROUP hr DROP USER bo;
ASSERT bo SEES c.s.later.contact MASKED;

TEST 'a policy is skipped where one of its conditions matches no column';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.by TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x, has_tag('geo') AS g ON COLUMN x USING COLUMNS (g);
ASSERT ana SEES c.s.t.email MASKED;
ASSERT ana SEES c.s.t.region CLEAR;
ASSERT ana SEES c.other.t.email CLEAR;

TEST 'a policy grants nothing, and spares no owner or admin';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.never TO ana, bo FOR TABLES;
ALTER TABLE c.s.t OWNER TO ana; ALTER METASTORE OWNER TO ana;
REVOKE SELECT ON CATALOG c FROM `account users`;
ASSERT ana SEES c.s.t FILTERED;
ASSERT bo CANNOT SELECT ON c.s.t;

TEST 'two different masks on a column deny those whom both bind';
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.blank;
ALTER TABLE c.s.t ALTER COLUMN region SET MASK c.s.blank;
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT ana CAN SELECT ON c.other.t;
ASSERT bo SEES c.s.t.email MASKED BY c.s.blank;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
ASSERT ana SEES c.s.t.email MASKED BY c.s.hide;

TEST 'two different filters on a table deny those whom both bind';
CREATE POLICY p ON SCHEMA c.s ROW FILTER c.s.never TO ana FOR TABLES;
CREATE POLICY q ON SCHEMA c.other ROW FILTER c.s.eu TO ana FOR TABLES USING COLUMNS ('EU');
ASSERT ana SEES c.s.t FILTERED;
ALTER TABLE c.s.t SET ROW FILTER c.s.eu ON (region);
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT bo SEES c.s.t FILTERED BY c.s.eu;

TEST 'the same function with the same arguments counts once';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.eu TO ana FOR TABLES MATCH COLUMNS has_tag('geo') AS g USING COLUMNS (g);
ALTER TABLE c.s.t SET ROW FILTER c.s.eu ON (region);
ASSERT ana SEES c.s.t FILTERED BY c.s.eu;
ALTER TABLE c.s.t SET ROW FILTER c.s.eu ON (phone);
ASSERT ana CANNOT SELECT ON c.s.t;

TEST 'arguments are compared on the column that both masks cover';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.by TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x USING COLUMNS (x);
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.by USING COLUMNS (email);
ASSERT ana SEES c.s.t.email MASKED;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.by USING COLUMNS (phone);
ASSERT ana CANNOT SELECT ON c.s.t;

TEST 'an alias that is passed must match one column';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.eu TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x USING COLUMNS (x);
CREATE POLICY q ON CATALOG c ROW FILTER c.s.eu TO bo FOR TABLES MATCH COLUMNS has_tag('pii') AS x, has_tag('geo') AS g USING COLUMNS (g);
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT ana SEES c.other.t FILTERED;
ASSERT bo SEES c.s.t FILTERED;

TEST 'a constant is not an alias, even one that is spelt alike';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.eu TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS `3` USING COLUMNS (3);
ASSERT ana CAN SELECT ON c.s.t;

TEST 'a policy cannot take its input from a masked column';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.eu TO ana, bo FOR TABLES MATCH COLUMNS has_tag('geo') AS g, has_tag('pii') AS x USING COLUMNS (g);
CREATE POLICY elsewhere ON SCHEMA c.other COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('geo') AS g ON COLUMN g;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
ASSERT ana SEES c.s.t FILTERED;
CREATE POLICY q ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('geo') AS g ON COLUMN g;
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT bo SEES c.s.t FILTERED;
DROP POLICY p ON CATALOG c;
CREATE POLICY p ON SCHEMA c.other ROW FILTER c.s.eu TO ana FOR TABLES MATCH COLUMNS has_tag('geo') AS g USING COLUMNS (g);
ASSERT ana SEES c.s.t.region MASKED;

TEST 'a mask may be passed, under another alias, the column that it masks';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.by TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x, has_tag_value('pii', 'email') AS e ON COLUMN x USING COLUMNS (e);
ASSERT ana SEES c.s.t.email MASKED;

TEST 'a dropped function, or old compute, denies those whom the policy binds';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
CREATE POLICY q ON CATALOG c COLUMN MASK c.s.blank TO bo FOR TABLES MATCH COLUMNS has_tag('geo') AS x ON COLUMN x;
CREATE POLICY r ON SCHEMA c.other COLUMN MASK c.s.hide TO bo FOR TABLES MATCH COLUMNS has_tag('geo') AS x ON COLUMN x;
ASSERT ana CANNOT SELECT ON c.s.t USING COMPUTE dedicated_legacy;
ASSERT ana CAN SELECT ON c.s.t USING COMPUTE dedicated;
DROP FUNCTION c.s.hide;
ASSERT ana CANNOT SELECT ON c.s.t;
ASSERT ana CAN SELECT ON c.s.bare;
ASSERT bo CAN SELECT ON c.s.t;

TEST 'a deleted governed tag breaks every table in scope, tagged or not';
CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);
CREATE TABLE c.s.ext (id INT) LOCATION 's3://b/raw/ext';
CREATE VOLUME c.s.files; GRANT READ VOLUME ON SCHEMA c.s TO bo;
CREATE VIEW c.s.constant AS SELECT 1 AS one;
CREATE VIEW c.s.above AS SELECT one FROM c.s.constant;
CREATE POLICY p ON SCHEMA c.s COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
CREATE POLICY q ON SCHEMA c.other ROW FILTER c.s.never TO ana FOR TABLES WHEN has_tag('geo');
DROP GOVERNED TAG pii;
ASSERT ana CANNOT SELECT ON c.s.bare;
ASSERT bo CANNOT SELECT ON c.s.t;
ASSERT bo CANNOT READ FILES ON 's3://b/raw/ext/0';
ASSERT bo CAN READ FILES ON '/Volumes/c/s/files/0';
ASSERT bo CAN SELECT ON c.s.above;
ASSERT bo CAN CLONE ON c.other.t;
ASSERT ana CAN SELECT ON c.other.t;

TEST 'through a view, policies judge the reader and not the owner';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO `account users` EXCEPT hr FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
CREATE VIEW c.s.v AS SELECT email FROM c.s.t; ALTER VIEW c.s.v OWNER TO bo;
ASSERT ana SEES c.s.v.email MASKED;
ASSERT bo SEES c.s.v.email CLEAR;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.blank;
ASSERT ana CANNOT SELECT ON c.s.v;
ASSERT bo CAN SELECT ON c.s.v;

TEST 'an exempt owner does not lend the raw files of a table';
CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);
CREATE TABLE c.s.ext (id INT) LOCATION 's3://b/raw/ext';
CREATE POLICY p ON TABLE c.s.ext ROW FILTER c.s.never TO ana FOR TABLES;
CREATE VIEW c.s.v AS SELECT id FROM delta.`s3://b/raw/ext`; ALTER VIEW c.s.v OWNER TO bo;
ASSERT bo CAN SELECT ON c.s.v;
ASSERT ana CANNOT SELECT ON c.s.v;

TEST 'policies cover what stores rows, and not views';
CREATE MATERIALIZED VIEW c.s.mv AS SELECT 1 AS one; CREATE VIEW c.s.v AS SELECT 1 AS one;
CREATE POLICY p ON CATALOG c ROW FILTER c.s.never TO ana FOR TABLES;
ASSERT ana SEES c.s.mv FILTERED;
ASSERT ana SEES c.s.v UNFILTERED;
ASSERT FAILS CREATE POLICY q ON VIEW c.s.v ROW FILTER c.s.never TO ana FOR TABLES;

TEST 'a refresh under a policy is allowed, unless the policy cannot be applied';
CREATE MATERIALIZED VIEW c.s.mv AS SELECT email FROM c.s.t; GRANT REFRESH ON c.s.mv TO ana;
CREATE POLICY p ON TABLE c.s.t ROW FILTER c.s.never TO ana FOR TABLES;
ASSERT ana CAN REFRESH ON c.s.mv;
DROP FUNCTION c.s.never;
ASSERT ana CANNOT REFRESH ON c.s.mv;

TEST 'only the exempt clone, share or travel in time';
CREATE POLICY p ON SCHEMA c.s ROW FILTER c.s.never TO `account users` EXCEPT hr FOR TABLES;
CREATE POLICY lock ON CATALOG c TO bo DENY MANAGE ACCESS CONTROL FOR TABLES;
ASSERT ana CANNOT CLONE ON c.s.t;
ASSERT ana CANNOT SHARE ON c.s.t;
ASSERT ana CANNOT TIME TRAVEL ON c.s.t;
ASSERT ana CAN CLONE ON c.other.t;
ASSERT bo CAN SELECT ON c.s.t USING COMPUTE dedicated_legacy;
ASSERT bo CAN CLONE ON c.s.t;
ASSERT bo CAN SHARE ON c.s.t;
ASSERT bo CAN TIME TRAVEL ON c.s.t;

TEST 'types are cast, so only the number of arguments must fit';
SET TAG ON COLUMN c.s.bare.id geo;
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('geo') AS x ON COLUMN x;
ASSERT ana SEES c.s.bare.id MASKED;
ASSERT FAILS CREATE POLICY q ON CATALOG c COLUMN MASK c.s.by TO ana FOR TABLES MATCH COLUMNS has_tag('geo') AS x ON COLUMN x;

TEST 'creating a policy takes MANAGE on its scope and EXECUTE on its function';
GRANT MANAGE ON SCHEMA c.s TO ana; GRANT EXECUTE ON FUNCTION c.s.never TO ana;
ALTER METASTORE OWNER TO bo;
ASSERT bo CAN CREATE POLICY ON METASTORE;
SET SESSION AUTHORIZATION ana;
CREATE POLICY p ON SCHEMA c.s ROW FILTER c.s.never TO bo FOR TABLES;
ASSERT FAILS CREATE POLICY q ON SCHEMA c.s ROW FILTER c.s.eu TO bo FOR TABLES USING COLUMNS ('EU');
ASSERT FAILS CREATE POLICY q ON CATALOG c ROW FILTER c.s.never TO bo FOR TABLES;
ASSERT FAILS CREATE POLICY q ON METASTORE ROW FILTER c.s.never TO bo FOR TABLES;

TEST 'a mask has three column conditions, and a policy twenty principals';
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') x, has_tag('geo'), has_tag('geo') ON COLUMN x;
ASSERT FAILS CREATE POLICY q ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') x, has_tag('geo'), has_tag('geo'), has_tag('geo') ON COLUMN x;
ASSERT FAILS CREATE POLICY q ON CATALOG c ROW FILTER c.s.never TO a, b, c, d, e, f, g, h, i, j, k EXCEPT l, m, n, o, p, q, r, s, t, u FOR TABLES;

TEST 'SET TAG does not overwrite, and UNSET TAG needs the key';
SET TAG ON TABLE c.s.t tier = high;
ASSERT FAILS SET TAG ON TABLE c.s.t tier = low;
UNSET TAG ON TABLE c.s.t tier;
ASSERT FAILS UNSET TAG ON TABLE c.s.t tier;
CREATE CONNECTION pg;
ASSERT FAILS SET TAG ON CONNECTION pg tier = low;

TEST 'SET TAGS overwrites, and UNSET TAGS passes over a missing key';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.never TO ana FOR TABLES WHEN has_tag_value('tier', 'high');
ALTER TABLE c.s.t SET TAGS ('tier' = 'low');
ALTER TABLE c.s.t SET TAGS ('tier' = 'high');
ASSERT ana SEES c.s.t FILTERED;
ALTER TABLE c.s.t UNSET TAGS ('tier', 'absent');
ASSERT ana SEES c.s.t UNFILTERED;

TEST 'tagging takes APPLY TAG, and a governed tag ASSIGN too';
GRANT APPLY TAG ON c.s.t TO ana; GRANT ASSIGN ON GOVERNED TAG tier TO ana;
SET SESSION AUTHORIZATION ana;
SET TAG ON COLUMN c.s.t.id note;
SET TAG ON TABLE c.s.t tier = low;
ASSERT FAILS SET TAG ON TABLE c.s.bare note;
ASSERT FAILS SET TAG ON TABLE c.s.t geo;
ASSERT FAILS UNSET TAG ON COLUMN c.s.t.email pii;
ASSERT FAILS SET TAG ON COLUMN c.s.t.id `class.email_address`;

TEST 'keys are case-sensitive, and some characters are refused';
CREATE POLICY p ON CATALOG c ROW FILTER c.s.never TO ana FOR TABLES WHEN has_tag('geo');
ALTER TABLE c.s.t SET TAGS ('GEO');
ASSERT ana SEES c.s.t UNFILTERED;
ALTER TABLE c.s.t SET TAGS ('geo');
ASSERT ana SEES c.s.t FILTERED;
ASSERT FAILS ALTER TABLE c.s.t SET TAGS ('cost-centre' = 'x');
ASSERT FAILS ALTER TABLE c.s.t SET TAGS ('note' = ' x');

TEST 'a governed tag takes only its allowed values';
ASSERT FAILS ALTER TABLE c.s.t SET TAGS ('tier' = 'HIGH');
ASSERT FAILS ALTER TABLE c.s.t SET TAGS ('geo' = 'eu');
ASSERT FAILS CREATE POLICY p ON CATALOG c ROW FILTER c.s.never TO ana FOR TABLES WHEN has_tag_value('tier', 'hihg');
ALTER GOVERNED TAG geo SET VALUES ('eu');
ALTER TABLE c.s.t SET TAGS ('geo' = 'eu');
ASSERT FAILS CREATE GOVERNED TAG odd VALUES ('a/b');
ASSERT FAILS CREATE GOVERNED TAG `system.mine`;

TEST 'a column with a governed tag cannot be dropped, until the tag is deleted';
ASSERT FAILS ALTER TABLE c.s.t DROP COLUMN region;
DROP GOVERNED TAG geo;
UNSET TAG ON COLUMN c.s.t.region geo;
SET TAG ON COLUMN c.s.t.region geo = anything;
ALTER TABLE c.s.t DROP COLUMN region;

TEST 'a policy that could reach nothing is refused';
CREATE MODEL c.s.m;
CREATE POLICY p ON MODEL c.s.m TO ana GRANT EXECUTE FOR MODELS;
ASSERT FAILS CREATE POLICY q ON MODEL c.s.m ROW FILTER c.s.never TO ana FOR TABLES;
ASSERT FAILS CREATE POLICY q ON TABLE c.s.t TO ana GRANT EXECUTE FOR MODELS;
ASSERT FAILS CREATE POLICY q ON SCHEMA c.s TO ana DENY MANAGE ACCESS CONTROL FOR CATALOGS;

TEST 'a system tag is governed without being created';
ALTER ACCOUNT ADD ADMIN bo; GRANT APPLY TAG ON c.s.t TO ana;
SET SESSION AUTHORIZATION bo;
GRANT ASSIGN ON GOVERNED TAG `class.name` TO ana;
ASSERT ana CAN ASSIGN ON GOVERNED TAG `class.name`;

TEST 'a policy on a tag value applies only to that value, and only where WHEN holds';
CREATE TABLE c.s.unlisted;
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES MATCH COLUMNS has_tag_value('pii', 'phone') AS x ON COLUMN x;
CREATE POLICY q ON CATALOG c COLUMN MASK c.s.hide TO bo FOR TABLES WHEN has_tag('tier') MATCH COLUMNS NOT has_tag('geo') AS x ON COLUMN x;
ASSERT ana SEES c.s.t.phone MASKED;
ASSERT bo CAN SELECT ON c.s.unlisted;
ALTER TABLE c.s.unlisted SET TAGS ('tier' = 'high');
ASSERT bo CANNOT SELECT ON c.s.unlisted;
ASSERT ana CAN SELECT ON c.s.unlisted;

TEST 'a GRANT policy gives nothing to those whom it excepts';
CREATE MODEL c.s.m; GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
CREATE POLICY p ON SCHEMA c.s TO `account users` EXCEPT bo GRANT EXECUTE FOR MODELS;
ASSERT ana CAN EXECUTE ON MODEL c.s.m;
ASSERT bo CANNOT EXECUTE ON MODEL c.s.m;

TEST 'a GRANT policy whose tag is deleted breaks no table';
CREATE GOVERNED TAG gone; GRANT ALL PRIVILEGES ON CATALOG c TO ana;
CREATE POLICY p ON SCHEMA c.s TO bo GRANT EXECUTE FOR MODELS WHEN has_tag('gone');
CREATE POLICY q ON SCHEMA c.s ROW FILTER c.s.never TO bo FOR TABLES;
DROP GOVERNED TAG gone;
ASSERT ana CAN SELECT ON c.s.t;
