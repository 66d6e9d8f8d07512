"""Completes keywords, and the names that the session's principal may see."""

import re
from collections.abc import Iterator
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from policycore.cli.sql.sql_session import SqlSession
from policycore.decision import requests, show
from policycore.decision.reader import EstateReader
from policycore.errors import PolicyError, Refusal
from policycore.language.quoting import quote, split_name
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.rewriting.namespaces import DEFAULT_SCHEMA

_KEYWORDS = """
    ALL AND AS ASC BETWEEN BY CASE CAST CATALOG CATALOGS COLUMNS CROSS DESC DESCRIBE DISTINCT ELSE
    END EXCEPT EXISTS EXTENDED FALSE FROM FULL FUNCTIONS GRANTS GROUP HAVING IN INNER INTERSECT
    INTERVAL IS JOIN LATERAL LEFT LIKE LIMIT MEASURE NOT NULL OFFSET ON OR ORDER OVER PARTITION
    PIVOT QUALIFY RIGHT SCHEMA SCHEMAS SELECT SHOW TABLE TABLES THEN TRUE UNION UNPIVOT USE USING
    VALUES VIEWS VOLUMES WHEN WHERE WITH
""".split()  # noqa: SIM905
_PART = r"(?:\w+|`(?:[^`]|``)+`)"
_NAME = re.compile(rf"{_PART}(?:\.{_PART})*")
_BEING_TYPED = re.compile(rf"(?<![\w`])((?:{_PART}\.)*)(`[^`]*|\w*)\Z")
_BEFORE_A_NAME = re.compile(r"(?i)\b(FROM|JOIN)\s+\w*\Z")
_LONGEST_NAME = 1000  # characters before the cursor that are looked at
_KINDS = ("CATALOG", "SCHEMA", "TABLE")


class NameCompleter(Completer):
    def __init__(self, session: SqlSession, commands: list[str]) -> None:
        self._session, self._commands = session, commands

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor
        if before.startswith("\\"):
            yield from (Completion(e, -len(before)) for e in self._commands if e.startswith(before))
            return
        if not (typed := _BEING_TYPED.search(before[-_LONGEST_NAME:])):
            return
        above, start = _parts(typed[1].removesuffix(".")), typed[2].lstrip("`").lower()
        with self._session.engine.estate() as estate:
            found = _VisibleNames(self._session, estate).names(above, document.text)
        for name in dict.fromkeys(found):
            if name.lower().startswith(start) and name.isprintable():
                yield Completion(quote(name), -len(typed[2]))
        is_name = above or _BEFORE_A_NAME.search(typed.string)
        for word in _KEYWORDS if start and not is_name else ():
            if word.lower().startswith(start):
                yield Completion(word.lower() if typed[2].islower() else word, -len(typed[2]))


class _VisibleNames:
    """The rules decide what is listed, as they do for SHOW."""

    def __init__(self, session: SqlSession, estate: Estate) -> None:
        self._session, self._estate = session, estate
        groups = session.context["groups"]
        self._asker = requests.resolve_principal(estate, session.principal, groups)
        self._workspace = session.context["workspace"] or ""
        catalog, schema = session.namespace
        self._here = (catalog, schema or DEFAULT_SCHEMA) if catalog else ()

    def names(self, above: tuple[str, ...], statement: str) -> list[str]:
        """Those that may follow the parts, whether these are a full name or a short one."""
        scopes = [self._here[:depth] for depth in range(len(self._here) + 1)]
        found = [name for scope in scopes for name in self._inside((*scope, *above))]
        if not above or (len(above) == 1 and not found):  # the one part may be an alias
            for written in dict.fromkeys(_NAME.findall(statement)):
                table = (*self._here[: 3 - len(parts := _parts(written))], *parts)
                found += self._inside(table) if len(table) == 3 else []
        return found

    def _inside(self, parts: tuple[str, ...]) -> list[str]:
        estate, asker, workspace = self._estate, self._asker, self._workspace
        if not parts:
            return show.children(estate, None, asker, workspace)
        try:
            securable = names.identify(_KINDS[len(parts) - 1], parts)
        except (Refusal, IndexError):
            return []
        if len(parts) < 3:
            return show.children(estate, securable, asker, workspace)
        if not show.may_describe(estate, securable, asker, workspace):
            return []
        reader = EstateReader(estate, asker, workspace)
        columns = reader.columns(securable)
        if not columns and reader.is_stored(securable):
            with suppress(PolicyError):  # running the statement will say what is wrong
                return [each.name for each in self._session.columns_of(securable) or ()]
        return [each.name for each in columns or ()]


def _parts(written: str) -> tuple[str, ...]:
    return tuple(split_name(written.lower()) or ()) if written else ()
