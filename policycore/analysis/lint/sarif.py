"""Findings as SARIF 2.1.0, which code scanning services read."""

from importlib.metadata import version
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from policycore.analysis.lint.findings import TITLES, Finding


def to_sarif(findings: list[Finding]) -> dict[str, Any]:
    rules = [{"id": code, "shortDescription": {"text": title}} for code, title in TITLES.items()]
    driver = {"name": "policycore", "version": version("policycore"), "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": list(map(_result, findings))}],
    }


def _result(finding: Finding) -> dict[str, Any]:
    path = PurePath(finding.file)
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix())
    region = {"region": {"startLine": finding.line}} if finding.line else {}
    # In a SARIF message, square brackets make a link and braces a placeholder.
    escapes = str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
    return {
        "ruleId": finding.code,
        "level": "warning",
        "message": {"text": f"{finding.message}. Fix: {finding.fix}".translate(escapes)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}],
    }
