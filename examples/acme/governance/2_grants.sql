USE CATALOG prod;

GRANT USE CATALOG, BROWSE ON CATALOG prod TO staff;
GRANT USE SCHEMA, SELECT ON SCHEMA sales TO analysts;
GRANT USE SCHEMA ON SCHEMA sales TO support;
GRANT SELECT, MODIFY ON TABLE sales.customers TO support;
GRANT SELECT ON TABLE sales.orders TO support;

-- Support now looks orders up in the shop itself.
REVOKE SELECT ON TABLE sales.orders FROM support;
