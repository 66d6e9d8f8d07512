"""Masks and row filters, made not to tell what they fail on."""

from sqlglot import exp

from policycore.rewriting.spark.text import DISCREET
from policycore.sql.names import RESERVED
from policycore.sql.trees import bare
from policycore.sql.verbatim import call


def discreet(mask: exp.Expr) -> exp.Expr:
    """Spark's own message for a cast that fails would quote the value."""
    for cast in mask.find_all(exp.Cast):
        if type(cast) is exp.Cast and not cast.to.is_type("text") and bare(cast).find(exp.Column):
            cast.meta[DISCREET] = True
    return mask


def false_if_failing(row_filter: exp.Expr) -> exp.Expr:
    """A row on which the filter fails is hidden. An error would tell that the row is there.

    Spark has no TRY. But `try_to_binary` gives NULL for a failure anywhere in its argument. The
    lambda keeps Spark from working out a repeated part beforehand, where nothing would catch it.
    """
    test = exp.Lambda(this=row_filter, expressions=[exp.to_identifier(f"{RESERVED}unused")])
    word = exp.If(
        this=call("exists", call("array", exp.true()), test),
        true=exp.Literal.string("y"),
        false=exp.Literal.string(""),
    )
    attempt = call("try_to_binary", word, exp.Literal.string("utf-8"))
    return exp.Paren(this=exp.EQ(this=attempt, expression=exp.HexString(this=b"y".hex())))
