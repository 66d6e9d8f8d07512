"""`var` and `env_var`. The real environment is never read."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from policycore.sources.dbt.functions import plain
from policycore.unknowns import unknown
from policycore.yaml_documents import BadYaml, parse_yaml

_TYPED = re.compile(r"(?is)[\[{].*|true|false|0|-?[1-9][0-9]{0,17}")


class DbtVariables:
    def __init__(self, given: Mapping[str, str], root: str) -> None:
        # The name of a securable is kept in lower case, and so is an unknown value in it.
        self._given = {name.lower(): value for name, value in given.items()} | dict(given)
        self.root = root
        self.declared: dict[str, dict[str, Any]] = {}  # the `vars` of each package
        self.are_all_here = True  # a manifest leaves them out, so a default proves nothing

    def given(self, name: str) -> str | None:
        return self._given.get(name, self._given.get(name.lower()))

    def named(self, address: str) -> str:
        """The value that was given for an unknown one, or else its name."""
        return self.given(address) or unknown(address)

    def has(self, name: str, package: str) -> bool:
        return self.given(name) is not None or self._scope(name, package) is not None

    def value(self, name: str, package: str, render: Callable[[Any], Any], *default: Any) -> Any:
        if (given := self.given(name)) is not None:
            return _typed(given)
        if (scope := self._scope(name, package)) is not None:
            return render(plain(scope[name]))
        is_open = not default or (not self.are_all_here and package == self.root)
        return unknown(f"var.{name}") if is_open else default[0]

    def environment(self, var: str, default: Any = None) -> Any:
        for value in (self.given(f"env.{var}"), self.given(var), default):
            if value is not None:
                return value
        return unknown(f"env.{var}")

    def _scope(self, name: str, package: str) -> dict[str, Any] | None:
        """The root project overrides a package, and a package's section overrides the rest."""
        for owner in (self.root, package):
            declared = self.declared.get(owner, {})
            for scope in (declared.get(package), declared):
                if isinstance(scope, dict) and name in scope:
                    return scope
        return None


def _typed(given: str) -> Any:
    """As in dbt's own --vars, a list, mapping, number or boolean is written as YAML."""
    try:
        return plain(parse_yaml(given, "--var", typed=True)) if _TYPED.fullmatch(given) else given
    except BadYaml:
        return given
