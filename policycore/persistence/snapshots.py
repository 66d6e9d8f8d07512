"""An estate as bytes, and back. docs/production.md describes the format."""

import hashlib
import io
import os
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from operator import attrgetter, itemgetter
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, get_args

import orjson

from policycore import limits
from policycore.datalog.collector import collector_paused
from policycore.datalog.store import Store
from policycore.errors import LoadError, Notice, Origin, Problem, ProblemKind, Refusal
from policycore.metastore.estate import Estate
from policycore.metastore.model import program
from policycore.metastore.session import Settings
from policycore.persistence import schema
from policycore.persistence.detection import MAGIC
from policycore.persistence.errors import StorageError, Unreadable
from policycore.sources import disk

_HEADER_BYTES = 4096
_new_origin = partial(tuple.__new__, Origin)  # Origin._make, without a Python call for each


def write(content: bytes, path: str | PathLike[str]) -> None:
    try:
        if len(content) > limits.FILE_BYTES:
            raise OSError(f"a file may hold {limits.FILE_BYTES >> 20:,} MB")
        _replace_file(Path(path), content)
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror or error}") from error


def read(path: Path, evaluator: str) -> Estate:
    """The whole estate, or a `LoadError` that names the file."""
    try:
        return decode(disk.read_bytes(path), evaluator)
    except (Unreadable, Refusal, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        problem = Problem(Origin(str(path)), "refused", f"cannot open this snapshot: {cause}")
        raise LoadError([problem]) from None


class Pickled:
    """It goes into a pickle as a snapshot, and comes out as the estate, with its variables."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate

    def __reduce__(self) -> tuple[Any, ...]:
        estate = self._estate
        return decode, (encode(estate), estate.evaluator_name), {"settings": estate.settings}


def encode(estate: Estate) -> bytes:
    """Everything is sorted, so that the bytes do not depend on the order of any set or dict."""
    return _encoded(chain([about(estate)], _sorted_sections(estate.store)))


def encode_facts(store: Store) -> bytes:
    """The facts alone. They come back in the order in which they were added."""
    return _encoded(chain([None], _sections_as_added(store)))


def _encoded(sections: Iterable[object]) -> bytes:
    try:
        with collector_paused():
            body = b"".join(map(_line, sections))
    except orjson.JSONEncodeError as error:
        raise StorageError(f"a name or a file's path cannot be stored: {error}") from None
    digest = hashlib.sha256(body).hexdigest()
    header = {"format": "policycore-snapshot", "version": schema.VERSION}
    return _line(header | {"bytes": len(body), "sha256": digest}) + body


def _line(section: object) -> bytes:
    return orjson.dumps(section, default=list, option=orjson.OPT_APPEND_NEWLINE)


class _Numbered(NamedTuple):
    """Facts as columns of positions. A relation's last column holds those of its origins."""

    strings: list[str]
    origins: list[Origin]
    relations: dict[str, list[list[int]]]


def _numbered(store: Store) -> _Numbered:
    """Strings and origins are numbered as they are met."""
    strings: dict[str, int] = defaultdict(count().__next__)
    origins: dict[Origin, int] = defaultdict(count().__next__)
    relations = {}
    for name in sorted(store.layout):
        if facts := store.origins(name):
            cells = list(map(strings.__getitem__, chain.from_iterable(facts)))
            width = len(cells) // len(facts)
            columns = [cells[each::width] for each in range(width)]
            relations[name] = [*columns, list(map(origins.__getitem__, facts.values()))]
    places = {*map(attrgetter("file"), origins), *map(attrgetter("address"), origins)}
    return _Numbered([*strings, *sorted(places - strings.keys())], list(origins), relations)


def _sections_as_added(store: Store) -> Iterator[object]:
    yield from _sections(_numbered(store))


def _sorted_sections(store: Store) -> Iterator[object]:
    """Rows are sorted by the ranks of their strings, which compare faster than the strings do."""
    met = _numbered(store)
    (strings, string_ranks), (origins, origin_ranks) = _ranked(met.strings), _ranked(met.origins)
    relations = {}
    for name, (*values, places) in met.relations.items():
        columns = [_at(string_ranks, each) for each in values]
        order = list(range(len(places)))
        for column in reversed(columns):
            order.sort(key=column.__getitem__)
        relations[name] = [_at(each, order) for each in (*columns, _at(origin_ranks, places))]
    yield from _sections(_Numbered(strings, origins, relations))


def _ranked(values: list[Any]) -> tuple[list[Any], list[int]]:
    """The values in order, and where each has gone."""
    order = sorted(range(len(values)), key=values.__getitem__)
    return _at(values, order), sorted(range(len(order)), key=order.__getitem__)


def _at(table: Sequence[Any], numbers: list[int]) -> list[Any]:
    return [table[number] for number in numbers]


def _sections(facts: _Numbered) -> Iterator[object]:
    files, lines, columns, addresses = (
        list(map(itemgetter(field), facts.origins)) for field in range(len(Origin._fields))
    )
    of_string = dict(zip(facts.strings, count())).__getitem__
    yield facts.strings
    yield [list(map(of_string, files)), lines, columns, list(map(of_string, addresses))]
    for name, (*values, origins) in facts.relations.items():
        names = schema.columns_of(name)
        yield {"relation": name, "columns": names, "values": values, "origins": origins}


def about(estate: Estate) -> dict[str, Any]:
    """All that is kept of an estate besides its facts."""
    # Variables and the lines that problems quote are left out: either may hold a secret.
    return {
        "catalog": estate.settings.catalog,
        "schema": estate.settings.schema,
        "strict": bool(estate.settings.strict),
        "problems": [each[:4] for each in estate.problems],
        "notices": estate.notices,
        **_acceptance(estate),
    }


def _acceptance(estate: Estate) -> dict[str, object]:
    """These keys are optional, and are left out where there is nothing to say."""
    ids = [each.id for each in (*estate.problems, *estate.accepted)]
    return {"accepted": [each[:4] for each in estate.accepted], "ids": ids} if any(ids) else {}


def decode(content: bytes, evaluator: str) -> Estate:
    stated, store = _decoded(content)
    estate = Estate(store, Settings({}), evaluator)
    take_about(estate, stated)
    return estate


def decode_facts(content: bytes) -> Store:
    return _decoded(content)[1]


def _decoded(content: bytes) -> tuple[Any, Store]:
    file = io.BytesIO(content)
    _verify(file, content)
    store = Store(program())
    with schema.decoding():
        stated, strings = orjson.loads(file.readline()), orjson.loads(file.readline())
        schema.check_types(strings, str)
        origins = _origins(strings, *orjson.loads(file.readline()))
        for section in map(orjson.loads, file):
            schema.check_relation(section["relation"], section["columns"])
            columns = [_pick(strings, column) for column in section.pop("values")]
            store.fill(section["relation"], columns, _pick(origins, section.pop("origins")))
    return stated, store


def take_about(estate: Estate, stated: dict[str, Any]) -> None:
    """The reverse of `about`. If it raises, the estate is as it was."""
    with schema.decoding():
        settings = Settings({}, stated["catalog"], stated["schema"], stated["strict"] is not False)
        schema.check_types([name for name in settings[1:3] if name is not None], str)
        listed = [*stated["problems"], *stated.get("accepted", ())]
        schema.check_types(ids := stated.get("ids", [""] * len(listed)), str)
        problems = [_problem(*each)._replace(id=id_) for each, id_ in zip(listed, ids, strict=True)]
        notices = [_notice(*each) for each in stated["notices"]]
    estate.settings, count = settings, len(stated["problems"])
    estate.problems, estate.accepted, estate.notices = problems[:count], problems[count:], notices


def _verify(file: BinaryIO, content: bytes) -> None:
    """Read the header, and make sure that the rest is what was written."""
    line = file.readline(_HEADER_BYTES)
    if not MAGIC.startswith(line[: len(MAGIC)]):
        raise Unreadable("it is damaged, or is no snapshot: it does not start like one")
    if line == content and not line.endswith(b"\n"):
        raise Unreadable("it is cut short, within its first line")
    if line.endswith(b"\r\n"):
        raise Unreadable("its line endings were changed to CRLF. Copy it as a binary file.")
    with schema.decoding():
        header, body = orjson.loads(line), memoryview(content)[len(line) :]
        schema.check_version(header.get("version"))
        if len(body) < header["bytes"]:
            raise Unreadable(f"it is cut short, at {len(body):,} of {header['bytes']:,} bytes")
        if (len(body), hashlib.sha256(body).hexdigest()) != (header["bytes"], header["sha256"]):
            raise Unreadable("it is damaged: its checksum does not match")


def _pick(table: Sequence[Any], numbers: list[int]) -> list[Any]:
    if type(numbers) is not list or min(numbers, default=0) < 0:
        raise ValueError("expected a list of positions")
    return _at(table, numbers)


def _origins(strings: list[str], *fields: list[int]) -> list[Origin]:
    files, lines, columns, addresses = fields
    schema.check_types(lines, int)
    schema.check_types(columns, int)
    rows = zip(_pick(strings, files), lines, columns, _pick(strings, addresses), strict=True)
    return list(map(_new_origin, rows))


def _problem(origin: list[Any], kind: ProblemKind, message: str, advice: str) -> Problem:
    if kind not in get_args(ProblemKind):
        raise ValueError("expected the kind of a problem")
    schema.check_types([message, advice], str)
    return Problem(schema.origin_from(origin), kind, message, advice)


def _notice(origin: list[Any], message: str, verbose: bool) -> Notice:
    schema.check_types([message], str)
    return Notice(schema.origin_from(origin), message, bool(verbose))


def _replace_file(path: Path, content: bytes) -> None:
    """Whole or not at all: readers see the old file until the new one is on the disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError("it is not a regular file")
    draft = target.with_name(f".policycore-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # the new name is durable only once its folder is
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
