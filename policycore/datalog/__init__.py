"""Datalog: a rule loader, a fact store, two evaluators and proofs. Knows no Unity Catalog."""
