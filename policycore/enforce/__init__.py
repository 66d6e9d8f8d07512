"""Authorizes and rewrites queries, runs them on DuckDB or Spark, and traces their lineage."""
