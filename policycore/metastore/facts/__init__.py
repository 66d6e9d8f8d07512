"""The typed reader over the store, which other packages reach as `estate.facts`.

It keeps no answers, so it is never stale. Do not change a collection that it returns, or keep one
across a write.
"""

from collections.abc import Collection

from policycore.datalog.program import Row
from policycore.errors import Origin
from policycore.metastore import names
from policycore.metastore.facts.access import AccessFacts
from policycore.metastore.facts.bodies import BodyFacts
from policycore.metastore.facts.principals import PrincipalFacts
from policycore.metastore.facts.securables import SecurableFacts

# These facts say only what an object is. Any other may bear on who can use it.
_DESCRIPTIVE = {"kind", "parent", "top_level", "assumed", "columns", "comment", "dropped"}
_DESCRIPTIVE |= {"definition", "flow", "uses", "maybe_calls", "reads_path", "feeds_generated"}
_DESCRIPTIVE |= {"written", "copies", "file_format", "first_named", "name_reused"}


class Facts(SecurableFacts, PrincipalFacts, AccessFacts, BodyFacts):
    """What the sources state. For what follows from it, ask the estate's evaluator."""

    def origin(self, predicate: str, row: Row) -> Origin | None:
        """Where a fact of a proof was stated. None for one that a rule derives."""
        return self._store.origin(predicate, *row) if predicate in self._store.layout else None

    def removed_at(self, relation: str, row: Row) -> Origin | None:
        """The statement that took away a grant, a membership or a securable, if one did."""
        if relation == "granted":
            return self.origin("lost", (*row, self._store.value("lost", row)))
        if relation == "member":
            return self.origin("former_member", row)
        return self.origin("dropped", row[:1]) if relation == "kind" else None

    def dropped_at(self, sort: str, name: str) -> Origin | None:
        """Where a "securable", "principal" or "workspace" lost this name, if nothing has it now."""
        origin: Origin | None = self._store.origin("dropped", names.tombstone(sort, name))
        return origin

    def peers(self, sort: str, name: str) -> Collection[str]:
        """The known names of the same sort and place, for which this one could be a typo."""
        if sort != "securable":
            return self.principal_names() if sort == "principal" else self.workspaces()
        found = self.children(names.parent_of(name))
        if name.startswith("GOVERNED TAG "):
            keys = {tag.key for tag in (*self.all_tags(), *self.all_column_tags())}
            return [*found, *(f"GOVERNED TAG {key}" for key in keys)]
        return found

    def dangling_names(self) -> set[str]:
        """The securables that are gone, and that a body, a protection or the like still names."""
        store, gone = self._store, set[str]()
        rules = (name for name, each in store.program.predicates.items() if each.rules)
        read = {each.name for each in store.program.needed_by(rules)}
        for relation, at in store.program.columns_holding("securable"):
            if at and relation in read:  # a fact goes when the securable in its first column does
                gone.update(row[at] for row in store.origins(relation) if not self.kind(row[at]))
        # A one-part name that no function ever had means a built-in.
        return {each for each in gone if store.has("dropped", each)}

    def governed_securables(self) -> set[str]:
        """Those of which more is said than what they are, such as a grant, an owner or a tag."""
        rows = (self._store.origins(each) for each in self._store.layout.keys() - _DESCRIPTIVE)
        return set(filter(self.kind, {name for each in rows for row in each for name in row}))

    def is_silenced(self, file: str, line: int, code: str) -> bool:
        """Whether a `policycore: ignore` comment covers a finding of lint's."""
        has = self._store.has
        return any(has("suppressed", file, at, c) for at in ("", str(line)) for c in ("", code))

    def count(self) -> int:
        """How many facts are stored."""
        return sum(map(self._store.count, self._store.layout))
