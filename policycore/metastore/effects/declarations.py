"""What Terraform, bundles and exports say, and SQL has no statement for."""

from policycore.datalog.store import Store
from policycore.errors import Notice, Origin, Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.effects import (
    collations,
    comments,
    copies,
    definitions,
    grants,
    masks,
    sharing,
    storage,
    tags,
)
from policycore.metastore.effects.assumptions import check_earlier
from policycore.metastore.effects.column_lists import set_columns
from policycore.metastore.privileges import GRANTABLE, KINDS, OLD_SPELLINGS
from policycore.metastore.session import Session
from policycore.sql.model import TypedName

_OPEN_KINDS = ("", "CREDENTIAL")  # the source does not say which kind of the namespace it is


def declare(session: Session, statement: s.Declare) -> None:
    if session.principal is not None:
        raise Refusal("only a trusted source can declare an object without its body")
    kind = names.default_kind(statement.target.kind)
    securable = session.identify(statement.target)
    was_named = session.kind_of(securable) is not None
    is_new = not was_named or session.is_assumed(securable)
    if statement.target.kind in _OPEN_KINDS:
        session.find(securable, kind)
    else:
        _settle_kind(session, securable, kind)
    if is_new:
        stated = statement.collation or session.store.value("default_collation", securable)
        collations.begin(session, securable, stated or "")
    elif statement.collation:
        session.add("default_collation", securable, statement.collation)
    is_routine = KINDS[kind].namespace == "FUNCTION"
    if statement.columns and not is_routine:
        columns = [TypedName(each.name, each.type) for each in statement.columns]
        if not statement.has_final_types:
            columns = collations.new_columns(session, securable, columns)
        set_columns(session, securable, columns)
        comments.comment_columns(session, securable, statement.columns)
    if statement.body:
        _define(session, securable, statement, statement.body, is_routine)
    if statement.source and kind == "EXTERNAL LOCATION":
        storage.use_credential(session, securable, statement.source)
    elif statement.source:
        session.add("mounted", securable, session.target(statement.source, "DESCRIBE"))
    if statement.location is not None:
        storage.locate(session, securable, statement.location)
    if statement.file_format:
        storage.set_format(session, securable, statement.file_format)
    if statement.as_invoker:
        session.add("invoker", securable)
    if statement.values is not None:
        tags.allow_values(session, securable, statement.values)
    if was_named:
        check_earlier(session, securable)
    elif is_routine:
        masks.check_callers(session, securable)


def _settle_kind(session: Session, securable: str, kind: str) -> None:
    store, known = session.store, session.kind_of(securable)
    if known and not session.is_assumed(securable):
        if known != names.stored_kind(kind, securable):
            at = store.origin("kind", securable, known)
            raise Refusal(f"{session.describe(securable)}, from {at}, is not a {kind.lower()}")
        return
    if known:
        store.remove("assumed", (securable,))
        store.remove("kind", (securable, known))
    session.place(securable, kind)
    session.clear_suspicion(securable)


def _define(
    session: Session, securable: str, statement: s.Declare, code: s.Code, is_routine: bool
) -> None:
    catalog, schema = map(str.lower, statement.context or statement.target.parts[:2])
    body = definitions.body_of(session, code, (statement.columns or ()) if is_routine else ())
    body = body._replace(catalog=catalog, schema=schema)
    if statement.target.kind == "TABLE":  # its rows are a copy, so only lineage reads the query
        copies.record_query(session, securable, body)
        return
    found = definitions.record_body(session, securable, body)
    if found.columns and not (is_routine or statement.columns):
        set_columns(session, securable, [TypedName(name, "") for name in found.columns])


def listed_grant(session: Session, statement: s.ListedGrant) -> None:
    securable = _find(session, statement)
    _list(session, statement.target, securable, statement.privilege, statement.grantee)


def replace_grants(session: Session, statement: s.ReplaceGrants) -> None:
    store, securable = session.store, _find(session, statement)
    if statement.target.kind == "SHARE":
        only = statement.grantee and session.identify(s.Ref("RECIPIENT", (statement.grantee,)))
        store.remove_all("share_granted", securable, only)
        for privilege, recipient in sorted(statement.grants):
            _list(session, statement.target, securable, privilege, recipient)
        return
    only = statement.grantee and session.grantee(statement.grantee, securable, not statement.grants)
    store.remove_all("unknown_grant", securable, None, only)
    grants.lose_default(session, securable, "USE CATALOG", only or names.EVERYONE)
    kept = {
        row
        for privilege, grantee in sorted(statement.grants)
        for row in _list(session, statement.target, securable, privilege, grantee)
    }
    for row in store.match("granted", securable, None, only):
        if row not in kept:
            grants.lose(session, row[0], row[1], row[2], "revoked")


def forget_binding(session: Session, statement: s.ForgetBinding) -> None:
    for relation in ("bound", "bound_read_only"):
        session.store.remove(relation, (session.identify(statement.target), statement.workspace))


def _find(session: Session, statement: s.Targeted) -> str:
    securable = session.identify(statement.target)
    session.find(securable, names.default_kind(statement.target.kind))
    return securable


def _list(
    session: Session, target: s.Ref, securable: str, privilege: str, grantee: str
) -> list[tuple[str, str, str]]:
    """Record one grant, and return the rows of `granted` that stand for it."""
    kind = session.kind_of(securable)
    if kind == "SHARE":
        sharing.grant_share(session, s.Grant(target, (privilege,), grantee, to_recipient=True))
        return []
    if session.evaluator.holds("fixed_grants", securable):  # Databricks sets these itself
        return []
    grantee = session.grantee(grantee, securable)
    privileges = [privilege]
    if privilege not in GRANTABLE[kind]:
        if privilege in OLD_SPELLINGS.get(kind, ()):
            privileges = OLD_SPELLINGS[kind][privilege]
        elif session.is_assumed(securable) and any(
            privilege in GRANTABLE[each] for each in grants.possible_kinds(kind)
        ):
            grants.grant(session, s.Grant(target, (privilege,), grantee))  # which corrects the kind
        else:
            session.add("unknown_grant", securable, names.label(privilege, "privilege"), grantee)
            return []
    rows = [(securable, each, grantee) for each in privileges]
    for row in rows:
        session.store.add("granted", row, session.origin)
    return rows


def unknown_privileges(store: Store) -> list[Notice]:
    """One notice for each privilege and kind, at the first place that names the two together."""
    first: dict[tuple[str, str], Origin] = {}
    for (securable, privilege, _), origin in store.origins("unknown_grant").items():
        first.setdefault((privilege, store.value("kind", securable).lower()), origin)
    return [
        Notice(
            origin,
            f"{privilege} is no known privilege of any {kind}: it is kept, and gives nothing",
        )
        for (privilege, kind), origin in first.items()
    ]
