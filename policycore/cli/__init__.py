"""The `policycore` command."""
