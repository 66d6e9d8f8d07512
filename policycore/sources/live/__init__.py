"""A live workspace, read through the official SDK. It needs the `databricks` extra."""
