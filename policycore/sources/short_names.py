"""Keeps track of USE in a notebook, where one that may not run leaves short names in doubt."""

from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.unknowns import unknowns_in

_DOUBT = "its short name depends on a USE that may not run"
_ADVICE = "Write the full name, or put a USE that always runs before it."


class ShortNames:
    def __init__(self) -> None:
        self.lacks_names = False  # a name was unknown, or short with no USE before it
        self._uses: list[Item] = []  # since the catalog was last set
        self._current: list[str | None] = [None, None]  # the catalog and the schema
        self._doubted = [False, False]

    def see(self, item: Item) -> Item:
        """Follow USE. A statement whose short name is in doubt comes back inside `Perhaps`."""
        inner = item.statement if type(item) is s.Perhaps else item
        if type(item) is s.EndOfFile:
            self._uses, self._current, self._doubted = [], [None, None], [False, False]
        if not isinstance(inner, s.Targeted) or getattr(inner, "temporary", False):
            return item
        kind, parts = inner.target
        self.lacks_names |= any(map(unknowns_in, (*parts, getattr(inner, "grantee", ""))))
        if type(inner) is s.Use:
            self._use(inner.target, is_sure=inner is item)
            self._uses.append(item)
        elif (missing := names.depth(names.default_kind(kind)) - len(parts)) > 0:
            self.lacks_names |= self._current[0] is None
            if inner is item and any(self._doubted[:missing]):
                return s.Perhaps(inner, _DOUBT, _ADVICE, origin=item.origin)
        return item

    def current(self, level: int) -> str | None:
        """The catalog, at level 0, or the schema. None if it is not known."""
        return None if self._doubted[level] else self._current[level]

    def resumed(self) -> list[Item]:
        """What brings back this catalog and schema, after code with a session of its own."""
        return [s.EndOfFile(), *self._uses]

    def _use(self, target: s.Ref, is_sure: bool) -> None:
        parts = [each if "<" in each else each.lower() for each in target.parts]
        sets_catalog = target.kind == "CATALOG" or len(parts) > 1
        wanted = [*parts, "default"][:2] if sets_catalog else [None, *parts]
        if sets_catalog:
            self._uses.clear()
        for level in (0, 1) if sets_catalog else (1,):
            is_change = self._doubted[level] or self._current[level] != wanted[level]
            self._current[level], self._doubted[level] = wanted[level], is_change and not is_sure
