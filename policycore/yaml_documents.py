"""The one reader of YAML. It gives plain values that know their lines, within limits."""

from collections.abc import Callable, Iterable
from typing import Any

import yaml

from policycore import limits
from policycore.errors import Origin, PlacedRefusal

_TAG = "tag:yaml.org,2002:"
_NULLS = ("", "~", "null", "Null", "NULL")
_TYPED_TAGS = {f"{_TAG}{name}" for name in ("bool", "int", "float")}
_LONGEST_NUMBER = 100  # characters; a longer one stays text, as reading it takes quadratic time


class Located(dict[str, Any]):
    """A mapping that knows where it, and each of its keys, was written."""

    def __init__(self, origin: Origin, fields: dict[str, Any] | None = None) -> None:
        super().__init__(fields or {})
        self.origin = origin
        self.key_origins: dict[str, Origin] = {}

    def origin_of(self, key: str) -> Origin:
        return self.key_origins.get(key, self.origin)

    def absorb(self, other: "Located") -> None:
        """As `update`, and the keys keep their places."""
        self.update(other)
        self.key_origins.update(other.key_origins)


class BadYaml(PlacedRefusal):
    pass


Typing = bool | Callable[[str], Any]


def parse_yaml(
    text: str,
    file: str,
    typed: Typing = False,
    last_merge_wins: bool = False,
    most_values: int = limits.YAML_VALUES,
) -> Any:
    """The file's one document, in which each mapping is `Located`. Raises `BadYaml`.

    Scalars other than null stay text, so that a schema named `no` or `2024` keeps its name. With
    `typed`, numbers and booleans get the types of YAML 1.1; keys and dates are text even so. A
    dialect with types of its own passes the function that gives an unquoted scalar's value.

    In `<<: [*a, *b]` YAML lets `a` win, and the Databricks command line `b`: `last_merge_wins`.
    Of a repeated key the last counts, as it does in that command line and in dbt.
    """
    if len(text) > limits.YAML_CHARACTERS:
        message = f"YAML may hold {limits.YAML_CHARACTERS:,} characters"
        raise BadYaml(Origin(file), message, "unsupported")
    data = text.encode(errors="replace")
    try:
        return _YamlBuilder(data, file, typed, last_merge_wins, most_values).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        origin = Origin(file, mark.line + 1, mark.column + 1) if mark else Origin(file)
        raise BadYaml(origin, f"this is not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        origin = Origin(file, data.count(b"\n", 0, error.position) + 1)
        raise BadYaml(origin, "this is not valid YAML: it holds a control character") from None


class _YamlBuilder:
    """Builds from the parser's events, as libyaml's own composer overflows the stack when deep."""

    def __init__(
        self, data: bytes, file: str, typed: Typing, last_merge_wins: bool, most_values: int
    ) -> None:
        self._loader: Any = yaml.CSafeLoader(data)
        self._file, self._typed, self._last_merge_wins = file, typed, last_merge_wins
        self._anchors: dict[str, Any] = {}
        self._count, self._most_values = 0, most_values

    def document(self) -> Any:
        document = None
        while event := self._loader.get_event():
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(self._loader.get_event(), 0)
                if value is not None and document is not None:
                    raise BadYaml(self._place(event), "a YAML file may hold only one document")
                document = document if value is None else value
        return document

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = "this alias names no earlier anchor, or one that it is nested in"
                raise BadYaml(self._place(event), message)
            return self._copy(self._anchors[event.anchor], event, depth)
        self._admit(event, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(event, depth + 1)
        else:
            value = [self._value(each, depth + 1) for each in self._children()]
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _children(self) -> Iterable[Any]:
        while not isinstance(event := self._loader.get_event(), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any) -> Any:
        text, tag, is_plain = event.value, event.tag, event.implicit[0]
        if (is_plain and text in _NULLS) or tag == f"{_TAG}null":
            return None
        if not self._typed or len(text) > _LONGEST_NUMBER:
            return text
        if callable(self._typed):
            return self._typed(text) if is_plain else text
        tag = tag or self._loader.resolve(yaml.ScalarNode, text, event.implicit)
        if tag not in _TYPED_TAGS:
            return text
        try:
            return self._loader.yaml_constructors[tag](self._loader, yaml.ScalarNode(tag, text))
        except (ValueError, LookupError):
            raise BadYaml(self._place(event), "this value is not of its YAML type") from None

    def _mapping(self, start: Any, depth: int) -> Located:
        own = Located(self._place(start))
        bases = []
        for event in self._children():
            key = self._value(event, depth)
            if isinstance(event, yaml.ScalarEvent):
                is_typed = callable(self._typed) and isinstance(key, int | float)
                key = str(key).lower() if is_typed else event.value
            if not isinstance(key, str):
                raise BadYaml(self._place(event), "a key must be text")
            value = self._value(self._loader.get_event(), depth)
            if key == "<<" and not getattr(event, "style", ""):
                listed = value if isinstance(value, list) else [value]
                if not all(isinstance(each, Located) for each in listed):
                    raise BadYaml(self._place(event), "<< takes a mapping, or a list of them")
                bases += listed if self._last_merge_wins else listed[::-1]
            else:
                own[key], own.key_origins[key] = value, self._place(event)
        if not bases:
            return own
        merged = Located(own.origin)
        for each in (*bases, own):
            merged.absorb(each)
        return merged

    def _copy(self, value: Any, alias: Any, depth: int) -> Any:
        """An alias is written out, so that it counts in full and a reader may change its copy."""
        self._admit(alias, depth)
        if isinstance(value, list):
            return [self._copy(each, alias, depth + 1) for each in value]
        if not isinstance(value, Located):
            return value
        copy = Located(value.origin, {k: self._copy(v, alias, depth + 1) for k, v in value.items()})
        copy.key_origins.update(value.key_origins)
        return copy

    def _admit(self, event: Any, depth: int) -> None:
        self._count += 1
        if depth > limits.NESTING:
            raise BadYaml(self._place(event), f"YAML may nest {limits.NESTING} deep", "unsupported")
        if self._count > self._most_values:
            message = f"YAML may hold {self._most_values:,} values, with its aliases written out"
            raise BadYaml(self._place(event), message, "unsupported")

    def _place(self, event: Any) -> Origin:
        return Origin(self._file, event.start_mark.line + 1)
