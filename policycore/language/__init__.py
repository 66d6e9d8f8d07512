"""Databricks SQL and the test language, from text to typed statements."""
