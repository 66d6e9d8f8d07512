-- Names and principals.

CREATE USER `Ana@Acme.com`; CREATE USER bo;
CREATE GROUP Analysts WITH USER `ana@acme.com`;
CREATE CATALOG C; CREATE SCHEMA c.`front-desk`; CREATE TABLE c.`front-desk`.`a``b` (`Full Name` STRING);
CREATE TABLE c.s.t (id INT);
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;

TEST 'objects and columns match in any case';
GRANT SELECT ON C.`FRONT-DESK`.`A``B` TO bo;
ASSERT bo SEES c.`front-desk`.`a``b`.`full name` CLEAR;
ASSERT FAILS CREATE TABLE c.s.T (id INT);
ASSERT FAILS CREATE TABLE c.s.`a b` (id INT);
ASSERT FAILS CREATE TABLE c.s.`a.b` (id INT);
ASSERT FAILS CREATE TABLE c.s.`a/b` (id INT);
ASSERT FAILS CREATE TABLE c.s.u (id INT, ID INT);

TEST 'a service principal goes by its application ID';
CREATE SERVICE PRINCIPAL `4f1c0000-0000-0000-0000-000000000001` DISPLAY_NAME 'deployer';
ASSERT FAILS GRANT SELECT ON c.s.t TO deployer;
ASSERT `4f1c0000-0000-0000-0000-000000000001` CANNOT SELECT ON c.s.t MISSING SELECT ON c.s.t;
GRANT SELECT ON c.s.t TO `4F1C0000-0000-0000-0000-000000000001`;
ASSERT `4f1c0000-0000-0000-0000-000000000001` CAN SELECT ON c.s.t;

TEST 'account users holds everyone, and cannot be changed';
ASSERT bo CAN USE CATALOG ON c;
ASSERT Analysts CAN USE CATALOG ON c;
ASSERT FAILS ALTER GROUP `account users` DROP USER bo;
ASSERT FAILS DROP GROUP `account users`;

TEST 'a workspace-local group has no part in Unity Catalog';
CREATE GROUP locals IN WORKSPACE dev WITH USER bo;
GRANT SELECT ON hive_metastore.old.t TO locals;
ASSERT FAILS GRANT SELECT ON c.s.t TO locals;
ASSERT FAILS GRANT SELECT ON c.s.t TO users;
ASSERT FAILS GRANT SELECT ON c.s.t TO admins;
ASSERT FAILS ALTER TABLE c.s.t OWNER TO locals;
ASSERT FAILS ALTER GROUP Analysts ADD GROUP locals;
ASSERT FAILS ALTER ACCOUNT ADD ADMIN locals;

TEST 'groups are case-sensitive, and emails are not';
ASSERT FAILS GRANT SELECT ON c.s.t TO analysts;
GRANT SELECT ON c.s.t TO `ANA@ACME.COM`;
ASSERT `ana@acme.com` CAN SELECT ON c.s.t;

TEST 'grants and ownership follow nested groups, downward only';
CREATE GROUP staff WITH USER bo GROUP Analysts;
ALTER TABLE c.s.t OWNER TO staff;
GRANT SELECT ON SCHEMA c.`front-desk` TO Analysts;
ASSERT `ana@acme.com` CAN MODIFY ON c.s.t;
ASSERT bo CANNOT SELECT ON c.`front-desk`.`a``b`;
ASSERT FAILS ALTER GROUP Analysts ADD GROUP staff;
ALTER GROUP staff DROP GROUP Analysts;
ASSERT `ana@acme.com` CANNOT MODIFY ON c.s.t;

TEST 'a principal that is dropped and made again starts with nothing';
GRANT SELECT ON c.s.t TO bo;
DROP USER bo;
ASSERT FAILS GRANT SELECT ON c.s.t TO bo;
CREATE USER bo;
ASSERT bo CANNOT SELECT ON c.s.t;

TEST 'a renamed group keeps its members, grants, objects and policies';
CREATE GROUP before WITH USER una; CREATE GROUP above WITH GROUP before;
GRANT USE CATALOG, USE SCHEMA ON CATALOG r TO above; GRANT SELECT ON r.s.t TO before;
CREATE TABLE r.s.owned (id INT); ALTER TABLE r.s.owned OWNER TO before;
CREATE POLICY few ON TABLE r.s.t ROW FILTER r.s.f TO before FOR TABLES;
GRANT MODIFY ON r.s.t TO after;
ALTER GROUP before RENAME TO after;
ASSERT una CAN MODIFY ON r.s.t;
ASSERT una CAN DROP ON r.s.owned;
ASSERT una SEES r.s.t FILTERED;
ASSERT before CANNOT SELECT ON r.s.t BECAUSE UNKNOWN;
ASSERT FAILS GRANT SELECT ON r.s.t TO before;
ASSERT FAILS ALTER GROUP after RENAME TO above;
ASSERT FAILS ALTER GROUP after RENAME TO ABOVE;
ASSERT FAILS ALTER GROUP `account users` RENAME TO everyone;
ALTER GROUP after RENAME TO After;
ALTER USER una RENAME TO `Una@x.com`;
ASSERT `una@x.com` CAN MODIFY ON r.s.t;
SET SESSION AUTHORIZATION `una@x.com`;
ASSERT FAILS ALTER GROUP After RENAME TO mine;

TEST 'a deactivated user is denied everything, and keeps what it holds';
CREATE STORAGE CREDENTIAL role; CREATE EXTERNAL LOCATION raw URL 's3://b' WITH (STORAGE CREDENTIAL role);
GRANT SELECT ON c.s.t TO bo; GRANT READ FILES ON EXTERNAL LOCATION raw TO bo;
GRANT USAGE, SELECT ON SCHEMA hive_metastore.old TO bo; CREATE TABLE hive_metastore.old.t (id INT);
CREATE VIEW c.s.v AS SELECT * FROM c.s.t; ALTER VIEW c.s.v OWNER TO bo; GRANT SELECT ON c.s.v TO Analysts;
CREATE WORKSPACE bi; ALTER WORKSPACE bi ADD ADMIN bo; ALTER ACCOUNT ADD ADMIN bo;
ALTER USER bo SET INACTIVE;
ASSERT bo CANNOT SELECT ON c.s.t;
ASSERT bo CANNOT SELECT ON hive_metastore.old.t;
ASSERT bo CANNOT SELECT ON c.information_schema.tables;
ASSERT bo CANNOT READ FILES ON 's3://b/x';
ASSERT `ana@acme.com` CAN SELECT ON c.s.v;
SET SESSION AUTHORIZATION bo IN WORKSPACE bi;
ASSERT FAILS ALTER USER bo SET ACTIVE;
ASSERT FAILS ALTER WORKSPACE bi ADD GROUP Analysts;
RESET SESSION AUTHORIZATION;
ASSERT FAILS ALTER GROUP Analysts SET INACTIVE;
ALTER USER bo SET ACTIVE;
ASSERT bo CAN SELECT ON c.s.t;

TEST 'a deactivation follows a rename, and ends with its user';
GRANT SELECT ON c.s.t TO `account users`;
ALTER USER bo SET INACTIVE; ALTER USER bo RENAME TO cy;
ASSERT cy CANNOT SELECT ON c.s.t;
DROP USER cy; CREATE USER cy;
ASSERT cy CAN SELECT ON c.s.t;
