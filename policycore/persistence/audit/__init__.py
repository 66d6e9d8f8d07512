"""The audit log: JSON lines shaped like Databricks' `system.access.audit`."""
