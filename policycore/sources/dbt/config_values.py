"""The values of configs and properties, which may be Jinja and may rest on unknown values."""

from collections.abc import Hashable
from typing import Any

from policycore.errors import Notice, Origin, Problem
from policycore.sources.dbt.branching import Ways, advice_for
from policycore.sources.dbt.configs import GOVERNING, HOOKS, NAMING, config_key
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.functions import plain
from policycore.sources.dbt.outcomes import Rendered, RenderError
from policycore.sources.dbt.rendering import Renderer
from policycore.yaml_documents import Located

_DECISIVE = (*GOVERNING, "materialized", "location_root", "name")
_LEFT_AS_WRITTEN = (*HOOKS, "description", "tests", "data_tests", "loaded_at_query", "relation")


def unrendered(failure: RenderError, origin: Origin) -> Problem:
    message = f"cannot render this Jinja: {failure.message}"
    return Problem(origin, "syntax" if failure.is_syntax else "unsupported", message)


class Values:
    def __init__(self, renderer: Renderer) -> None:
        self.renderer = renderer
        self.reports: list[Problem | Notice] = []
        self.governs_by_target = False  # whether some governance looks at `target`
        self._noticed: set[Hashable] = set()

    def notice(self, origin: Origin, message: str, verbose: bool = False) -> None:
        """Give a notice once, at the first place where it applies."""
        if message not in self._noticed:
            self._noticed.add(message)
            self.reports.append(Notice(origin, message, verbose))

    def rendered(self, value: Any, place: FileLine, package: str, key: str = "") -> Any:
        """A value of YAML with its Jinja rendered. `key` is the config that it is part of."""
        if key in _LEFT_AS_WRITTEN:
            return plain(value)
        if isinstance(value, Located):
            is_inside = key in (*GOVERNING, "meta")
            return {
                name: self.rendered(
                    each,
                    place.at(value.origin_of(name).line),
                    package,
                    key if is_inside else config_key(name),
                )
                for name, each in value.items()
            }
        if isinstance(value, list):
            return [self.rendered(each, place, package, key) for each in value]
        if not (isinstance(value, str) and "{" in value):
            return value
        ways = self.renderer.render(value, package=package, native=True)
        if key in (*GOVERNING, "meta", "enabled"):
            self.governs_by_target |= any(run.asked_target for run in ways.results)
        return self.output(ways, key, place.origin())

    def output(self, ways: Ways[Rendered], key: str, origin: Origin, label: str = "") -> Any:
        if failure := next((run.failure for run in ways.results if run.failure), None):
            if key in (*_DECISIVE, *NAMING, "enabled"):
                self.reports.append(unrendered(failure, origin))
            return None if key in _DECISIVE else self._unknown(key, label or "unrendered")
        outputs = [run.output for run in ways.results]
        outputs = [each.strip() if isinstance(each, str) else each for each in outputs]
        return self.settled(outputs, ways.unknowns, key, origin, label)

    def settled(
        self, values: list[Any], unknowns: list[str], key: str, origin: Origin, label: str = ""
    ) -> Any:
        """One value for all that a config may be, where that rests on unknown values."""
        first = values[0]
        if all(each == first for each in values[1:]):
            return first
        if key in _DECISIVE:
            message = f"this config depends on {unknowns[0]}, which has no value"
            self.reports.append(Problem(origin, "unsupported", message, advice_for(unknowns)))
            return first
        if key in (*NAMING, "enabled"):
            effect = "are taken to be enabled" if key == "enabled" else "have unknown names"
            message = f"nodes that depend on {unknowns[0]} {effect}. {advice_for(unknowns)}"
            self.notice(origin, message)
        known = min((str(each) for each in values if each), key=lambda v: ("<" in v, v), default="")
        return True if key == "enabled" else self._unknown(key, label or known[:60])

    def description(self, written: Any, package: str) -> str:
        """A description with its Jinja rendered. Text that is not valid Jinja stays as it is."""
        text = "" if written is None else str(written)
        if "{" in text:
            run = self.renderer.render(text, package=package).results[0]
            text = text if run.failure else run.output
        return text.strip()

    def _unknown(self, key: str, label: str) -> str:
        return self.renderer.variables.named(f"dbt.{key}.{label}")
