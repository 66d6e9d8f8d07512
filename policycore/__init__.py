"""The access model of Databricks Unity Catalog.

>>> import policycore
>>> engine = policycore.loads("GRANT ALL PRIVILEGES ON CATALOG prod TO analysts")
>>> engine.check("analysts", "CREATE SCHEMA", "prod").allowed
True
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from policycore.analysis.diff.report import Diff
    from policycore.analysis.lint import Finding
    from policycore.decision.decisions import Decision, Mask, RowFilter
    from policycore.decision.requests import Recipient
    from policycore.engine.connecting import connect
    from policycore.engine.diffing import diff
    from policycore.engine.engine import Engine
    from policycore.engine.loading import load, loads
    from policycore.errors import LoadError, PermissionDenied, PolicyError, Problem, RequestError
    from policycore.explain.explanation import Explanation
    from policycore.persistence.errors import AuditError, StaleError, StorageError
    from policycore.rewriting.results import QueryFailed, QueryRefused

__all__ = [
    "AuditError",
    "Decision",
    "Diff",
    "Engine",
    "Explanation",
    "Finding",
    "LoadError",
    "Mask",
    "PermissionDenied",
    "PolicyError",
    "Problem",
    "QueryFailed",
    "QueryRefused",
    "Recipient",
    "RequestError",
    "RowFilter",
    "StaleError",
    "StorageError",
    "connect",
    "diff",
    "load",
    "loads",
]

# Names load on first use, because pytest imports this package for its plugin in every project.
_MODULES = {
    "analysis.diff.report": ("Diff",),
    "analysis.lint": ("Finding",),
    "decision.decisions": ("Decision", "Mask", "RowFilter"),
    "decision.requests": ("Recipient",),
    "engine.diffing": ("diff",),
    "rewriting.results": ("QueryFailed", "QueryRefused"),
    "engine.engine": ("Engine",),
    "errors": ("LoadError", "PermissionDenied", "PolicyError", "Problem", "RequestError"),
    "explain.explanation": ("Explanation",),
    "engine.loading": ("load", "loads"),
    "engine.connecting": ("connect",),
    "persistence.errors": ("AuditError", "StaleError", "StorageError"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"policycore.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'policycore' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
