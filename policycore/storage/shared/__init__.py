"""One metastore for many processes, in SQLite or PostgreSQL."""
