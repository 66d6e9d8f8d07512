"""Applies files in order, each by the reader of its format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.parser import Item
from policycore.language.statements import EndOfFile
from policycore.sources import disk, files, formats
from policycore.sources.formats import Format, SourceFile
from policycore.sources.reading import Project, Reading
from policycore.sources.rivals import Rivals

NO_SOURCE = "this folder holds no source"

# In a folder these are prose or an earlier copy, whatever SQL they quote.
_NEVER_SOURCES = (".md", ".rst", ".html", ".log", ".bak", ".backup", ".orig", "~")
# These may well be an export or notebooks, and there is no telling.
_OPAQUE = (".xlsx", ".xls", ".ods", ".parquet", ".dbc", ".txt")
_LARGEST_OF_OTHER_SUFFIX = 64 << 20  # bytes; a larger file of another suffix is data


def read_files(
    reading: Reading, paths: list[Path], folder: Path | None, line_counts: dict[str, int]
) -> Iterator[Item]:
    """The files of a folder, or one that was named outright. Fills in `line_counts`."""
    seen: set[str] = set()
    parts: list[tuple[Format, SourceFile]] = []
    is_empty = True
    excluded = dict.fromkeys(filter(reading.exclusions.covers, paths if folder else ()))
    yield from (_passed_over(path, "it is excluded") for path in excluded)
    paths = [path for path in paths if path not in excluded]
    projects: dict[Path, list[Project]] = {}
    for project in formats.find_projects(reading, paths):
        projects.setdefault(project.anchor, []).append(project)
        reading.claimed.update(project.files)
    rivals = Rivals()
    ahead = sum(bool(p.format) for each in projects.values() for p in each)  # projects yet to read
    is_alone = ahead == 1  # such a project has no rival, unless a file comes before it
    for path in paths:
        for project in projects.get(path, ()):
            is_empty &= not project.format
            seen.add(project.format)
            reading.formats[project.format].append(str(path))
            yield from reading.flush()
            items = _read_project(project)
            label = reading.label(path.parent, project.variant)
            yield from items if is_alone else rivals.apart(label, items)
            ahead -= bool(project.format)
        if path in projects:
            continue
        if folder and (
            (real := disk.resolved(path)) in reading.claimed or real in reading.scripts.already_run
        ):
            continue
        try:
            source = open_source(path, folder is not None)
            if source:
                source.is_worth_reading = reading.scripts.is_worth_reading
            format_ = formats.identify(source) if source else None
        except Refusal as refusal:
            is_empty = False
            yield refusal.at(Origin(str(path)))
            continue
        if source is None:
            reading.completeness.note_unread(path)
        if source is None and path.suffix.lower() in _OPAQUE:
            message = "passed over unread: if it holds governance, save it as UTF-8 CSV or source"
            yield Notice(Origin(str(path)), message)
        elif source is None or format_ is None:
            if source:
                reading.completeness.note_passed_over(path, source.text, source.is_json)
            yield _passed_over(path)
        elif format_.part_of:
            parts.append((format_, source))
        else:
            is_empty = False
            seen.add(format_.name)
            reading.formats[format_.name].append(source.file)
            line_counts[source.file] = source.text.count("\n") + 1
            said = _read(reading, format_, source)
            is_alone &= not ahead
            yield from rivals.beside(said) if ahead else said
    yield from reading.flush()
    for format_, source in parts:
        if format_.part_of in seen:
            yield _passed_over(source.path, "it is read through another file")
        else:
            yield from _read(reading, format_, source)
    was_run = any(disk.resolved(path) in reading.scripts.already_run for path in paths)
    if folder and is_empty and not (parts or was_run):
        yield Problem(Origin(str(folder)), "refused", NO_SOURCE)


def _read_project(project: Project) -> Iterator[Item]:
    try:
        yield from project.read()
    except Refusal as refusal:
        yield refusal.at(Origin(str(project.anchor)))
    yield EndOfFile()


def _read(reading: Reading, format_: Format, source: SourceFile) -> Iterable[Item]:
    if format_.is_ordered:
        yield from reading.flush()
    try:
        yield from format_.read(reading, source) or ()
    except Refusal as refusal:
        yield refusal.at(Origin(source.file))
    yield EndOfFile()


def open_source(path: Path, in_folder: bool) -> SourceFile | None:
    is_expected = path.suffix.lower() in formats.SUFFIXES
    if in_folder and (
        files.is_test_file(path)
        or files.is_python_test(path)
        or path.name.lower().endswith(_NEVER_SOURCES)
        or not (is_expected or _may_be_text(path))
    ):
        return None
    if in_folder and disk.kind_of(path) in ("folder", "other"):  # reading it could wait for ever
        raise Refusal("this is a pipe or a device, which is read only if it is named itself")
    try:
        return SourceFile(path, files.read_text(path), in_folder)
    except Refusal as refusal:
        if is_expected or refusal.kind != "syntax":
            raise
    if in_folder:  # it is not text
        return None
    if "plan" in path.name.lower():
        raise Refusal(
            "this is not text, and may be Terraform's own form of a plan",
            formats.PLAN_ADVICE,
            "unsupported",
        )
    known = formats.unknown_format()
    raise Refusal("this file is not text, and so in no known format", known.advice, known.kind)


def _may_be_text(path: Path) -> bool:
    """A file that we cannot look at is tried, so that it is reported."""
    kind = disk.kind_of(path)
    return kind == "unknown" or (kind == "file" and disk.size_of(path) <= _LARGEST_OF_OTHER_SUFFIX)


def _passed_over(path: Path, why: str = "it holds no governance") -> Notice:
    is_test = files.is_test_file(path) or files.is_python_test(path)
    return Notice(Origin(str(path)), f"passed over: {'it is a test' if is_test else why}", True)
