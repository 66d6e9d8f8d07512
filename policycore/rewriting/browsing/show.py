"""SHOW, with Databricks' columns. decision/show.py asks the rules who sees which row."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator

from policycore.decision import show
from policycore.decision.reader import EstateReader
from policycore.language.kinds import KINDS
from policycore.metastore import names
from policycore.rewriting import system_tables
from policycore.rewriting.browsing import columns
from policycore.rewriting.browsing.command import BrowsingCommand, Rows
from policycore.rewriting.browsing.words import Words
from policycore.rewriting.results import QueryRefused
from policycore.rewriting.system_tables import Visible
from policycore.sql import builtins
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited
from policycore.unknowns import split_dots

_ALLOWED = (
    "only CATALOGS, SCHEMAS, TABLES, VIEWS, COLUMNS, VOLUMES, FUNCTIONS, EXTERNAL LOCATIONS,"
    " GRANTS, GROUPS and CURRENT SCHEMA may follow SHOW"
)
_BUILT_IN = sorted({*builtins.ALLOWED, *builtins.ANSWERED, *builtins.SYNONYMS})
_LONGEST_PATTERN = 1000

_SIMPLE_PATTERN = re.compile(r"(\[\^?[\w-]+\]|[^\[\]\\^$+?(){}])*")


def read(words: Words) -> BrowsingCommand:
    """What follows SHOW."""
    if (subject := words.take(*_SUBJECTS)) is None:
        raise UnreadableBody(_ALLOWED)
    return _SUBJECTS[subject](words)


def _listing(
    words: Words,
    namespace: str,
    headings: str,
    row: Callable[[list[str], str], tuple[object, ...] | None],
    built_in: Iterable[str] = (),
) -> BrowsingCommand:
    """[FROM container] [[LIKE] pattern]. `row` is given the parts of each name, and its kind."""
    container = None
    if outer := {2: "CATALOG", 3: "SCHEMA"}.get(names.depth(namespace)):
        container = words.securable(outer, words.name() if words.take("FROM", "IN") else ())
    matches = _pattern(words)

    def rows(visible: Visible, _reader: EstateReader) -> Rows:
        named = ((split_dots(name), kind) for name, kind in _inside(visible, container, namespace))
        yield from ((name,) for name in built_in if matches(name))
        yield from filter(None, (row(parts, kind) for parts, kind in named if matches(parts[-1])))

    return BrowsingCommand("DESCRIBE", container or names.METASTORE, headings, rows)


def _pattern(words: Words) -> Callable[[str], object]:
    """[[LIKE] pattern]"""
    is_promised, pattern = words.take("LIKE"), words.string()
    if is_promised and pattern is None:
        raise UnreadableBody("LIKE takes a pattern in quotes")
    return _matcher("*" if pattern is None else pattern)


def _inside(visible: Visible, container: str | None, namespace: str) -> Iterator[tuple[str, str]]:
    """The full name and the kind of each thing that the asker sees there."""
    if namespace == "TABLE" and names.describes(f"{container}.tables"):
        yield from ((f"{container}.{name}", "VIEW") for name in sorted(system_tables.VIEWS))
        return
    estate, asker = visible.estate, visible.asker
    for each in show.described(estate, container, namespace, asker.principal, asker.workspace):
        yield names.plain(each), names.written_kind(estate.kind_of(each))


def _catalogs(words: Words) -> BrowsingCommand:
    return _listing(words, "CATALOG", "catalog", lambda name, _: (name[0],))


def _schemas(words: Words) -> BrowsingCommand:
    return _listing(words, "SCHEMA", "databaseName", lambda name, _: (name[1],))


def _tables(words: Words) -> BrowsingCommand:
    headings = " ".join(show.TableRow._fields)
    return _listing(words, "TABLE", headings, lambda name, _: show.TableRow(name[1], name[2]))


def _views(words: Words) -> BrowsingCommand:
    def row(name: list[str], kind: str) -> tuple[object, ...] | None:
        flags = False, kind == "MATERIALIZED VIEW", kind == "METRIC VIEW"
        return (*name[1:], *flags) if kind.endswith("VIEW") else None

    return _listing(words, "TABLE", "namespace viewName isTemporary isMaterialized isMetric", row)


def _volumes(words: Words) -> BrowsingCommand:
    return _listing(words, "VOLUME", "database volume_name", lambda name, _: (name[1], name[2]))


def _functions(words: Words, built_in: Iterable[str] = _BUILT_IN) -> BrowsingCommand:
    def row(name: list[str], kind: str) -> tuple[object, ...] | None:
        return (".".join(name),) if kind == "FUNCTION" else None

    return _listing(words, "FUNCTION", "function", row, built_in)


def _system_functions(words: Words) -> BrowsingCommand:
    found = [(name,) for name in filter(_pattern(words), _BUILT_IN)]
    return BrowsingCommand("DESCRIBE", names.METASTORE, "function", lambda *_: found)


def _groups(words: Words) -> BrowsingCommand:
    """[WITH {USER | GROUP} name] [[LIKE] pattern]"""
    member = words.principal() if words.take("WITH USER", "WITH GROUP") else None
    matches = _pattern(words)

    def rows(visible: Visible, _reader: EstateReader) -> Rows:
        estate, (asker, _, _, workspace, _) = visible.estate, visible.asker
        seen = estate.evaluator.answers("sees_group", asker, None, workspace)
        if not seen:
            raise QueryRefused("SHOW GROUPS is for admins of the account or of the workspace.")
        listed = sorted(filter(matches, seen))
        if member is None:
            return [(group, None) for group in listed]
        if not estate.kind_of_principal(member):
            raise QueryRefused(f"There is no principal {cited(member)}.")
        above = set(estate.evaluator.answers("acts_as", member, None)) - {member}
        direct = {names.EVERYONE, *estate.facts.groups_of(member)}
        return [(group, group in direct) for group in listed if group in above]

    return BrowsingCommand("DESCRIBE", names.METASTORE, "name directGroup", rows)


def _locations(_words: Words) -> BrowsingCommand:
    def rows(visible: Visible, _reader: EstateReader) -> Rows:
        listed = system_tables.VIEWS["external_locations"].rows(visible)
        return ((each["external_location_name"], each["url"], each["comment"]) for each in listed)

    return BrowsingCommand("DESCRIBE", names.METASTORE, "name url comment", rows)


def _columns(words: Words) -> BrowsingCommand:
    """{FROM | IN} table [{FROM | IN} schema]"""
    if not words.take("FROM", "IN"):
        raise UnreadableBody("SHOW COLUMNS takes IN and a table")
    parts = words.name()
    if words.take("FROM", "IN"):
        schema = words.name()
        is_repeated = parts[:-1][-len(schema) :] == schema
        parts = parts if is_repeated else (*schema, *parts)
    table = words.securable("TABLE", parts)

    def rows(visible: Visible, reader: EstateReader) -> Rows:
        return ((column.name,) for column in columns.required(visible.estate, reader, table))

    return BrowsingCommand("DESCRIBE", table, "col_name", rows)


def _grants(words: Words) -> BrowsingCommand:
    """[principal] ON [kind] name"""
    grantee = None if words.take("ON") else ".".join(words.name())
    if grantee is not None and not words.take("ON"):
        raise UnreadableBody("write SHOW GRANTS [principal] ON kind name")
    if words.take("METASTORE"):
        securable = names.METASTORE
    else:
        written = words.take_before_name(*sorted(KINDS, key=len, reverse=True))
        kind = names.default_kind(KINDS[written] if written else "")
        securable = words.securable(kind, words.name())

    def rows(visible: Visible, _reader: EstateReader) -> Rows:
        asker = visible.asker
        found = show.grants_on(visible.estate, securable, asker.principal, asker.workspace)
        return (row for row in found if grantee in (None, row.principal.lower()))

    return BrowsingCommand("DESCRIBE", securable, " ".join(show.GrantRow._fields), rows)


def _current_schema(words: Words) -> BrowsingCommand:
    return BrowsingCommand(
        "DESCRIBE", names.METASTORE, "catalog namespace", lambda *_: [words.namespace]
    )


_SUBJECTS: dict[str, Callable[[Words], BrowsingCommand]] = {
    "CATALOGS": _catalogs,
    **dict.fromkeys(("SCHEMAS", "DATABASES", "NAMESPACES"), _schemas),
    "TABLES": _tables,
    "VIEWS": _views,
    "COLUMNS": _columns,
    "VOLUMES": _volumes,
    **dict.fromkeys(("FUNCTIONS", "ALL FUNCTIONS"), _functions),
    "USER FUNCTIONS": lambda words: _functions(words, built_in=()),
    "SYSTEM FUNCTIONS": _system_functions,
    "GROUPS": _groups,
    "EXTERNAL LOCATIONS": _locations,
    **dict.fromkeys(("GRANTS", "GRANT"), _grants),
    **dict.fromkeys(("CURRENT SCHEMA", "CURRENT DATABASE", "CURRENT NAMESPACE"), _current_schema),
}


def _matcher(pattern: str) -> Callable[[str], object]:
    """Tells whether a whole name fits the pattern of a LIKE, in any letter case.

    Databricks reads it as a regular expression, with `*` for any text. Only the part that is
    matched in linear time is taken, since the pattern is the asker's.
    """
    if len(pattern) > _LONGEST_PATTERN:
        raise UnreadableBody(f"a pattern may have {_LONGEST_PATTERN:,} characters")
    if not _SIMPLE_PATTERN.fullmatch(pattern):
        raise UnreadableBody(f"a pattern may use *, |, . and [a-z], and {cited(pattern)} has more")
    wildcards = pattern.strip().replace(".", "?").replace("[^", "[!").split("|")
    return re.compile("|".join(map(fnmatch.translate, wildcards)), re.IGNORECASE).match
