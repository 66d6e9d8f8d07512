"""The database of a shared metastore: its revisions and checkpoints."""
