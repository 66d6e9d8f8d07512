"""Which collation a securable gives to the strings that name none."""

from policycore.language import types
from policycore.metastore import names
from policycore.metastore.facts import Facts


def default_of(facts: Facts, securable: str) -> str:
    """Its default, or "". A securable that no source creates takes that of its container."""
    own = facts.default_collation(securable)
    return own or (inherited_by(facts, securable) if facts.is_assumed(securable) else "")


def inherited_by(facts: Facts, securable: str) -> str:
    """The default that it would get if it were created now."""
    container = names.parent_of(securable)
    return default_of(facts, container) if container else ""


def of_untyped_columns(facts: Facts, table: str) -> str:
    """A collation that the table's columns may have where no source gives their types, or "".

    A copied string keeps its collation, so all that the table was made from is searched.
    """
    pending, seen = [table], {table}
    while pending:
        current = pending.pop()
        if not types.is_binary(default := default_of(facts, current)):
            return default
        texts = []
        if current != table and (layout := facts.layout(current)):
            texts += [column.type for column in layout.values()]
        if body := facts.body(current):
            texts += [body.text, body.returns]
            sources = {source for source, _ in facts.copied_from(current)}
            sources.update(facts.read_by(current), facts.written_by(current))
            pending += sorted(sources - seen)
            seen |= sources
        if named := next(filter(None, map(types.named_collation, texts)), ""):
            return named
    return ""
