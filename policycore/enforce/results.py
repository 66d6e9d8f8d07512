"""What a governed statement gives or raises. Cheap to import: no sqlglot."""

from policycore.rewriting.results import (
    Namespace,
    QueryExplanation,
    QueryFailed,
    QueryMistaken,
    QueryRefused,
    Rewritten,
)

__all__ = [
    "Namespace",
    "QueryExplanation",
    "QueryFailed",
    "QueryMistaken",
    "QueryRefused",
    "Rewritten",
]
