"""Writes an expanded statement for Spark, which reads it as Databricks does."""

from policycore.rewriting.spark.assembly import rewritten

__all__ = ["rewritten"]
