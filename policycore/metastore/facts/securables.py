"""Securables: what exists, where it lies, and how it is described."""

from collections.abc import Collection, Iterator, Mapping

from policycore.errors import Origin
from policycore.metastore import first_names, values
from policycore.metastore.facts.lookups import Topic, flag, listing, related, value
from policycore.metastore.objects import AppliedTag, Column, Securable
from policycore.sql.metric_yaml import MetricDetails, metric_details
from policycore.sql.model import Body, TypedName


class SecurableFacts(Topic):
    kind = value("kind")
    container = value("parent")
    is_assumed = flag("assumed")
    assumed_securables = listing("assumed")
    default_collation = value("default_collation")
    generation_inputs = related("feeds_generated")  # the columns that generated ones read
    allowed_values = related("allowed_value")  # of a governed tag
    shared_in = related("shared")  # what a share holds
    mounted_from = value("mounted")  # the provider's share or the connection behind a catalog
    mounted_catalogs = listing("mounted")
    kind_before_drop = value("former_kind")

    location = value("located")
    located_securables = listing("located")
    file_format = value("file_format")  # None for Delta
    location_before_drop = value("former_path")
    managed_storage = value("managed_storage")
    managed_at = related("managed_storage", 1)  # those whose managed storage is this path
    credential = value("credential")  # of an external location
    is_read_only_storage = flag("read_only_storage")
    allows_external_access = flag("external_access")

    def securable(self, name: str) -> Securable | None:
        if (kind := self.kind(name)) is None:
            return None
        store = self._store
        return Securable(
            name,
            kind,
            self.container(name),
            store.value("owner", name),
            self.comment(name),
            self.tags(name),
            self.columns(name),
            self.body(name),
            self.location(name),
            self.is_assumed(name),
            store.origin("kind", name, kind),
        )

    def securable_names(self, kinds: Collection[str] | None = None) -> list[str]:
        """All of them, or those of some kinds. Tables that UNDROP can bring back count too."""
        found = self._store.keyed_by_first("kind").snapshot()
        return list(found) if kinds is None else [n for n, kind in found.items() if kind in kinds]

    def children(self, container: str | None) -> Collection[str]:
        """What lies directly in a container, or with None in no container at all."""
        if container is None:
            return [name for (name,) in self._store.origins("top_level")]
        return self._store.bucket("parent", 1, container)

    def first_name(self, securable: str) -> str:
        """It stays through renames, and no other securable has the same. See `first_names`."""
        return first_names.first_name(self._store, securable)

    def renamed_securables(self) -> dict[str, str]:
        """Each that has had another name, by its `first_name`."""
        return {first: securable for securable, first in self._store.origins("first_named")}

    def location_as_written(self, securable: str) -> str | None:
        """As `location`, but ending in a wildcard if the source had one."""
        is_pattern = self._store.has("located_by_pattern", securable)
        return f"{self.location(securable)}/*" if is_pattern else self.location(securable)

    def alias_in(self, share: str, securable: str) -> str | None:
        """The `schema.table` that a share gives it with AS."""
        alias: str | None = self._store.value("shared_as", (share, securable))
        return alias

    def is_partial(self, share: str, table: str) -> bool:
        """Whether the share offers only some of its partitions."""
        return self._store.has("shared_extent", share, table, "part")

    def created_at(self, securable: str) -> Origin:
        """The statement that created an existing securable, or that first named an assumed one."""
        origin: Origin = self._store.origin("kind", securable, self.kind(securable) or "")
        return origin

    def body(self, securable: str) -> Body | None:
        """The text of a view, a routine or a CREATE TABLE AS."""
        text = self._store.value("definition", securable)
        return None if text is None else values.decode_body(text)

    def metrics(self, securable: str) -> MetricDetails | None:
        """What a metric view says of itself. Like a comment, that is no part of its definition."""
        body = self.body(securable) if self.kind(securable) == "METRIC VIEW" else None
        return metric_details(body.text) if body else None

    def redescribed_since(self, earlier: "SecurableFacts") -> set[str]:
        """The securables whose kind, columns, comments, tags or body differ in the other facts.

        Between forks of one store, this reads only what has changed.
        """
        relations = ("kind", "columns", "comment", "tag", "column_tag", "definition")
        sides = (
            side for each in relations for side in self._store.differences(earlier._store, each)
        )
        return {row[0] for side in sides for row in side}

    def comment(self, securable: str, column: str = "") -> str | None:
        text: str | None = self._store.value("comment", (securable, column.lower()))
        return text

    def comments(self, securable: str) -> dict[str, str]:
        """By lower-case column, and under "" the securable's own."""
        return dict(sorted(self._store.bucket("comment", 0, securable)))

    def layout(self, table: str) -> Mapping[str, TypedName] | None:
        """Its columns in order, by lower-case name. None if no source lists them."""
        text = self._store.value("columns", table)
        return None if text is None else values.decode_columns(text)

    def columns(self, table: str) -> tuple[Column, ...] | None:
        """As `layout`, with their comments and tags."""
        if (layout := self.layout(table)) is None:
            return None
        comments, tags = self.comments(table), self.column_tags(table)
        return tuple(Column(*c, comments.get(key), tags.get(key, {})) for key, c in layout.items())

    def tags(self, securable: str) -> dict[str, str]:
        return dict(sorted(self._store.bucket("tag", 0, securable)))

    def column_tags(self, table: str) -> dict[str, dict[str, str]]:
        """By lower-case column. A column may have tags though no source lists it."""
        found: dict[str, dict[str, str]] = {}
        for column, key, text in sorted(self._store.bucket("column_tag", 0, table)):
            found.setdefault(column, {})[key] = text
        return found

    def all_tags(self) -> Iterator[AppliedTag]:
        rows = self._store.origins("tag").items()
        return (
            AppliedTag(securable, "", key, text, origin) for (securable, key, text), origin in rows
        )

    def all_column_tags(self) -> Iterator[AppliedTag]:
        return (
            AppliedTag._make((*row, at)) for row, at in self._store.origins("column_tag").items()
        )

    def is_tag_in_use(self, key: str) -> bool:
        return bool(self._store.bucket("tag", 1, key) or self._store.bucket("column_tag", 2, key))

    def stored_below(self, folder: str) -> list[str]:
        """The securables whose location or managed storage lies deeper in this folder."""
        return [securable for securable, _ in self._store.bucket("encloses", 0, folder)]
