"""The statements that make one securable as the facts have it."""

from collections import defaultdict
from collections.abc import Iterator

from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.facts import Facts
from policycore.metastore.objects import DirectProtection, Policy
from policycore.metastore.paths import prefixes
from policycore.metastore.privileges import ALL, KINDS
from policycore.unknowns import split_dots


def ref(facts: Facts, securable: str) -> s.Ref:
    """The securable as CREATE names it."""
    kind = facts.kind_before_drop(securable) or facts.kind(securable)
    namespace, name = names.split(securable.removeprefix(names.DROPPED))
    parts = (name,) if namespace == "GOVERNED TAG" else tuple(filter(None, split_dots(name)))
    return s.Ref(names.written_kind(kind or namespace), parts)


def target(facts: Facts, securable: str) -> s.Ref:
    """The securable as GRANT and ALTER name it: they write TABLE for a streaming table, say.

    An assumed one keeps its exact keyword, since no CREATE will tell its kind.
    """
    exact = ref(facts, securable)
    if facts.is_assumed(securable) or KINDS[exact.kind].level != "leaf":
        return exact
    return exact._replace(kind=names.grant_keyword(exact.kind))


def creation(facts: Facts, securable: str) -> s.Create:
    create = s.Create(ref(facts, securable), as_invoker=facts.runs_as_invoker(securable))
    if (layout := facts.layout(securable)) is not None:
        columns = [s.ColumnDefinition(*each) for each in layout.values()]
        # The facts keep only what generated columns read, so any other column may carry that.
        if inputs := tuple(sorted(facts.generation_inputs(securable))):
            at = max((n for n, name in enumerate(layout) if name not in inputs), default=-1)
            columns[at] = columns[at]._replace(generated_from=inputs)
        create.columns = tuple(columns)
    if body := facts.body(securable):
        create.body = s.Code(body.language, body.text, body.returns)
        if body.parameters:
            pairs = zip(body.parameters, body.defaults, strict=True)
            create.columns = tuple(s.ColumnDefinition(*p, default=default) for p, default in pairs)
    create.location = (
        facts.location_as_written(securable)
        or facts.managed_storage(securable)
        or facts.location_before_drop(securable)
    )
    create.file_format = facts.file_format(securable) or ""
    if source := facts.credential(securable) or facts.mounted_from(securable):
        create.source = ref(facts, source)
    create.values = tuple(sorted(filter(None, facts.allowed_values(securable))))
    return create


def vanished_columns(facts: Facts, table: str) -> list[s.ColumnDefinition]:
    """Those that a mask or filter still reads, although the table was replaced without them."""
    passed = (argument for each in facts.direct_protections(table) for argument in each.arguments)
    read = {argument.value for argument in passed if argument.form == "column"}
    if not read or (layout := facts.layout(table)) is None:
        return []
    return [s.ColumnDefinition(each) for each in sorted(read - layout.keys())]


def settings(facts: Facts, securable: str) -> Iterator[s.Statement]:
    """All that is said of a securable once it exists."""
    on = target(facts, securable)
    if owner := facts.owner(securable):
        yield s.SetOwner(on, owner)
    if facts.allows_external_access(securable):
        yield s.SetExternalAccess(on, True)
    if facts.is_read_only_storage(securable):
        yield s.SetReadOnly(on, True)
    bindings = facts.bindings(securable)
    yield from (s.Bind(on, each.workspace, each.is_read_only) for each in bindings)
    if (isolated := facts.is_isolated(securable)) != bool(bindings):  # BIND also isolates
        yield s.SetIsolation(on, isolated)
    for column, tags in ((None, facts.tags(securable)), *facts.column_tags(securable).items()):
        if tags:
            yield s.SetTags(on, tuple(tags.items()), column)
    for each in facts.direct_protections(securable):
        use = _use(facts, each)
        yield s.SetMask(on, use, each.column) if each.is_mask else s.SetRowFilter(on, use)
    # A policy does nothing once everyone that it was for has been dropped.
    yield from (_policy(facts, on, each) for each in facts.policies(securable) if each.to)
    for content in sorted(facts.shared_in(securable)):
        alias, is_partial = facts.alias_in(securable, content), facts.is_partial(securable, content)
        yield s.AlterShare(on, True, ref(facts, content), alias or "", is_partial)
    for grant in facts.share_grants(securable):
        yield s.Grant(on, (grant.privilege,), names.plain(grant.grantee), to_recipient=True)
    for sort, grants in ((s.Grant, facts.grants_on), (s.Deny, facts.denials_on)):
        held = defaultdict(list)
        for _, privilege, grantee, _ in grants(securable):
            held[grantee, privilege != ALL].append(privilege)
        yield from (sort(on, tuple(held[key]), key[0]) for key in sorted(held))


def default_collation(facts: Facts, securable: str) -> Iterator[s.SetDefaultCollation]:
    """It comes last, so that nothing inherits it anew: each column's type has its collation."""
    if collation := facts.default_collation(securable):
        yield s.SetDefaultCollation(target(facts, securable), collation)


def comments(facts: Facts, securable: str) -> Iterator[s.SetComment]:
    for column, text in facts.comments(securable).items():
        yield s.SetComment(target(facts, securable), text, column or None)


def _use(facts: Facts, protection: DirectProtection | Policy) -> s.FunctionUse | None:
    function = protection.function
    return s.FunctionUse(ref(facts, function), protection.arguments) if function else None


def _policy(facts: Facts, on: s.Ref, policy: Policy) -> s.CreatePolicy:
    return s.CreatePolicy(
        on,
        policy.effect,
        to=policy.to,
        exempt=policy.exempt,
        for_kind=policy.for_kind,
        when=policy.when,
        use=_use(facts, policy),
        matches=policy.matches,
        on_column=policy.on_column,
        privileges=policy.privileges,
        name=policy.name,
    )


def shares_root(facts: Facts, securable: str) -> bool:
    """Whether its managed storage overlaps another securable's storage."""
    if (path := facts.managed_storage(securable)) is None:
        return False
    around = [each for folder in prefixes(path) for each in facts.managed_at(folder)]
    return len(around) > 1 or bool(facts.stored_below(path))
