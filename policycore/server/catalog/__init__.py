"""Unity Catalog's REST API."""
