GRANT USE CATALOG ON CATALOG shop TO sellers;
GRANT USE SCHEMA, SELECT ON SCHEMA shop.sales TO sellers;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG shop TO auditors;

-- A seller sees the orders of their own territory.
CREATE FUNCTION shop.security.in_territory(place STRING) RETURNS BOOLEAN
RETURN is_account_group_member('auditors')
  OR place IN (SELECT region FROM shop.security.territories WHERE seller = current_user());

ALTER TABLE shop.sales.orders SET ROW FILTER shop.security.in_territory ON (region);

-- Only auditors see whole addresses.
CREATE FUNCTION shop.security.domain_only(email STRING) RETURNS STRING
RETURN concat('***@', split_part(email, '@', 2));

CREATE GOVERNED TAG pii VALUES ('email');
ALTER TABLE shop.sales.customers ALTER COLUMN email SET TAGS ('pii' = 'email');

CREATE POLICY hide_emails ON CATALOG shop
COLUMN MASK shop.security.domain_only TO `account users` EXCEPT auditors
FOR TABLES MATCH COLUMNS has_tag_value('pii', 'email') AS email ON COLUMN email;
