USE CATALOG prod;

CREATE FUNCTION sales.redact(value STRING) RETURNS STRING RETURN '***';
ALTER FUNCTION sales.redact OWNER TO stewards;

CREATE GOVERNED TAG pii VALUES ('email', 'name');
ALTER TABLE sales.customers ALTER COLUMN email SET TAGS ('pii' = 'email');

CREATE POLICY hide_pii ON CATALOG prod
  COLUMN MASK sales.redact TO `account users` EXCEPT stewards, support
  FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c;
