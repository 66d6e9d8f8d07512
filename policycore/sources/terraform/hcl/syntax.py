"""The tree of a Terraform file."""

from typing import NamedTuple

from policycore.errors import Origin


class Scalar(NamedTuple):
    value: str | int | float | bool | None


class Name(NamedTuple):
    name: str
    line: int = 0


class Template(NamedTuple):
    parts: tuple["Expression", ...]


class UnparsedTemplate(NamedTuple):
    """A heredoc, or a string of `.tf.json`. Most are scripts that nobody asks the value of."""

    text: str


class TupleOf(NamedTuple):
    items: tuple["Expression", ...]


class ObjectOf(NamedTuple):
    items: tuple[tuple["Expression", "Expression"], ...]


class Subscript(NamedTuple):
    """`of[key]`, and also `of.key`."""

    of: "Expression"
    key: "Expression"


class Splat(NamedTuple):
    of: "Expression"
    levels: tuple[tuple["Expression", ...], ...]  # the keys after each `[*]`


class FunctionCall(NamedTuple):
    function: str
    arguments: tuple["Expression", ...]
    spreads_last: bool = False


class Operation(NamedTuple):
    operator: str
    operands: tuple["Expression", ...]


class Conditional(NamedTuple):
    condition: "Expression"
    if_true: "Expression"
    if_false: "Expression"


class For(NamedTuple):
    key_name: str  # "" if the loop names only the value
    value_name: str
    collection: "Expression"
    key: "Expression | None"  # None builds a tuple, and otherwise an object
    value: "Expression"
    condition: "Expression | None" = None
    groups: bool = False  # `...`: the values of one key are gathered in a list


Expression = (
    Scalar
    | Name
    | Template
    | UnparsedTemplate
    | TupleOf
    | ObjectOf
    | Subscript
    | Splat
    | FunctionCall
    | Operation
    | Conditional
    | For
)


class Block(NamedTuple):
    """A whole file is a block with no type."""

    type: str
    labels: tuple[str, ...]
    attributes: dict[str, Expression]
    blocks: list["Block"]
    origin: Origin


def texts_in(block: Block) -> str:
    """All the text that is written out in a block, with no value filled in."""
    found: list[str] = []
    pending: list[object] = [block]
    while pending:
        match pending.pop():
            case Scalar(str(text)) | UnparsedTemplate(text):
                found.append(text)
            case Block(attributes=attributes, blocks=blocks):
                pending += reversed([*attributes.values(), *blocks])
            case tuple(children):
                pending += reversed(children)
    return " ".join(found)
