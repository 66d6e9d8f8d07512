"""Builds a statement from its parse tree.

A large source repeats a few shapes of statement, which differ only in their names. So a tree is
flattened into a recipe, and the recipe is kept for the next statement of that shape.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from lark import Tree

from policycore.language.building.access import AccessRules
from policycore.language.building.columns import ColumnRules
from policycore.language.building.common import CommonRules
from policycore.language.building.objects import ObjectRules
from policycore.language.building.tags_and_masks import ProtectionRules
from policycore.language.building.tests import TestRules
from policycore.language.feeding import Terminal, parse_tree, vocabulary
from policycore.language.statements import Statement
from policycore.language.tokens import Token, joined

_MOST_RECIPES = 4096
_MOST_TOKENS = 60  # a longer statement is unlikely to be repeated


class _Builder(CommonRules, AccessRules, ObjectRules, ColumnRules, ProtectionRules, TestRules):
    pass


class _Recipe(NamedTuple):
    """Values are numbered: None, then the leaves, then the result of each step."""

    leaves: list[Terminal]
    steps: list[tuple[Callable[[list[Any]], Any], list[int]]]
    passed_over: int  # the first token that is OTHER or REST


_BUILDER = _Builder()
_recipes: dict[tuple[str, ...], _Recipe] = {}


def build(tokens: list[Token], source: str) -> tuple[Statement, list[Token]]:
    """The statement, and its tokens from the first one that was passed over."""
    words = vocabulary()
    shape = tuple([each.word if each.word in words else each.form for each in tokens])
    if (recipe := _recipes.get(shape)) is None:
        recipe = _recipe(parse_tree(tokens), len(tokens))
        if len(_recipes) >= _MOST_RECIPES:
            _recipes.clear()
        if len(tokens) <= _MOST_TOKENS:
            _recipes[shape] = recipe
    values: list[Any] = [None]
    for leaf in recipe.leaves:
        token = tokens[leaf.start]
        if leaf.type != "NAME":
            token = _joined(leaf, tokens, source)
        token.type = leaf.type
        values.append(token)
    for rule, arguments in recipe.steps:
        values.append(rule([values[each] for each in arguments]))
    return values[-1], tokens[recipe.passed_over :]


def _recipe(tree: Tree[Any], length: int) -> _Recipe:
    nodes = list(tree.iter_subtrees())  # children first, and without recursion
    leaves = [child for node in nodes for child in node.children if isinstance(child, Terminal)]
    numbers = {id(each): number for number, each in enumerate([None, *leaves, *nodes])}
    steps = [(getattr(_BUILDER, n.data), [numbers[id(c)] for c in n.children]) for n in nodes]
    loose = (leaf.start for leaf in leaves if leaf.type in ("OTHER", "REST"))
    return _Recipe(leaves, steps, min(loose, default=length))


def _joined(leaf: Terminal, tokens: list[Token], source: str) -> Token:
    """One token for the run that a terminal covers."""
    first = tokens[leaf.start]
    if leaf.value:
        return Token("name", leaf.value, first.start, first.end)
    run = tokens[leaf.start : leaf.stop]
    if leaf.type == "PHRASE":
        phrase = " ".join([each.word for each in run]).replace("_", " ")
        return Token("name", phrase, first.start, first.end)
    if len(run) == 1:
        return first
    return joined("code" if leaf.type == "REST" else "group", run, source)
