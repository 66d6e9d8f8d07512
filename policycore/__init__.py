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
    from policycore.diffing import diff
    from policycore.enforce.results import QueryFailed, QueryRefused
    from policycore.engine import Engine
    from policycore.errors import LoadError, PermissionDenied, PolicyError, Problem, RequestError
    from policycore.explain.explanation import Explanation
    from policycore.loading import load, loads
    from policycore.storage.connecting import connect
    from policycore.storage.errors import AuditError, StaleError, StorageError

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
    "diffing": ("diff",),
    "enforce.results": ("QueryFailed", "QueryRefused"),
    "engine": ("Engine",),
    "errors": ("LoadError", "PermissionDenied", "PolicyError", "Problem", "RequestError"),
    "explain.explanation": ("Explanation",),
    "loading": ("load", "loads"),
    "storage.connecting": ("connect",),
    "storage.errors": ("AuditError", "StaleError", "StorageError"),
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
