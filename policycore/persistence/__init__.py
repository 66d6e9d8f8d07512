"""What outlives a process: snapshots, the shared metastore and the audit log."""
