"""CSV and TSV, with every cell as text.

We find the header and the separator, and DuckDB reads the rest. Its own guesses would pass over
rows that do not fit them, and its errors quote rows that the asker may not see.
"""

import csv
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from duckdb import DuckDBPyConnection, InvalidInputException

from policycore import limits
from policycore.delimited import single_quoted
from policycore.enforce.data.model import FILE, ROW, STAGE, FileRows, file_list, name
from policycore.enforce.data.unpacking import plain_files
from policycore.errors import RequestError
from policycore.limits import TITLE_LINES
from policycore.sources.sheets import SEPARATORS

_SAMPLE_ROWS = 100

_Sample = list[tuple[int, list[str]]]  # the first rows, each with its line


class _Layout(NamedTuple):
    path: Path  # as the user knows it
    plain: Path
    separator: str
    header_line: int = 0
    header: Sequence[str] = ()
    escape: str = '"'

    @property
    def titles(self) -> list[str]:
        """A column without a title is named as in Spark."""
        return [cell.strip(' \t"') or f"_c{n}" for n, cell in enumerate(self.header)]

    @property
    def is_spaced(self) -> bool:
        """Whether a space follows each separator, and so is no part of a value."""
        return len(self.header) > 1 and all(cell[:1] == " " for cell in self.header[1:])

    def without_last_blanks(self) -> "_Layout":
        """Separators at the end of the header start no columns."""
        named = max(n for n, cell in enumerate(self.header, 1) if cell.strip())
        return self._replace(header=self.header[:named])


def read(
    connection: DuckDBPyConnection, paths: Sequence[Path], wanted: Collection[str], scratch: Path
) -> FileRows:
    """Reads the `wanted` columns, or all of them if none is named."""
    layouts: dict[int, _Layout] = {}
    for number, (path, plain) in enumerate(zip(paths, plain_files(paths, scratch), strict=True)):
        if layout := _layout(path, plain, wanted):
            layouts[number] = layout.without_last_blanks()
    if not wanted:  # each file must then have the columns of all the others
        titles = (title for layout in layouts.values() for title in layout.titles)
        wanted = list({title.lower(): title for title in titles}.values())
    if wide := [each for each in layouts.values() if len(each.header) > limits.DATA_COLUMNS]:
        raise RequestError(f"{wide[0].path} has over {limits.DATA_COLUMNS:,} columns")
    columns = "".join(f", {name(each)} TEXT" for each in wanted)
    positions = {number: _positions(layout, wanted) for number, layout in layouts.items()}
    connection.execute(f"CREATE OR REPLACE TABLE {STAGE} ({FILE} INT, {ROW} BIGINT{columns})")
    for number, layout in layouts.items():
        layouts[number] = _stage(connection, number, layout, positions[number], scratch)

    def place(file: int, row: int) -> str:
        line, _ = next(islice(_rows(layouts[file]), row - 1, None))
        return f"{paths[file]}:{line}"

    return FileRows(f"FROM {STAGE}", place, is_text=True)


def _layout(path: Path, plain: Path, wanted: Collection[str]) -> _Layout | None:
    """Finds the separator and the header. None for an empty file, which Spark often writes."""
    samples = {each: _sample(_Layout(path, plain, each)) for each in SEPARATORS}
    if not any(samples.values()):
        next(_records(_Layout(path, plain, ","), strict=True), None)  # raises, unless it is empty
        return None
    if not wanted:
        return _likeliest(path, plain, samples)
    candidates = [
        _Layout(path, plain, separator, line, cells)
        for separator, sample in samples.items()
        for line, cells in sample[: TITLE_LINES + 1]
    ]
    return min(candidates, key=lambda each: (len(_lacking(each, wanted)), each.header_line))


def _likeliest(path: Path, plain: Path, samples: dict[str, _Sample]) -> _Layout:
    """With no names to look for, the separator is the one that cuts most rows as the header."""
    scored = []
    for separator, sample in samples.items():
        # Values hold `|` too often for a line without one to be taken for a title.
        if rows := sample if separator == "|" else _below_title(sample):
            line, header = rows[0]
            alike = sum(len(cells) == len(header) for _, cells in rows)
            scored.append(((len(header) > 1, alike), _Layout(path, plain, separator, line, header)))
    return max(scored, key=lambda each: each[0])[1]


def _below_title(sample: _Sample) -> _Sample:
    """Skips leading lines of one cell if a regular table follows. One bare word is a header."""
    rows = list(dropwhile(lambda row: not any(row[1][1:]), sample))
    if len(rows) < 2 or (len(sample[0][1]) == 1 and sample[0][1][0].isidentifier()):
        return sample
    width = max(n for n, cell in enumerate(rows[0][1], 1) if cell)
    is_even = all(len(cells) >= width and not any(cells[width:]) for _, cells in rows)
    return rows if is_even else sample


