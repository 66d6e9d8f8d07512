# Databricks notebook source
dbutils.widgets.text("catalog", "prod")
catalog = dbutils.widgets.get("catalog")
schema = f"{catalog}.sales"

spark.sql(f"CREATE CATALOG {catalog}")
spark.sql(f"CREATE SCHEMA {schema}")
spark.sql(f"ALTER CATALOG {catalog} OWNER TO stewards")
spark.sql(f"ALTER SCHEMA {schema} OWNER TO stewards")
spark.sql(f"USE SCHEMA {schema}")

# COMMAND ----------

# MAGIC %sql
# MAGIC CREATE TABLE orders (id BIGINT, email STRING);
# MAGIC CREATE VIEW recent AS SELECT id FROM orders;
# MAGIC CREATE VOLUME inbox;
# MAGIC CREATE FUNCTION redact(value STRING) RETURN '***';
# MAGIC ALTER TABLE orders OWNER TO stewards;
# MAGIC ALTER VIEW recent OWNER TO stewards;
# MAGIC ALTER TABLE orders ALTER COLUMN email SET TAGS ('pii' = 'email');
