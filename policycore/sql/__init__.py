"""Analyses the SQL bodies of views and routines: what they read, and what a reader gets to see."""
