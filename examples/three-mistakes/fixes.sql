-- 1. Personnel files are for HR itself, whoever joins people_analytics.
REVOKE USE SCHEMA, SELECT ON SCHEMA prod.hr FROM people_analytics;
GRANT USE SCHEMA, SELECT ON SCHEMA prod.hr TO hr;

-- 2. The policy covers the whole catalog, and so every table to come.
DROP POLICY hide_pii ON SCHEMA prod.sales;
CREATE POLICY hide_pii ON CATALOG prod
COLUMN MASK prod.governance.redact
TO `account users` EXCEPT stewards
FOR TABLES MATCH COLUMNS has_tag('pii') AS personal ON COLUMN personal;

-- 3. Curators may tag, but not with the tag that the mask hangs on.
REVOKE ASSIGN ON GOVERNED TAG pii FROM curators;
