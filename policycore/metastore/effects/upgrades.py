"""Tables that move from hive_metastore into Unity Catalog, or into its managed storage."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.effects import copies, creation, grants, storage
from policycore.metastore.session import Session
from policycore.unknowns import split_dots


def sync(session: Session, statement: s.Sync) -> None:
    source = session.target(statement.source, "DESCRIBE")
    if not session.is_a(source, "legacy"):
        raise Refusal(f"SYNC upgrades only what lies in {names.LEGACY_CATALOG}")
    if statement.target.kind == "TABLE":
        _upgrade(session, session.identify(statement.target), source, statement.owner)
        return
    if statement.owner and session.is_assumed(source):
        message = f"no source lists the tables of {session.describe(source)}, which get an owner"
        raise Refusal(message, "SYNC each table, or create the schema first.", "unsupported")
    schema = session.target(statement.target, "CREATE TABLE")
    for table, _ in sorted(session.store.match("parent", None, source)):
        if session.kind_of(table) == "LEGACY TABLE":
            _upgrade(session, f"{schema}.{split_dots(table)[-1]}", table, statement.owner)


def _upgrade(session: Session, table: str, original: str, owner: str | None) -> None:
    """SYNC may be run again and again, so the table may already exist."""
    target, source = (s.Ref("TABLE", tuple(split_dots(each))) for each in (table, original))
    creation.create(session, s.Create(target, "keep", source=source))
    copies.clone(session, table, original)  # the two share their files
    if owner:
        grants.set_owner(session, s.SetOwner(target, owner))


def convert_table(session: Session, statement: s.ConvertTable) -> None:
    table = session.target(statement.target, "ALTER")
    if session.kind_of(table) not in ("TABLE", "FOREIGN TABLE"):
        raise Refusal(f"{session.describe(table)} is neither an external nor a foreign table")
    session.add("kind", table, "TABLE")
    if statement.to_managed:
        storage.unlocate(session, table)
