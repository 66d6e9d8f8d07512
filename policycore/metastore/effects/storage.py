"""The paths of securables, and which of them may not overlap."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import names, paths
from policycore.metastore.session import Session

_MANAGED = ("METASTORE", "CATALOG", "SCHEMA")


def set_location(session: Session, statement: s.SetLocation) -> None:
    securable = session.target(statement.target, "ALTER")
    for _, action, credential in session.evaluator.ask("needed_to_relocate", securable, None, None):
        session.require(action, credential)
    locate(session, securable, statement.url, statement.force)


def set_credential(session: Session, statement: s.SetCredential) -> None:
    location = session.target(statement.target, "ALTER")
    session.expect(location, "EXTERNAL LOCATION", "has no storage credential")
    use_credential(session, location, statement.credential)


def use_credential(session: Session, location: str, credential: s.Ref) -> None:
    stored = session.target(credential, "CREATE EXTERNAL LOCATION")
    session.expect(stored, "STORAGE CREDENTIAL", "cannot serve an external location")
    session.add("credential", location, stored)


def set_read_only(session: Session, statement: s.SetReadOnly) -> None:
    securable = session.target(statement.target, "ALTER", restricts=statement.read_only)
    if not _is_location(securable):
        fault = "cannot be made read-only: only an external location or a storage credential can"
        session.expect(securable, "STORAGE CREDENTIAL", fault)
    session.set("read_only_storage", (securable,), statement.read_only)


def set_external_access(session: Session, statement: s.SetExternalAccess) -> None:
    metastore = session.target(statement.target, "ALTER")
    session.expect(metastore, "METASTORE", "has no switch for external access")
    session.set("external_access", (metastore,), statement.enabled)


def set_format(session: Session, table: str, file_format: str) -> None:
    session.store.remove_all("file_format", table, None)
    if file_format not in ("", "DELTA"):
        session.add("file_format", table, file_format)


def locate(session: Session, securable: str, url: str, force: bool = False) -> None:
    kind = session.kind_of(securable)
    if session.is_a(securable, "legacy"):
        _require_files(session, url)
        return
    actions = session.evaluator.answers("action_to_locate", kind, None)
    if not actions and kind not in (*_MANAGED, "EXTERNAL LOCATION"):
        raise Refusal(f"{session.describe(securable)} has no location of its own")
    written = paths.in_source(names.label(url, "location"))
    path = paths.before_wildcard(written)
    if not paths.looks_like_path(path) or path.endswith(":/"):
        raise Refusal(f"{url} has a wildcard in place of its bucket")
    if f"{path}/".startswith("/Volumes/"):
        raise Refusal(f"{session.describe(securable)} cannot be put on the files of a volume")
    unlocate(session, securable)
    if actions and session.principal is not None:
        around = [each for each, _ in _at_or_above(session, path) if _is_location(each)]
        if not around:
            raise Refusal(f"no external location contains {path}")
        session.require(min(actions), around[0])
    # An export reports what Databricks already accepted, so it needs no FORCE.
    _refuse_overlap(session, securable, path, force or session.statement_type is s.Declare)
    session.add("managed_storage" if kind in _MANAGED else "located", securable, path)
    if path != written and kind not in _MANAGED:
        session.add("located_by_pattern", securable)
    for folder in paths.prefixes(path)[:-1]:
        session.add("encloses", folder, securable, path)


def unlocate(session: Session, securable: str) -> None:
    session.store.remove_all("located", securable, None)
    session.store.remove("located_by_pattern", (securable,))
    session.store.remove_all("managed_storage", securable, None)
    session.store.remove_all("encloses", None, securable, None)


def _require_files(session: Session, url: str) -> None:
    if session.principal is not None and paths.looks_like_path(url):
        path = paths.canonical(url)
        for _, action in session.evaluator.ask("needed_to_locate_legacy", path, None):
            session.require_that("may_reach", action, path, session.workspace, "serverless")


def _is_location(securable: str) -> bool:
    return securable.startswith("EXTERNAL LOCATION ")


def _at_or_above(session: Session, path: str) -> list[tuple[str, ...]]:
    return [
        row
        for folder in paths.prefixes(path)
        for relation in ("located", "managed_storage")
        for row in session.store.match(relation, None, folder)
    ]


def _refuse_overlap(session: Session, securable: str, path: str, may_share_root: bool) -> None:
    """Locations may not overlap one another. Nor may tables, volumes and managed storage."""
    below = [(other, at) for _, other, at in session.store.match("encloses", path, None, None)]
    for other, at in sorted([*_at_or_above(session, path), *below]):
        both_managed = session.kind_of(securable) in _MANAGED and session.kind_of(other) in _MANAGED
        if both_managed and may_share_root:
            continue
        if _is_location(other) != _is_location(securable):
            # Anything may lie inside an external location, but not the other way round.
            outer, inner = (path, at) if _is_location(other) else (at, path)
            if len(outer) >= len(inner):
                continue
        whose = "" if session.settings.principal else f" {session.describe(other)} at {at}"
        advice = "To share the root, set it with ALTER ... SET MANAGED LOCATION '...' FORCE."
        message = f"{path} overlaps{whose or ' another path'} (LOCATION_OVERLAP)"
        raise Refusal(message, advice * both_managed)
