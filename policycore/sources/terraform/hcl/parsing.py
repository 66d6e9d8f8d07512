"""From Terraform's own syntax to a tree, by the grammar of python-hcl2."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput

from policycore.errors import Origin, PlacedRefusal
from policycore.language.grammar_cache import tables_file
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl.templates import Tag, as_string, assemble, dedented
from policycore.sources.terraform.hcl.values import Fault

# That grammar keeps comments, in order to write a file back, and so takes them and line breaks in
# fewer places than Terraform does. We pass over both. One line break still counts: the one between
# a value that ends in a name and a key in parentheses, which would otherwise read as a call.
_AMENDMENTS = r"""
%override NL_OR_COMMENT.1: /[ \t]*\n\s*(?=\()/
%override NAME: /[^\W\d][\w-]*/
%override ESCAPED_INTERPOLATION.2: "$${"
%override ESCAPED_DIRECTIVE.2: "%%{"
%ignore /\s+/
%ignore /(#|\/\/)[^\n]*/
%ignore /\/\*[\s\S]*?\*\//
"""
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_WORDS = {"true": True, "false": False, "null": None}
_LONGEST_INTEGER = 100  # digits


def parse_file(text: str, file: str) -> x.Block:
    """Raises `PlacedRefusal`."""
    try:
        return _block("", (), _parser().parse(text + "\n"), Origin(file))
    except UnexpectedInput as error:
        origin = Origin(file, max(1, error.line), max(1, error.column))
        raise PlacedRefusal(origin, "this is not valid Terraform") from None
    except Fault as fault:
        raise PlacedRefusal(Origin(file, fault.line), str(fault)) from None


def parse_expression(text: str) -> x.Expression:
    try:
        (attribute,) = _parser().parse(f"value = {text}\n")
    except (UnexpectedInput, ValueError):
        raise Fault("this is not a valid expression or template") from None
    expression: x.Expression = attribute.value
    return expression


@lru_cache(maxsize=1024)
def parse_template(text: str) -> x.Expression:
    return parse_expression(as_string(text)) if "{" in text else x.Scalar(text)


@cache
def _parser() -> Any:
    grammar = files("hcl2").joinpath("hcl2.lark").read_text(encoding="utf-8") + _AMENDMENTS
    return Lark(grammar, parser="lalr", transformer=_TreeBuilder(), cache=tables_file("terraform"))


class _Attribute(NamedTuple):
    name: x.Name
    value: x.Expression


class _Nested(NamedTuple):
    """A block, before it is known which file it is in."""

    type: x.Name
    labels: tuple[str, ...]
    body: list[Any]


def _block(type_: str, labels: tuple[str, ...], body: list[Any], origin: Origin) -> x.Block:
    top = x.Block(type_, labels, {}, [], origin)
    pending = [(top, body)]
    for block, entries in pending:
        for each in entries:
            if isinstance(each, _Nested):
                at = Origin(origin.file, each.type.line)
                block.blocks.append(x.Block(each.type.name, each.labels, {}, [], at))
                pending.append((block.blocks[-1], each.body))
            elif each.name.name in block.attributes:
                raise Fault(f"{each.name.name} is set twice", each.name.line)
            else:
                block.attributes[each.name.name] = each.value
    return top


def _nodes(children: list[Any]) -> list[Any]:
    """Without punctuation and line breaks."""
    return [each for each in children if each is not None and type(each) is not Token]


def _has(children: list[Any], token_type: str) -> bool:
    return any(type(each) is Token and each.type == token_type for each in children)


def _name(node: x.Name | x.Scalar) -> x.Name:
    """Where a name is wanted, `true`, `false` and `null` are names too."""
    if isinstance(node, x.Name):
        return node
    return x.Name(node.value if isinstance(node.value, str) else _spelling(node.value))


def _spelling(value: object) -> str:
    return next(word for word, meaning in _WORDS.items() if meaning is value)


def _unescaped(token: Token) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if len(escape[1]) > 1 and not 0xD800 <= int(escape[1][1:], 16) <= 0xDFFF:
            return chr(int(escape[1][1:], 16))
        if escape[1] not in _ESCAPED:
            raise Fault("a string holds an escape that Terraform does not know", token.line or 0)
        return _ESCAPED[escape[1]]

    return _ESCAPE.sub(meaning, token) if "\\" in token else str(token)


def _tag(word: str, children: list[Any]) -> Tag:
    strips = (_has(children[1:2], "STRIP_MARKER"), _has(children[-2:], "STRIP_MARKER"))
    return Tag(word, tuple(_nodes(children)), *strips, children[0].line)


class _TreeBuilder(Transformer[Token, Any]):
    """Each method is named after the rule that it builds from."""

    def _only(self, children: list[Any]) -> Any:
        return children[0] if len(children) == 1 else _nodes(children)[0]

    start = braces_index = for_cond = _only

    def new_line_or_comment(self, _children: list[Any]) -> None:
        return None

    def body(self, children: list[Any]) -> list[Any]:
        return _nodes(children)

    binary_term = for_intro = body

    def attribute(self, children: list[Any]) -> _Attribute:
        return _Attribute(_name(children[0]), children[2])

    def block(self, children: list[Any]) -> _Nested:
        type_, *labels, body = _nodes(children)
        if not all(isinstance(each, x.Name | x.Scalar) for each in labels):
            raise Fault("a block's label must be plain text", _name(type_).line)
        return _Nested(_name(type_), tuple(_name(each).name for each in labels), body)

    def identifier(self, children: list[Token]) -> x.Name:
        return x.Name(str(children[0]), children[0].line or 0)

    keyword = identifier

    def literal_value(self, children: list[Token]) -> x.Scalar:
        return x.Scalar(_WORDS[children[0]])

    def int_lit(self, children: list[Token]) -> x.Scalar:
        digits = children[-1]
        return x.Scalar(int(digits) if len(digits) <= _LONGEST_INTEGER else float(digits))

    short_index = int_lit

    def float_lit(self, children: list[Token]) -> x.Scalar:
        return x.Scalar(float(children[0]))

    def string(self, children: list[Any]) -> x.Expression:
        return assemble(children[1:-1])

    def string_part(self, children: list[Any]) -> str | Tag:
        (part,) = children
        if isinstance(part, Tag):
            return part
        return _unescaped(part)[part.type != "STRING_CHARS" :]  # `$${` stands for `${`

    def template_string(self, children: list[Token]) -> None:
        raise Fault("a quote inside ${...} takes no backslash", children[0].line or 0)

    def interpolation(self, children: list[Any]) -> Tag:
        return _tag("", children)

    def _directive(self, children: list[Any]) -> Tag:
        return _tag(next(each for each in children[1:] if each != "~").value, children)

    template_if_start = template_else = template_endif = _directive
    template_for_start = template_endfor = _directive

    def heredoc_template(self, children: list[Token]) -> x.Expression:
        opening, *lines, _closing, _ = children[0].split("\n")
        lines = dedented(lines) if opening.startswith("<<-") else lines
        return x.UnparsedTemplate("".join(f"{line}\n" for line in lines))

    heredoc_template_trim = heredoc_template

    def expr_term(self, children: list[Any]) -> Any:
        if len(children) == 1:
            return children[0]
        # A lone name in parentheses is a reference, even where it is an object's key. A splat in
        # them has ended.
        inner = self._only(children)
        return x.Template((inner,)) if isinstance(inner, x.Name | x.Splat) else inner

    def conditional(self, children: list[Any]) -> x.Conditional:
        return x.Conditional(*_nodes(children))

    def binary_operator(self, children: list[Token]) -> str:
        return str(children[0])

    def binary_op(self, children: list[Any]) -> x.Operation:
        left, (operator, right) = _nodes(children)
        return x.Operation(operator, (left, right))

    def unary_op(self, children: list[Any]) -> x.Operation:
        operator, operand = children
        operands = (operand,) if operator == "!" else (x.Scalar(0), operand)
        return x.Operation(str(operator), operands)

    def tuple(self, children: list[Any]) -> x.TupleOf:
        return x.TupleOf((*_nodes(children),))

    def object(self, children: list[Any]) -> x.ObjectOf:
        return x.ObjectOf((*_nodes(children),))

    def object_elem(self, children: list[Any]) -> Any:
        return children[0], children[2]

    def object_elem_key(self, children: list[Any]) -> Any:
        (key,) = children
        is_word = isinstance(key, x.Name) or key == x.Scalar(None)
        return x.Scalar(_name(key).name) if is_word else key

    def function_call(self, children: list[Any]) -> x.FunctionCall:
        nodes = _nodes(children)
        call = nodes.pop() if isinstance(nodes[-1], x.FunctionCall) else x.FunctionCall("", ())
        return call._replace(function="::".join(each.name for each in nodes))

    def arguments(self, children: list[Any]) -> x.FunctionCall:
        return x.FunctionCall("", (*_nodes(children),), _has(children, "ELLIPSIS"))

    def index_expr_term(self, children: list[Any]) -> x.Subscript:
        of, key = children
        return x.Subscript(of, x.Scalar(key.name) if isinstance(key, _Dotted) else key)

    get_attr_expr_term = index_expr_term

    def get_attr(self, children: list[Any]) -> "_Dotted":
        return _Dotted(_name(children[1]).name)

    attr_splat = full_splat = body

    def full_splat_expr_term(self, children: list[Any]) -> x.Expression:
        of, steps = children
        keys = [x.Scalar(each.name) if isinstance(each, _Dotted) else each for each in steps]
        if isinstance(of, x.Splat):  # in `a[*].b[*].c` the second goes to each element
            return of._replace(levels=(*of.levels, (*keys,)))
        return x.Splat(of, ((*keys,),))

    def attr_splat_expr_term(self, children: list[Any]) -> x.Expression:
        """After `.*` only attributes go to each element. An index goes to the list of them."""
        of, steps = children
        cut = next((n for n, each in enumerate(steps) if type(each) is not _Dotted), len(steps))
        result: x.Expression = x.Template((self.full_splat_expr_term([of, steps[:cut]]),))
        for step in steps[cut:]:
            result = self.index_expr_term([result, step])
        return result

    def for_tuple_expr(self, children: list[Any]) -> x.For:
        (*names, collection), *rest = _nodes(children)
        key = None if children[0].type == "LSQB" else rest.pop(0)
        key_name, value_name = ["", *(each.name for each in names)][-2:]
        value, condition = rest[0], rest[1] if rest[1:] else None
        groups = _has(children, "ELLIPSIS")
        return x.For(key_name, value_name, collection, key, value, condition, groups)

    for_object_expr = for_tuple_expr


class _Dotted(NamedTuple):
    name: str
