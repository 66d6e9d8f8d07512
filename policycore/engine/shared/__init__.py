"""The backend of `connect`: facts in memory that follow those in a database."""
