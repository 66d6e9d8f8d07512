"""The loaded facts as tidy, sorted SQL that loads back to the same decisions."""
