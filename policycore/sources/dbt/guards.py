"""Rewrites a template so that its loops, branches and `~` go through the sandbox too."""

from collections.abc import Iterator
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer


class Guards(NodeTransformer):
    """Wraps expressions in the sandbox's own filters. `sites` numbers the branches."""

    def __init__(self, sites: Iterator[int]) -> None:
        self._sites = sites

    def visit_For(self, loop: nodes.For) -> nodes.Node:
        self.generic_visit(loop)
        targets = len(loop.target.items) if isinstance(loop.target, nodes.Tuple) else 0
        loop.iter = self._asking("_each", loop.iter, nodes.Const(targets))
        loop.test = loop.test and self._tested(loop.test)
        return loop

    def visit_If(self, branch: nodes.If | nodes.CondExpr) -> nodes.Node:
        self.generic_visit(branch)
        branch.test = self._tested(branch.test)
        return branch

    visit_CondExpr = visit_If

    def visit_Not(self, negation: nodes.Not) -> nodes.Node:
        self.generic_visit(negation)
        negation.node = self._tested(negation.node)
        return negation

    def visit_And(self, both: nodes.And) -> nodes.Node:
        self.generic_visit(both)
        both.left = self._tested(both.left)
        return both

    def visit_Compare(self, comparison: nodes.Compare) -> nodes.Node:
        self.generic_visit(comparison)
        if len(comparison.ops) > 1:
            for operand in (comparison, *comparison.ops):
                operand.expr = _filter("_weighed", operand.expr)  # type: ignore[attr-defined]
            return comparison
        right = comparison.ops[0]
        return self._asking("_compare", comparison.expr, nodes.Const(right.op), right.expr)

    def visit_Getitem(self, item: nodes.Getitem) -> nodes.Node:
        self.generic_visit(item)
        if not isinstance(cut := item.arg, nodes.Slice):
            return item
        bounds = (each or nodes.Const(None) for each in (cut.start, cut.stop, cut.step))
        return _filter("_cut", item.node, *bounds)

    def visit_Concat(self, joined: nodes.Concat) -> nodes.Node:
        self.generic_visit(joined)
        joined.nodes = [_filter("_weighed", each) for each in joined.nodes]
        return joined

    def visit_Tuple(self, made: nodes.Tuple) -> nodes.Node:
        self.generic_visit(made)  # a tuple is read whole when it is hashed
        return _filter("_weighed", made) if made.ctx == "load" else made

    def _tested(self, test: Any) -> Any:
        if isinstance(test, nodes.Or):
            test.left, test.right = self._tested(test.left), self._tested(test.right)
            return test
        return self._asking("_truth", test)

    def _asking(self, name: str, subject: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
        return _filter(name, subject, *arguments, nodes.Const(next(self._sites)))


def _filter(name: str, subject: nodes.Node, *arguments: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(subject, name, list(arguments), [], None, None, lineno=subject.lineno)
