"""Answers tests of membership in a group whose members no source gives.

The rules do not put the reader in such a group, which is safe where members see more. But where
members see less, as in `IF(is_account_group_member('contractors'), '***', ssn)`, the reader must
count as one. If it is not clear which case a test is, the statement is refused.
"""

from sqlglot import exp

from policycore.decision.reader import EstateReader
from policycore.rewriting.results import QueryRefused
from policycore.sql import names
from policycore.sql.constants import constant
from policycore.sql.trees import bare, branches, is_implicit_cast

NO_MEMBERS = (
    "This tests membership of a group whose members no source gives. Give them, or pass groups=."
)

_TESTS = (names.ACCOUNT_MEMBERSHIP, names.WORKSPACE_MEMBERSHIP)
_NOTHING, _SOMETHING, _A_COLUMN, _EVERY_ROW = range(4)  # how much a branch lets through


def in_doubt(tree: exp.Expr, reader: EstateReader) -> list[exp.Expr]:
    return [
        call
        for call in tree.find_all(exp.Anonymous)
        if names.builtin_name(call) in _TESTS
        and len(call.expressions) == 1
        and isinstance(group := constant(call.expressions[0]), str)
        and reader.may_be_in(group)
    ]


def settle(tree: exp.Expr, reader: EstateReader) -> exp.Expr:
    """Answers each such test in a mask, filter or view so that the reader gets the least."""
    for call in in_doubt(tree, reader):
        if (gives_less := _gives_less(call)) is None:
            raise QueryRefused(NO_MEMBERS, f"The group is {constant(call.expressions[0])}.")
        call.replace(answer := exp.Boolean(this=gives_less))
        tree = answer if call is tree else tree
    return tree


def _gives_less(test: exp.Expr) -> bool | None:
    """Whether the reader gets less if this test is true. None if that is not clear."""
    is_negated = False
    while (parent := test.parent) is not None:
        if isinstance(parent, exp.If) and test.arg_key == "this":
            choice = parent.parent if parent.arg_key == "ifs" and parent.parent else parent
            if (shows_less := _branch_shows_less(choice, parent)) is None:
                return None
            # A NOT round the whole choice turns less into more.
            return shows_less ^ is_negated ^ bool(_gives_less(choice))
        if isinstance(parent, exp.Where | exp.Having | exp.Qualify) or test.arg_key == "on":
            # The test keeps rows. In a subquery, ask whether more rows there give the reader more.
            if (user := _condition_on(parent.parent_select)) is None:
                break
            parent = user
        elif isinstance(parent, exp.EQ | exp.NEQ | exp.Is | exp.NullSafeEQ):
            other = constant(parent.expression if test is parent.this else parent.this)
            if not isinstance(other, bool):
                return None
            is_negated ^= other == isinstance(parent, exp.NEQ)
        elif isinstance(parent, exp.Not):
            is_negated = not is_negated
        elif not _passes_truth_on(parent, test):
            return None
        test = parent
    return is_negated


def _branch_shows_less(choice: exp.Expr, branch: exp.If) -> bool | None:
    """Whether a branch of IF or CASE shows less than those after it. None if that is not clear."""
    is_case = choice is not branch
    if is_case and choice.this:  # CASE x WHEN ...
        return None
    taken, *others = (bare(each) for _, each in branches(choice)[branch.index if is_case else 0 :])
    shown, rivals = _shown(taken), [_shown(each) for each in others if each != taken]
    if shown in rivals and (shown != _NOTHING or choice.find_ancestor(exp.Predicate)):
        return None  # two columns, say, or two constants that choose other rows
    if all(shown >= each for each in rivals):
        return False
    return True if all(shown <= each for each in rivals) else None


def _condition_on(select: exp.Expr | None) -> exp.Expr | None:
    """The EXISTS or IN whose subquery this is."""
    user = select and select.parent
    user = user.parent if isinstance(user, exp.Subquery) else user
    return user if isinstance(user, exp.Exists | exp.In) else None


def _passes_truth_on(node: exp.Expr, operand: exp.Expr) -> bool:
    if isinstance(node, exp.Case):
        return operand.arg_key != "this"
    passing = exp.And | exp.Or | exp.Paren | exp.If | exp.Coalesce
    return isinstance(node, passing) or is_implicit_cast(node)


def _shown(result: exp.Expr) -> int:
    if constant(result) is True:
        return _EVERY_ROW
    if isinstance(result, exp.Column):
        return _A_COLUMN
    return _SOMETHING if result.find(exp.Column) else _NOTHING
