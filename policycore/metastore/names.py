"""The names under which securables and principals are stored, and how to show them.

A catalog, schema, table or view is stored under its full name in lower case. Anything else has its
namespace in front, as in `VOLUME a.b.c`. A name holds no space, so the two cannot be confused.
"""

import re
import unicodedata
from collections.abc import Callable

from policycore.errors import Refusal
from policycore.language.quoting import quote, quote_name
from policycore.metastore.privileges import KINDS
from policycore.unknowns import known_pieces, split_dots

METASTORE = "METASTORE"
EVERYONE = "account users"
RECIPIENT = "RECIPIENT "  # starts the name of each
DROPPED = "DROPPED TABLE "  # starts the name of a table that UNDROP can bring back
LEGACY_CATALOG = "hive_metastore"
BUILT_IN_CATALOGS = (LEGACY_CATALOG, "samples", "system")
LINEAGE_TABLES = frozenset(("system.access.table_lineage", "system.access.column_lineage"))
WORKSPACE_GROUPS = ("users", "admins")

_INFORMATION = ".information_schema."
_BARE = ("CATALOG", "SCHEMA", "TABLE")  # the namespaces with no prefix, by depth
_DEPTHS = {"top": 1, "catalog": 1, "schema": 2, "leaf": 3}
_PART = re.compile(r"[^.\s/\x00-\x1f\x7f\ud800-\udfff]{1,255}")
_LABEL = re.compile(r"(?=\S)[^\x00-\x1f\x7f\ud800-\udfff]{1,512}(?<=\S)")
_PLACEHOLDER = re.compile(r"<[^<>]+>")
_APPLICATION_ID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SQL_KINDS = {"METRIC VIEW": "VIEW", "STREAMING TABLE": "TABLE", "FOREIGN TABLE": "TABLE"}
_SQL_KINDS |= {"MODEL": "FUNCTION", "DROPPED TABLE": "TABLE"}


def default_kind(written: str) -> str:
    """The kind that a keyword stands for when nothing more is known."""
    return {"": "TABLE", "CREDENTIAL": "STORAGE CREDENTIAL"}.get(written, written)


def written_kind(kind: str) -> str:
    """What SQL calls a stored kind."""
    return KINDS[kind].written if kind in KINDS else kind


def grant_keyword(kind: str) -> str:
    """What GRANT calls a kind, after ON."""
    return _SQL_KINDS.get(written := written_kind(kind), written)


def depth(kind: str) -> int:
    return 0 if kind == METASTORE else _DEPTHS[KINDS[kind].level]


def identify(
    kind: str, parts: tuple[str, ...], catalog: str | None = None, schema: str | None = None
) -> str:
    """The stored name of a securable. `catalog` and `schema` complete a short one."""
    wanted, namespace = depth(kind), KINDS[kind].namespace
    if kind == "GOVERNED TAG" and parts:
        return f"{kind} {label('.'.join(parts), 'tag')}"
    if len(parts) != wanted and len(parts) != depth(KINDS[kind].in_schema):
        parts = _completed(kind, parts, wanted, catalog, schema)
    for part in parts:
        if not _PART.fullmatch(part) or "<" in part:
            _check_part(part)
    name = ".".join(parts).lower()
    return name if namespace in _BARE else f"{namespace} {name}".rstrip()


def _completed(
    kind: str, parts: tuple[str, ...], wanted: int, catalog: str | None, schema: str | None
) -> tuple[str, ...]:
    noun, written = kind.lower(), ".".join(parts)
    if len(parts) > wanted:
        raise Refusal(f"{written} has too many parts for the name of a {noun}", kind="syntax")
    if not parts and kind not in ("CATALOG", "SCHEMA"):
        raise Refusal(f"the {noun}'s name is missing", kind="syntax")
    defaults = (catalog, schema or "default")[: wanted - len(parts)]
    if catalog is None:
        advice = "Write the full name, put USE CATALOG before it, or give a default with --catalog."
        raise Refusal(f"no catalog is in use for the {noun} {written}".rstrip(), advice)
    return (*filter(None, defaults), *parts)


def _check_part(part: str) -> None:
    label(part, "object")
    if not _PART.fullmatch("x".join(known_pieces(part))):
        advice = "Each part has up to 255 characters, with no period, space or slash."
        raise Refusal(f"`{part[:80]}` cannot be part of an object's name", advice)


