"""Requests, decisions, and the cache between them."""
