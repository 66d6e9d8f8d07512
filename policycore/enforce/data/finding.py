"""Tells which file or folder is a table's, and that it holds no other table's data."""

from collections.abc import Iterable
from pathlib import Path

from policycore.enforce.data.folders import Folders, local_path, real, tables_named_by
from policycore.engine.engine import Engine
from policycore.errors import RequestError
from policycore.metastore import names
from policycore.unknowns import split_dots


class NoData(RequestError):
    """No file or folder is the table's."""


class Finder:
    def __init__(self, engine: Engine, folders: Folders) -> None:
        self._engine, self._folders = engine, folders
        self._at: dict[Path, list[str]] = {}
        with engine.estate() as estate:
            self._locations = {
                table: path
                for table in estate.facts.located_securables()
                if names.plain(table) == table
                and (path := local_path(estate.facts.location(table) or ""))
            }
        for table, path in self._locations.items():
            self._at.setdefault(real(path), []).append(table)

    def find(self, table: str) -> Path:
        if path := self._by_location(table):
            self.refuse_others(table, [path])
            return path
        parts = split_dots(table)
        found = self._folders.named(".".join(parts))
        if len(found) > 1:
            listed = " and ".join(map(str, found))
            raise RequestError(f"the data of {table} must be in one place, and is in {listed}")
        if found:
            _refuse(table, found[0], self._at.get(real(found[0]), []))
            return found[0]
        advice = (
            f"Put it in a folder given with -f or --data, as {table}.csv or {'/'.join(parts)}.csv,"
            " or as Parquet, JSON or a folder of that name."
        )
        if path := self._locations.get(table):
            fault = "does not exist" if self._folders.holds(path) else "is outside those folders"
            advice += f" Its LOCATION, {path}, {fault}."
        self._folders.forget()  # in the shell, the user may put it there and try again
        raise NoData(f"there is no data for {table}. {advice}")

    def refuse_others(self, table: str, paths: Iterable[Path]) -> None:
        for path in paths:
            _refuse(table, path, [*self._at.get(real(path), ()), *self._named_for(path)])

    def _by_location(self, table: str) -> Path | None:
        path = self._locations.get(table)
        return path if path and self._folders.holds(path) and path.exists() else None

    def _named_for(self, path: Path) -> list[str]:
        named = [*tables_named_by(path), *tables_named_by(real(path))]
        with self._engine.estate() as estate:
            return [each for each in named if estate.kind_of(each) and not self._by_location(each)]


def _refuse(table: str, path: Path, owners: list[str]) -> None:
    """Rows that are read as this table's would escape the other's grants, filter and masks."""
    if other := next((each for each in owners if each != table), None):
        raise RequestError(f"{path} is the data of {other}, and cannot be part of {table}")
