GRANT USE CATALOG ON CATALOG prod TO `account users`;
GRANT USE SCHEMA, SELECT ON SCHEMA prod.hr TO people_analytics;
GRANT USE SCHEMA, SELECT ON SCHEMA prod.sales TO analysts;
GRANT USE SCHEMA, SELECT ON SCHEMA prod.sales TO stewards;
GRANT USE SCHEMA, SELECT ON SCHEMA prod.support TO analysts;

-- Curators keep the catalog tidy.
GRANT USE SCHEMA, SELECT, APPLY TAG ON SCHEMA prod.sales TO curators;
GRANT ASSIGN ON GOVERNED TAG pii TO curators;