def _sample(layout: _Layout) -> _Sample:
    sample = []
    with suppress(RequestError):  # it may be the separator that is wrong
        for record in islice(_records(layout, strict=False), _SAMPLE_ROWS):
            sample.append(record)
    return sample


def _lacking(layout: _Layout, wanted: Collection[str]) -> list[str]:
    titles = set(map(str.lower, layout.titles))
    return [each for each in wanted if each.lower() not in titles]


def _positions(layout: _Layout, wanted: Collection[str]) -> list[int]:
    if lacking := _lacking(layout, wanted):
        raise RequestError(f"{layout.path} needs a header line that names {', '.join(lacking)}")
    titles = [each.lower() for each in layout.titles]
    counts, positions = Counter(titles), {title: n for n, title in enumerate(titles)}
    if twice := [each for each in wanted if counts[each.lower()] > 1]:
        raise RequestError(f"{layout.path}:{layout.header_line}: two columns are named {twice[0]}")
    return [positions[each.lower()] for each in wanted]


def _stage(
    connection: DuckDBPyConnection,
    number: int,
    layout: _Layout,
    positions: list[int],
    scratch: Path,
) -> _Layout:
    """Returns the layout by which the file could be read."""
    if layout.header_line == 1 and not layout.is_spaced:
        for escape in ('"', "\\"):  # of a quote inside quotes: the standard's, and Spark's
            with suppress(InvalidInputException):
                _insert(connection, number, layout := layout._replace(escape=escape), positions)
                return layout
    layout = layout._replace(escape='"')
    try:
        _insert(connection, number, _tidied(layout, scratch), positions)
    except InvalidInputException:
        raise RequestError(f"{layout.path}: cannot read it as CSV with lines under 2 MB") from None
    return layout


def _insert(
    connection: DuckDBPyConnection, number: int, layout: _Layout, positions: list[int]
) -> None:
    cells = [f"c{n}" for n in range(len(layout.header))]
    is_header = " AND ".join(
        f"coalesce({cell}, '') = {single_quoted(title)}"
        for cell, title in zip(cells, layout.header, strict=True)
    )
    kept = "".join(f", {cells[n]}" for n in positions)
    connection.execute(
        f"""
        INSERT INTO {STAGE} SELECT {number}, row_number() OVER (){kept}
        FROM read_csv({file_list([layout.plain])}, auto_detect = false, header = true,
            hive_partitioning = false, compression = 'none', columns = $columns,
            sep = $separator, quote = '"', escape = $escape)
        WHERE regexp_matches(concat({", ".join(cells)}), '\\S')
            AND NOT ({is_header if len(cells) > 1 else "false"})
        """,
        {
            "columns": dict.fromkeys(cells, "TEXT"),
            "separator": layout.separator,
            "escape": layout.escape,
        },
    )


def _tidied(layout: _Layout, scratch: Path) -> _Layout:
    """A copy without the title, the blank lines and the stray separators that DuckDB stops at."""
    with NamedTemporaryFile("w", encoding="utf-8", newline="", dir=scratch, delete=False) as copy:
        writer = csv.writer(copy, quoting=csv.QUOTE_ALL)
        writer.writerow(layout.header)
        writer.writerows(cells for _, cells in _rows(layout))
    return layout._replace(plain=Path(copy.name), separator=",")


def _rows(layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """The rows that `_insert` keeps, each with its line."""
    width = len(layout.header)
    again = [cell.lstrip(" ") for cell in layout.header] if layout.is_spaced else layout.header
    for line, cells in _records(layout, strict=True):
        is_header = width > 1 and cells[:width] == again  # files that were joined repeat it
        if line <= layout.header_line or is_header:
            continue
        if len(cells) < width or "".join(cells[width:]).strip():
            raise RequestError(
                f"{layout.path}:{line}: this row has {len(cells)} cell(s), and the header on line"
                f" {layout.header_line} has {width}. Quote a cell that holds the separator."
            )
        yield line, cells[:width]


def _records(layout: _Layout, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    escape = None if layout.escape == '"' else layout.escape
    with layout.plain.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(
            file,
            delimiter=layout.separator,
            escapechar=escape,
            skipinitialspace=layout.is_spaced,
            strict=strict,
        )
        line = 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise RequestError(f"{layout.path}:{line}: cannot read this row: {error}") from None
