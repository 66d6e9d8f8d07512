"""`policycore serve`: an engine behind HTTP. docs/serving.md describes it.

A request passes `front`, which finds out who calls and keeps the audit log. It then reaches a route
of `authzen/`, `catalog/` or `sharing/`, and that asks the engine. Only `tokens` and `settings` can
be imported without the extra `server`.
"""
