"""DuckDB takes twice as long to bind a statement for each lambda that lies within another."""

import re

from policycore.sql.model import UnreadableBody
from policycore.translation.values import QUOTED

MOST_LAMBDAS = 14

_LANDMARK = re.compile(rf"{QUOTED}|[()]|\blambda\b")


def refuse_deep_lambdas(sql: str) -> None:
    if sql.count("lambda") <= MOST_LAMBDAS:
        return
    depths = [0]  # of lambdas, within each open parenthesis
    for found in _LANDMARK.findall(sql):
        if found == "(":
            depths.append(depths[-1])
        elif found == ")":
            depths.pop()
        elif found == "lambda":
            depths[-1] = depths[-2] + 1
            if depths[-1] > MOST_LAMBDAS:
                raise UnreadableBody("its expressions are nested too deeply for DuckDB")
