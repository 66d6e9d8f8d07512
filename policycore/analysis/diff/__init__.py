"""Who gains and who loses what, between two estates."""
