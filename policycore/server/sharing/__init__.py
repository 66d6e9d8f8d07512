"""The open Delta Sharing protocol."""
