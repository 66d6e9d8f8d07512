"""Fills in the `${...}` references of a bundle's target."""

import re
from collections.abc import Mapping
from typing import Any

from policycore import limits
from policycore.errors import Refusal
from policycore.sources.records import Withheld
from policycore.suggestions import did_you_mean
from policycore.unknowns import is_unknown, unknown, variable_of
from policycore.yaml_documents import Located

CHARACTERS_PER_VALUE = 100  # text counts so toward the budget

_REFERENCE = re.compile(r"\$\{([^\W\d_][\w.\[\]-]*+)\}")
_STEP = re.compile(r"[^.\[\]]+")
_VARIABLE = re.compile(r"^variables\.([^.]+)\.value")
_ROOTS = ("var", "variables", "bundle", "workspace", "resources", "artifacts")
_ENDLESS = Withheld("has a reference that leads back to itself, or through too many others")


class BundleBudget:
    """Limits how many values one bundle's references expand to, over all of its targets."""

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, values: int) -> None:
        self.spent += values
        if self.spent > limits.BUNDLE_VALUES:
            message = f"a bundle may stand for {limits.BUNDLE_VALUES:,} values in all its targets"
            raise Refusal(message, kind="unsupported")


def given_or_unknown(address: str, given: Mapping[str, str]) -> str:
    name = unknown(address)
    return given.get(variable_of(name), name)


class Resolver:
    """What cannot be filled in becomes `Withheld`, so it is a problem only if it is read."""

    def __init__(
        self, tree: Located, given: Mapping[str, str], budget: BundleBudget, early: bool = False
    ) -> None:
        self._tree, self._given, self._budget = tree, given, budget
        # The command line fills in references to resources last, and compares names before that.
        self._early = early
        self._known: dict[str, tuple[Any, int]] = {}  # each value, and what it cost
        self._open: list[str] = []

    def resolve(self, value: Any) -> Any:
        self._budget.spend(1)
        if isinstance(value, Located):
            filled = Located(value.origin, {key: self.resolve(each) for key, each in value.items()})
            filled.key_origins = value.key_origins
            return filled
        if isinstance(value, list):
            return [self.resolve(each) for each in value]
        return self._text(value) if isinstance(value, str) and "${" in value else value

    def shallow(self, value: Any) -> Any:
        """What a reference to a list or mapping stands for. Anything else is left as it is."""
        return self.resolve(value) if isinstance(value, str) else value

    def _text(self, text: str) -> Any:
        for _ in range(limits.BUNDLE_REFERENCES):  # `${var.a_${var.b}}` takes two rounds
            pieces = _REFERENCE.split(text)
            if not any(map(self._is_ours, pieces[1::2])):
                return text
            if len(pieces) == 3 and not (pieces[0] or pieces[2]):
                return self._look_up(pieces[1])
            for position in range(1, len(pieces), 2):
                path = pieces[position]
                found = self._look_up(path) if self._is_ours(path) else f"${{{path}}}"
                if isinstance(found, Withheld):
                    return found
                if not isinstance(found, str):
                    return Withheld(f"has ${{{path}}} inside text, and that is not text")
                pieces[position] = found
            if (length := sum(map(len, pieces))) > limits.TEXT_CHARACTERS:
                return Withheld(f"may hold {limits.TEXT_CHARACTERS:,} characters")
            self._budget.spend(len(pieces) + length // CHARACTERS_PER_VALUE)
            text = "".join(pieces)
        return _ENDLESS

    def _is_ours(self, path: str) -> bool:
        return path in self._given or not (self._early and path.startswith("resources."))

    def _look_up(self, path: str) -> Any:
        if path in self._given:
            return self._given[path]
        if path in self._known:
            self._budget.spend(self._known[path][1])
        elif path in self._open or len(self._open) >= limits.BUNDLE_REFERENCES:
            return _ENDLESS
        else:
            before = self._budget.spent
            self._open.append(path)
            value = self.resolve(self._find(_VARIABLE.sub(r"var.\1", path)))
            self._open.pop()
            self._known[path] = value, self._budget.spent - before
        return self._known[path][0]

    def _find(self, path: str) -> Any:
        steps = _STEP.findall(path)
        if steps[0] not in _ROOTS:  # it is left for another tool to fill in
            return given_or_unknown(path if "." in path else f"var.{path}", self._given)
        value: Any = self._tree
        for depth, step in enumerate(steps):
            parent = self.shallow(value)
            if isinstance(parent, Withheld):
                return parent
            if isinstance(parent, list) and step.isdecimal() and len(step) < 9:
                value = parent[int(step)] if int(step) < len(parent) else None
            else:
                value = parent.get(step) if isinstance(parent, dict) else None
            if value is None:
                # A deployment adds fields to the workspace and to each resource, and no others.
                is_open = depth >= {"var": len(steps), "resources": 3}.get(steps[0], 0)
                if is_open or (isinstance(parent, str) and is_unknown(parent)):
                    return given_or_unknown(path, self._given)
                return self._undeclared(path, step, parent)
        return value

    def _undeclared(self, path: str, step: str, parent: object) -> str | Withheld:
        name = path.removeprefix("var.")
        near = did_you_mean(step, parent if isinstance(parent, dict) else ())
        advice = near or f"Declare it, or give it a value with --var {name}=VALUE."
        why = f"refers to ${{{path}}}, which the bundle does not declare"
        return self._given.get(name, Withheld(why, advice))
