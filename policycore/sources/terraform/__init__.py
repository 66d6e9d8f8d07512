"""Terraform states and plans."""
