"""The `Engine`, and the ways to get one: `load`, `loads` and `connect`."""
