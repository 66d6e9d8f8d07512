"""The folders that may be read, and where in them a table's data lies."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from policycore.enforce.data.model import Part
from policycore.errors import RequestError
from policycore.sources.disk import is_for_tools

DELTA_LOG = "_delta_log"
FORMATS = {".csv": "CSV", ".tsv": "CSV", ".parquet": "Parquet", ".parq": "Parquet"}
FORMATS |= dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON")
PACKINGS = (".gz", ".bz2", ".xz", ".zst", ".zip")

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Folders:
    """A name is sought in each group of folders in turn, until one has it."""

    def __init__(self, *groups: Sequence[Path]) -> None:
        self._groups = [[real(each) for each in group if each.is_dir()] for group in groups]
        self.roots = [root for group in self._groups for root in group]

    def holds(self, path: Path) -> bool:
        return any(map(real(path).is_relative_to, self.roots))

    def confined(self, path: Path) -> Path:
        """The resolved path, if it lies within the folders. Call it before opening any file."""
        if not self.holds(path):
            raise RequestError(f"{path} leads outside the folders given with -f or --data")
        if not (path.is_file() or path.is_dir()):  # reading a pipe could wait for ever
            raise RequestError(f"{path} is missing, or is not an ordinary file")
        return real(path)

    def named(self, table: str) -> list[Path]:
        """The files and folders that bear a table's name, each once however it is linked to."""
        for index in self._indexes:
            if found := {real(path): path for path in index.get(table, ()) if _has_data(path)}:
                paths = found.values()
                return sorted(each for each in paths if each.parent not in paths)
        return []

    def forget(self) -> None:
        """The next search looks at the folders anew."""
        self.__dict__.pop("_indexes", None)

    def parts(self, data: Path) -> list[Part]:
        """The file itself, or those in the folder and in its `column=value` folders."""
        parts = list(self._parts(data, {})) if data.is_dir() else [Part(data, {})]
        for part in parts:
            self.confined(part.path)
            if list(part.partition) != list(parts[0].partition):
                raise RequestError(f"{parts[0].path} and {part.path} are not partitioned alike")
        return parts

    def _parts(self, folder: Path, partition: dict[str, str | None]) -> Iterator[Part]:
        if (folder / DELTA_LOG).exists():
            raise RequestError(f"{folder} is a Delta table, inside another table's folder")
        if (folder / "_spark_metadata").exists():
            raise RequestError(f"{folder} is a stream's output, whose _spark_metadata is not read")
        for path in sorted(filter(_is_data, self.confined(folder).iterdir())):
            path = folder / path.name
            column, equals, value = map(unquote, path.name.partition("="))
            if not path.is_dir():
                yield Part(path, partition)
            elif equals and column and column.lower() not in map(str.lower, partition):
                given = None if value in (_NULL_PARTITION, "") else value
                yield from self._parts(path, partition | {column: given})
            else:
                raise RequestError(
                    f"{path} is in a table's folder, and is not a partition such as year=2026"
                )

    @cached_property
    def _indexes(self) -> list[dict[str, list[Path]]]:
        indexes: list[dict[str, list[Path]]] = []
        for group in self._groups:
            indexes.append({})
            for path in (path for root in group for path in _entries(root)):
                for table in tables_named_by(path):
                    indexes[-1].setdefault(table, []).append(path)
        return indexes


def real(path: Path) -> Path:
    """With links and `..` resolved. `Path.resolve` would raise at a loop of links."""
    return Path(os.path.realpath(path))


def local_path(location: str) -> Path | None:
    """The path in a LOCATION as the estate spells it, unless that is in the cloud."""
    if location.startswith("file://"):
        path = location.removeprefix("file://").removeprefix("localhost/")
        return Path(path if Path(path).is_absolute() else f"/{path}")  # C:/data is so already
    return Path(location) if location.startswith("/") else None


def tables_named_by(path: Path) -> list[str]:
    """The tables that a path would be named for, as `c.s.t.csv` or as `c/s/t.csv`."""
    stem, _, _ = split_name(path)
    stems = dict.fromkeys([stem, stem.removesuffix(".delta")])
    if path.is_dir():  # a table may be called `json`
        stems[path.name.lower()] = None
    elif stem == path.name.lower():
        return []
    above = "".join(f"{each}." for each in path.parts[-3:-1]).lower()
    return [each if "." in each else above + each for each in stems]


def split_name(path: Path) -> tuple[str, str, str]:
    """The stem in lower case, the format that the suffix names, and the suffix of compression."""
    name = Path(path.name.lower())
    packing = name.suffix if name.suffix in PACKINGS else ""
    name = Path(name.stem) if packing else name
    if name.suffix not in FORMATS:
        return path.name.lower(), "", ""
    stem = Path(name.stem)
    if name.suffix == ".parquet" and stem.suffix in (".snappy", ".zstd", ".gz"):
        stem = Path(stem.stem)
    return str(stem), FORMATS[name.suffix], packing


def format_of(parts: Iterable[Part]) -> str:
    """The one format that all the files have."""
    examples = {_format(part.path): part.path for part in parts}
    if "" in examples:
        raise RequestError(f"{examples['']} is not named as data: {', '.join(FORMATS)}")
    if len(examples) > 1:
        listed = " and ".join(map(str, examples.values()))
        raise RequestError(f"a table's files must have one format, unlike {listed}")
    return next(iter(examples))


def _format(path: Path) -> str:
    if named := split_name(path)[1]:
        return named
    with path.open("rb") as file:  # Hive and Trino give their files no suffix
        return "Parquet" if file.read(4) == b"PAR1" else ""


def _is_data(path: Path) -> bool:
    """Spark passes over the same: markers, checksums and its work in progress."""
    is_marker = path.name.startswith("_") and "=" not in path.name
    return not (is_marker or path.name.startswith(".") or path.suffix == ".crc")


def _has_data(path: Path) -> bool:
    """Whether a path may hold rows. A folder `c/s/t` may hold only the table's SQL."""
    return not path.is_dir() or any(
        each in (DELTA_LOG, "_SUCCESS")
        or "=" in each
        or "." not in each
        or split_name(Path(each))[1]
        for each in os.listdir(path)
    )


def _entries(root: Path) -> Iterator[Path]:
    """Each path that could be named for a table. Delta tables and partitions are not entered."""
    yield root
    for parent, folders, files in os.walk(root):
        if DELTA_LOG in folders:
            folders.clear()
            continue
        folders[:] = [each for each in folders if "=" not in each and not is_for_tools(each)]
        yield from (Path(parent, each) for each in (*folders, *files))