def label(name: str, noun: str) -> str:
    """The name of a principal, workspace or tag, checked."""
    if not _LABEL.fullmatch(name):
        advice = "It has up to 512 characters, no control character, and no blank at either end."
        raise Refusal(f"`{name[:80]}` is not a valid {noun} name", advice)
    if "<" in name and _PLACEHOLDER.search("x".join(known_pieces(name))):
        advice = "Fill it in, or write a variable: ${name}."
        raise Refusal(f"`{name}` looks like a placeholder, not a name", advice)
    return name


def guess_principal(name: str) -> tuple[str, str]:
    """The kind that a name looks like, and its stored form. Only a group keeps its case."""
    if "@" in name:
        return "USER", name.lower()
    if _APPLICATION_ID.fullmatch(name):
        return "SERVICE PRINCIPAL", name.lower()
    return "PRINCIPAL", name


def tombstone(sort: str, name: str) -> str:
    """The name under which `dropped` remembers a securable, principal or workspace."""
    return name if sort == "securable" else f"{sort.upper()} {name}"


def split(securable: str) -> tuple[str, str]:
    """The namespace and the plain name."""
    if securable.startswith("GOVERNED TAG "):
        return "GOVERNED TAG", securable.removeprefix("GOVERNED TAG ")
    if securable == METASTORE:
        return METASTORE, ""
    namespace, _, name = securable.rpartition(" ")
    return namespace or _BARE[min(len(split_dots(name)) - 1, 2)], name


def plain(securable: str) -> str:
    return split(securable)[1] or METASTORE


def parent_of(securable: str) -> str | None:
    namespace, name = split(securable)
    return ".".join(split_dots(name)[:-1]) or None if namespace != "GOVERNED TAG" else None


def with_containers(securable: str) -> list[str]:
    """The securable, and then any schema and catalog in which it lies."""
    container = parent_of(securable)
    return [securable, *(with_containers(container) if container else ())]


def in_catalog(securable: str, catalog: str) -> bool:
    """Whether it is the catalog or lies in it. A location or share of that name does not."""
    if catalog not in securable:  # most do not, and this is asked of every GRANT
        return False
    return securable == catalog or split_dots(parent_of(securable) or "")[0] == catalog


def describes(table: str) -> str:
    """The catalog of a view of `information_schema`, and "" for anything else."""
    if _INFORMATION not in table or " " in table:
        return ""
    catalog, schema, *_ = split_dots(table)
    return catalog if schema == "information_schema" and catalog != LEGACY_CATALOG else ""


def system_view_rows(
    table: str | None, _catalog: str | None, _schema: str | None
) -> tuple[tuple[str, str, str], ...]:
    if table in LINEAGE_TABLES:
        return ((table, "system", "access"),)
    if table is None or _INFORMATION not in table:  # this is asked of every denied SELECT
        return ()
    return ((table, catalog, "information_schema"),) if (catalog := describes(table)) else ()


def stored_kind(kind: str, securable: str) -> str:
    """The kind to store. It differs in `hive_metastore`, and for a connection in a schema."""
    if KINDS[kind].in_schema != kind and parent_of(securable):
        kind = KINDS[kind].in_schema
    if not in_catalog(securable, LEGACY_CATALOG) or "legacy" in KINDS[kind].classes:
        return kind
    if f"LEGACY {kind}" not in KINDS:
        raise Refusal(f"{LEGACY_CATALOG} cannot hold a {kind.lower()}")
    return f"LEGACY {kind}"


def describe(securable: str, kind: str | None) -> str:
    """For a sentence: `view prod.sales.eu`."""
    namespace, name = split(securable)
    noun = written_kind(kind or namespace).lower()
    return f"{noun} {name}" if name else "the metastore"


def as_sql(securable: str, kind: str | None) -> str:
    """As it stands after ON in a GRANT: ``TABLE prod.`front-desk`.tickets``."""
    namespace, name = split(securable)
    quoted = quote(name) if namespace == "GOVERNED TAG" else quote_name(name)
    return f"{grant_keyword(kind or namespace)} {quoted}" if name else METASTORE


def refuse_twin(name: str, is_known: Callable[[str], object], described: str) -> None:
    """Unicode can write an accent in two ways, so two names can look the same and differ as text.

    A restriction on one of the two would leave the other alone.
    """
    if name.isascii():
        return
    for twin in (unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)):
        if twin != name and is_known(twin):
            message = f"{described} is written in two Unicode forms (NFC and NFD), which look alike"
            advice = f"Here it is {name!a}, and earlier {twin!a}. Write both as Databricks has it."
            raise Refusal(message, advice)
