"""Runs the statements that `Engine.rewrite` has made safe, on DuckDB or Spark."""
