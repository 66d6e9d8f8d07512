"""Which dimensions of a metric view follow from which, as a month does from a date."""

from collections.abc import Collection

from sqlglot import exp

from policycore.sql.metrics import SOURCE
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited


class Dimensions:
    """The dimensions that a query outputs. Those that a wildcard brings are not in `names`."""

    def __init__(self, query: exp.Expr) -> None:
        self._formulas = {each.alias.lower(): each.this for each in query.expressions if each.alias}
        self.names = self._formulas.keys()
        self._has_wildcard = len(self.names) < len(query.expressions)

    def following(self, orders: Collection[str]) -> set[str]:
        """The given dimensions, and all that are computed from them and from nothing else."""
        if not self._has_wildcard and (missing := set(orders) - self.names):
            raise UnreadableBody(f"a window is ordered by {cited(min(missing))}, no dimension")
        found = set(orders)
        known = {spelling for name in orders for spelling in self._spellings(name)}
        for name, formula in self._formulas.items():
            parts = list(_plain(formula).walk(prune=known.__contains__))
            others = (node for node in parts if node not in known)
            if any(node in known for node in parts) and not any(map(_reads_rows, others)):
                found.add(name)
                known |= self._spellings(name)
        return found

    def _spellings(self, name: str) -> set[exp.Expr]:
        """A later dimension may repeat its expression, or use its name if the source does not."""
        column = exp.column(name)
        formula = _plain(self._formulas.get(name, column))
        return {formula} if column in formula.find_all(exp.Column) else {formula, column}


def _reads_rows(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column | exp.Window)


def _plain(formula: exp.Expr) -> exp.Expr:
    """A copy in which each column has one spelling."""

    def respell(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        parts = [part.name.lower() for part in node.parts]
        return exp.column(".".join(parts).removeprefix(f"{SOURCE}."))

    return formula.transform(respell)
