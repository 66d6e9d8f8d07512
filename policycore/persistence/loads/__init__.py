"""The cache of loads: what an entry holds, when it may be used, and where it is kept."""
