"""YAML as plain values. Every scalar is text, so that a schema named `no` or `2024` stays so."""

from typing import Any

import yaml

from policycore.errors import Origin, Refusal
from policycore.sources import limits


class Located(dict[str, Any]):
    """A mapping that knows where it was written."""

    def __init__(self, origin: Origin, fields: dict[str, Any] | None = None) -> None:
        super().__init__(fields or {})
        self.origin = origin


def parse_yaml(text: str, file: str) -> Any:
    if len(text) > limits.YAML_CHARACTERS:
        raise Refusal(f"YAML may hold {limits.YAML_CHARACTERS:,} characters", kind="unsupported")
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" (see line {mark.line + 1}, column {mark.column + 1})" if mark else ""
        cause = getattr(error, "problem", "it holds a control character")
        raise Refusal(f"this is not valid YAML{place}: {cause}", kind="syntax") from None
    except RecursionError:
        raise _too_deep() from None
    return _Converter(file).value(root, 0) if root else None


class _Converter:
    def __init__(self, file: str) -> None:
        self._file = file
        self._count = 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self._count += 1
        if depth > limits.NESTING:
            raise _too_deep()
        if self._count > limits.YAML_VALUES:
            message = f"YAML may hold {limits.YAML_VALUES:,} values, with its aliases written out"
            raise Refusal(message, kind="unsupported")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(each, depth + 1) for each in node.value]
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> Located:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in own:
                message = f"the key on line {key.start_mark.line + 1} is repeated, or is not text"
                raise Refusal(message, kind="syntax")
            own[key.value] = self.value(value, depth)
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise Refusal(
                    f"<< near line {node.start_mark.line + 1} takes a mapping", kind="syntax"
                )
            own = base | own
        return Located(Origin(self._file, node.start_mark.line + 1), own)


def _too_deep() -> Refusal:
    return Refusal(f"YAML may nest {limits.NESTING} deep", kind="unsupported")
