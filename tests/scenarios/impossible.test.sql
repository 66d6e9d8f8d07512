-- What no one may do, whatever they own.

CREATE USER ana; CREATE TABLE samples.s.t (id INT); CREATE TABLE hive_metastore.old.t (id INT);
CREATE CONNECTION pg; CREATE FOREIGN CATALOG ext USING CONNECTION pg; CREATE GOVERNED TAG level;
ALTER METASTORE OWNER TO ana; ALTER CATALOG samples OWNER TO ana; ALTER CONNECTION pg OWNER TO ana;
ALTER CATALOG hive_metastore OWNER TO ana; ALTER SCHEMA hive_metastore.old OWNER TO ana;
ALTER GOVERNED TAG level OWNER TO ana;

TEST 'no one grants on samples';
ASSERT ana CANNOT GRANT ON samples;
ASSERT ana CANNOT GRANT ON samples.s.t;
ASSERT ana CANNOT GRANT EXTERNAL USE SCHEMA ON samples.s;
ASSERT ana CAN DESCRIBE ON samples.s.t;
ASSERT ana CAN GRANT ON ext;

TEST 'no one drops hive_metastore, or renames a schema or a tag';
ASSERT ana CANNOT DROP ON hive_metastore;
ASSERT ana CANNOT RENAME ON hive_metastore.old;
ASSERT ana CANNOT RENAME ON GOVERNED TAG level;
ASSERT ana CAN DROP ON hive_metastore.old;

TEST 'a connection outlasts its catalogs';
ASSERT ana CANNOT DROP ON CONNECTION pg;
ASSERT ana CAN RENAME ON CONNECTION pg;
DROP CATALOG ext;
ASSERT ana CAN DROP ON CONNECTION pg;
