"""The statements that make one securable as the facts have it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from policycore.datalog.program import Row
from policycore.datalog.store import Store
from policycore.language import statements as s
from policycore.metastore import names, values
from policycore.metastore.paths import prefixes
from policycore.metastore.privileges import ALL, KINDS
from policycore.unknowns import split_dots

BURIED = "DROPPED TABLE "  # starts the name of a table that UNDROP can bring back


class Facts:
    """The store, with each relation sorted and grouped by its first column."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._grouped: dict[str, dict[str, list[Row]]] = {}

    def grouped(self, relation: str) -> dict[str, list[Row]]:
        if relation not in self._grouped:
            groups = self._grouped[relation] = {}
            for first, *rest in sorted(self.store.origins(relation)):
                groups.setdefault(first, []).append(tuple(rest))
        return self._grouped[relation]

    def rows(self, relation: str, first: str) -> list[Row]:
        return self.grouped(relation).get(first, [])

    def each(self, relation: str, first: str) -> tuple[str, ...]:
        """The second column of those rows."""
        return tuple(row[0] for row in self.rows(relation, first))

    def ref(self, securable: str) -> s.Ref:
        kind = self.store.value("former_kind", securable) or self.store.value("kind", securable)
        namespace, name = names.split(securable.removeprefix(BURIED))
        parts = (name,) if namespace == "GOVERNED TAG" else tuple(filter(None, split_dots(name)))
        return s.Ref(names.written_kind(kind or namespace), parts)

    def named(self, securable: str) -> s.Ref:
        """With the keyword that Databricks takes, unless only the keyword tells the kind."""
        ref = self.ref(securable)
        if self.store.has("assumed", securable) or KINDS[ref.kind].level != "leaf":
            return ref
        return ref._replace(kind=" ".join(names.as_sql("a.b.c", ref.kind).split()[:-1]))


def creation(facts: Facts, securable: str) -> s.Create:
    value = facts.store.value
    create = s.Create(facts.ref(securable), as_invoker=facts.store.has("invoker", securable))
    if layout := value("columns", securable):
        create.columns = _columns(layout, facts.each("feeds_generated", securable))
    if definition := value("definition", securable):
        body = values.decode_body(definition)
        create.body = s.Code(body.language, body.text, body.returns)
        if body.parameters:
            pairs = zip(body.parameters, body.defaults, strict=True)
            create.columns = tuple(s.ColumnDefinition(*p, default=default) for p, default in pairs)
    paths = (value(each, securable) for each in ("located", "managed_storage", "former_path"))
    create.location = next(filter(None, paths), None)
    if source := value("credential", securable) or value("mounted", securable):
        create.source = facts.ref(source)
    create.values = tuple(filter(None, facts.each("allowed_value", securable)))
    return create


def vanished_columns(facts: Facts, table: str) -> list[s.ColumnDefinition]:
    """Those that a mask or filter still reads, although the table was replaced without them."""
    layout, attached = facts.store.value("columns", table), facts.rows("attached", table)
    if not (layout and attached):
        return []
    passed = (row for _, protection in attached for row in facts.rows("passes", protection))
    read = {value for _, form, value, _ in passed if form == "column"}
    return [
        s.ColumnDefinition(each) for each in sorted(read - values.decode_columns(layout).keys())
    ]


def _columns(layout: str, inputs: tuple[str, ...]) -> tuple[s.ColumnDefinition, ...]:
    """Which column is generated is not kept, and only its inputs bear on access."""
    columns = [s.ColumnDefinition(*each) for each in values.decode_columns(layout).values()]
    if inputs:
        at = max((n for n, c in enumerate(columns) if c.name.lower() not in inputs), default=-1)
        columns[at] = columns[at]._replace(generated_from=inputs)
    return tuple(columns)


