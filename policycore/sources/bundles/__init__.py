"""Databricks asset bundles."""
