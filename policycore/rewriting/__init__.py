"""Authorizes a query, and rewrites it with its views expanded and its masks and filters applied."""