def settings(facts: Facts, securable: str) -> Iterator[s.Statement]:
    """All that is said of a securable once it exists."""
    target = facts.named(securable)
    yield from (s.SetOwner(target, owner) for owner in facts.each("owner", securable))
    if securable in facts.grouped("external_access"):
        yield s.SetExternalAccess(target, True)
    if securable in facts.grouped("read_only_storage"):
        yield s.SetReadOnly(target, True)
    workspaces = facts.each("bound", securable)
    for workspace in workspaces:
        yield s.Bind(target, workspace, facts.store.has("bound_read_only", securable, workspace))
    if (isolated := securable in facts.grouped("isolated")) != bool(workspaces):
        yield s.SetIsolation(target, isolated)
    yield from _tags(facts, securable, target)
    for column, protection in facts.rows("attached", securable):
        use = _use(facts, protection)
        yield s.SetMask(target, use, column) if column else s.SetRowFilter(target, use)
    for name, policy in facts.rows("policy", securable):
        if facts.rows(
            "policy_to", policy
        ):  # with everyone that it was for dropped, it does nothing
            yield _policy(facts, target, name, policy)
    for content in facts.each("shared", securable):
        yield s.AlterShare(target, True, facts.ref(content))
    for recipient in facts.each("share_granted", securable):
        yield s.Grant(target, ("SELECT",), names.plain(recipient), to_recipient=True)
    for relation, sort in (("granted", s.Grant), ("denied", s.Deny)):
        held = defaultdict(list)
        for privilege, grantee in facts.rows(relation, securable):
            held[grantee, privilege != ALL].append(privilege)
        yield from (sort(target, tuple(held[key]), key[0]) for key in sorted(held))


def default_collation(facts: Facts, securable: str) -> Iterator[s.SetDefaultCollation]:
    """Said last, since the types of columns are whole, and nothing is to inherit it again."""
    for collation in facts.each("default_collation", securable):
        yield s.SetDefaultCollation(facts.named(securable), collation)


def comments(facts: Facts, securable: str) -> Iterator[s.SetComment]:
    for column, text in facts.rows("comment", securable):
        yield s.SetComment(facts.named(securable), text, column or None)


def _tags(facts: Facts, securable: str, target: s.Ref) -> Iterator[s.SetTags]:
    tags: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
    for key, value in facts.rows("tag", securable):
        tags[None].append((key, value))
    for column, key, value in facts.rows("column_tag", securable):
        tags[column].append((key, value))
    return (s.SetTags(target, tuple(pairs), column) for column, pairs in tags.items())


def _use(facts: Facts, protection: str) -> s.FunctionUse:
    arguments = []
    for _, form, value, key in sorted(facts.rows("passes", protection), key=lambda r: int(r[0])):
        if form == "tag":
            arguments.append(s.Argument("tag", key, value))
        else:
            arguments.append(s.Argument("constant" if form == "constant" else "column", value))
    return s.FunctionUse(facts.ref(facts.each("calls", protection)[0]), tuple(arguments))


def _policy(facts: Facts, target: s.Ref, name: str, policy: str) -> s.CreatePolicy:
    def one(relation: str) -> Any:
        return next(iter(facts.each(relation, policy)), "")

    # An alias that starts with # was made up for a condition that had none.
    matches = [
        (values.decode_condition(c), "" if re.fullmatch(r"#\d", a) else a)
        for a, c in facts.rows("policy_match", policy)
    ]
    return s.CreatePolicy(
        target,
        one("policy_effect"),
        to=facts.each("policy_to", policy),
        exempt=facts.each("policy_except", policy),
        for_kind=one("policy_for"),
        when=values.decode_condition(one("policy_when")),
        use=_use(facts, policy) if one("calls") else None,
        matches=tuple(matches),
        on_column=one("policy_masks"),
        privileges=facts.each("policy_privilege", policy),
        name=name,
    )


def shares_root(facts: Facts, securable: str) -> bool:
    """Whether its managed storage overlaps another's."""
    store = facts.store
    if (path := store.value("managed_storage", securable)) is None:
        return False
    around = [row for each in prefixes(path) for row in store.match("managed_storage", None, each)]
    return len(around) > 1 or bool(store.match("encloses", path, None, None))
