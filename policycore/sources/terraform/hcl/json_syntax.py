"""From `.tf.json` and `.tfvars.json` to the same tree as Terraform's own syntax gives."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from policycore import limits
from policycore.errors import Origin, Refusal
from policycore.sources.records import parse_json
from policycore.sources.terraform.hcl import syntax as x

_LABELS = {"resource": 2, "data": 2, "ephemeral": 2, "locals": 0, "terraform": 0}
_LABELS |= dict.fromkeys(("variable", "output", "module", "provider"), 1)
_NESTED_LABELS = {"dynamic": 1, "provisioner": 1, "content": 0}
_KEY = re.compile(r'"([^"\\\n]*)"\s*:')
_COMMENT = "//"


def parse_json_file(text: str, file: str) -> x.Block:
    document, reader = _object(parse_json(text)), _JsonReader(text, file)
    blocks = [
        block
        for type_, value in document.items()
        if type_ in _LABELS
        for block in reader.blocks(type_, value, _LABELS[type_], (), reader.line_of(type_, 1), 0)
    ]
    return x.Block("", (), {}, blocks, Origin(file))


def parse_json_values(text: str) -> dict[str, x.Expression]:
    """In a file of values a string is plain text, and no template."""
    return {name: _expression(v, 0, False) for name, v in _object(parse_json(text)).items()}


class _JsonReader:
    def __init__(self, text: str, file: str) -> None:
        self._file = file
        self._lines: dict[str, list[int]] = defaultdict(list)  # on which each key stands
        for number, line in enumerate(text.split("\n"), 1):
            for key in _KEY.findall(line):
                self._lines[key].append(number)

    def line_of(self, key: str, from_line: int) -> int:
        lines = self._lines[key]
        position = bisect_left(lines, from_line)
        return lines[position] if position < len(lines) else from_line

    def blocks(
        self, type_: str, value: Any, wanted: int, labels: tuple[str, ...], line: int, depth: int
    ) -> Iterator[x.Block]:
        """Each label is a level of objects, and any level may be a list of them."""
        _check_depth(depth)
        for body in map(_object, value if isinstance(value, list) else [value]):
            if len(labels) == wanted:
                yield self._block(type_, labels, body, line, depth + 1)
                continue
            for label, inner in body.items():
                at = self.line_of(label, line)
                yield from self.blocks(type_, inner, wanted, (*labels, label), at, depth + 1)

    def _block(
        self, type_: str, labels: tuple[str, ...], body: dict[str, Any], line: int, depth: int
    ) -> x.Block:
        """Without the provider's schema a nested block looks like an object, and reads as one."""
        block = x.Block(type_, labels, {}, [], Origin(self._file, line))
        takes_blocks = type_ not in ("locals", "module", "variable", "output")
        for name, value in body.items():
            is_special = name in _NESTED_LABELS and (name == "content") == (type_ == "dynamic")
            if takes_blocks and (is_special or _holds_dynamic(value)):
                wanted = _NESTED_LABELS[name] if is_special else 0
                block.blocks.extend(self.blocks(name, value, wanted, (), line, depth))
            elif (type_, name) in (("variable", "type"), ("dynamic", "iterator")):
                block.attributes[name] = x.UnparsedTemplate(f"${{{value}}}")
            else:
                block.attributes[name] = _expression(value, depth, type_ != "variable")
        return block


def _holds_dynamic(value: Any) -> bool:
    listed = value if isinstance(value, list) else [value]
    return any(isinstance(each, dict) and "dynamic" in each for each in listed)


def _expression(value: Any, depth: int, has_templates: bool) -> x.Expression:
    _check_depth(depth)
    if isinstance(value, list):
        return x.TupleOf(tuple(_expression(each, depth + 1, has_templates) for each in value))
    if isinstance(value, dict):
        pairs = (
            (_expression(key, depth, has_templates), _expression(each, depth + 1, has_templates))
            for key, each in value.items()
        )
        return x.ObjectOf(tuple(pairs))
    is_template = has_templates and isinstance(value, str) and "{" in value
    return x.UnparsedTemplate(value) if is_template else x.Scalar(value)


def _object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Refusal("this is not valid Terraform: a block must be a JSON object", kind="syntax")
    return {key: each for key, each in value.items() if key != _COMMENT}


def _check_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise Refusal(f"Terraform's JSON may nest {limits.NESTING} deep", kind="unsupported")
