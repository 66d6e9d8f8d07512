"""Questions about a whole estate: listings, diffs and lint."""
