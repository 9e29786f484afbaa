"""Finds the table among a file's titles, notes and other tables, and the header of that table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from .cells import are_years, is_missing, numbers_among
from .questions import Answers, Unreadable, ask, quoted
from .rows import CsvFile, Row

SAMPLE_ROWS = 1000
OFFERED = 20


@dataclass
class Table:
    file: CsvFile
    header: Row | None
    # The lines that hold its data.
    lines: range
    # How many cells a row should have.
    width: int
    # The last column that has a name or, with no header, a value.
    last_index: int

    def rows(self) -> Iterator[Row]:
        return rows_in(self.file, self.lines)

    def sample(self) -> list[Row]:
        """Rows from all through the table."""
        return list(islice(self.rows(), 0, None, len(self.lines) // SAMPLE_ROWS + 1))

    def name(self, index: int) -> str:
        return " ".join(self.header.cell(index).split())[:80] if self.header else ""


def rows_in(file: CsvFile, lines: range) -> Iterator[Row]:
    return (row for row in file.rows() if row.line in lines and any(row.cells))


def find_table(file: CsvFile, answers: Answers) -> Table:
    lines = choose_lines(file, answers)
    top: list[Row] = []
    numeric: list[Row] = []
    for row in rows_in(file, lines):
        if numbers_among(row.cells):
            numeric.append(row)
        elif len(top) < SAMPLE_ROWS:
            top.append(row)
        if len(numeric) == SAMPLE_ROWS:
            break

    # A short row with a number, such as "Account,12345", may stand above the header.
    extent = mode(row.extent for row in reversed(numeric))
    first, *others = [row for row in numeric if row.extent >= extent]
    above = [row for row in top if row.line < first.line and row.extent >= min(2, extent)]
    header = first if is_header(first, others, bool(above), answers) else choose_header(above, answers)
    start = header.line + 1 if header else lines.start
    model = header or first
    # Each row may end in a delimiter that the header lacks.
    width = max(len(model.cells), mode(len(row.cells) for row in numeric) if extent <= model.extent else 0)
    return Table(file, header, range(start, lines.stop), width, model.extent - 1)


def choose_lines(file: CsvFile, answers: Answers) -> range:
    """A table ends where an empty row is followed by a title or a header, and then by more numbers."""
    starts: list[Row] = []
    heading, line, follows_gap = None, 0, True
    for row in file.rows():
        line, is_empty = row.line, not any(row.cells)
        if not is_empty and follows_gap and not heading and (not starts or is_heading(row)):
            heading = row
        if heading and numbers_among(row.cells):
            starts.append(heading)
            heading = None
        follows_gap = is_empty
    if not starts:
        raise Unreadable("The file has no column of numbers." if heading else "The file is empty.")

    whole = range(1, line + 1)
    if len(starts) == 1:
        return whole
    ends = [*(row.line for row in starts[1:]), whole.stop]
    options = {
        range(row.line, end): f"The one from line {row.line}: {quoted(row.cells)}"
        for row, end in zip(starts[:OFFERED], ends, strict=False)
    }
    text = "The file seems to hold several tables. Which one is meant?"
    return ask(answers, "table", text, {**options, whole: "It is all one table"})


def is_heading(row: Row) -> bool:
    return are_years(numbers_among(row.cells)) and not any(is_missing(cell) for cell in row.cells if cell)


def choose_header(rows: list[Row], answers: Answers) -> Row | None:
    """Titles and units have fewer names than the header, or stand apart from the table."""
    most = max((name_count(row) for row in rows), default=0)
    candidates: list[Row] = []
    for row in rows:
        if name_count(row) == most:
            is_adjacent = candidates and candidates[-1].line == row.line - 1
            candidates = [*candidates, row] if is_adjacent else [row]
    if len(candidates) < 2:
        return next(iter(candidates), None)
    options = {index: f"Line {row.line}: {quoted(row.cells)}" for index, row in enumerate(candidates[:OFFERED])}
    return candidates[ask(answers, "names", "Which line names the columns?", options)]


def name_count(row: Row) -> int:
    is_comment = row.cell(0).startswith(("# ", "```"))
    return sum(not is_missing(cell) for cell in row.cells) - is_comment


def is_header(first: Row, others: list[Row], has_text_above: bool, answers: Answers) -> bool:
    """Whether the first row with numbers names the columns, as years do."""
    numbers = numbers_among(first.cells)
    only_it_has_years = bool(others) and are_years(numbers) and not are_years(numbers_among(others[0].cells))
    if has_text_above and not only_it_has_years:
        return False
    if not has_text_above and only_it_has_years and len(numbers) > 1:
        return True
    text = f"What does line {first.line} hold? It reads {quoted(first.cells)}."
    return ask(answers, "header", text, {False: "Data", True: "The names of the columns"})
