"""Turns a file's bytes into rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from bs4 import UnicodeDammit

from .cells import number_in, numbers_among
from .questions import Answers, Unreadable, ask, quoted

# How a workbook, a PDF and RTF begin, and a NUL among the first characters, as in other binary files.
NOT_CSV = re.compile(r"PK\x03\x04|%PDF|\{\\rtf|[^\r\n]{0,8}\x00")
# The first wins a tie.
DELIMITERS = "\t;|,"
SAMPLE_CHARACTERS = 100_000


class Row(NamedTuple):
    # Where the row begins in the file, from 1.
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def extent(self) -> int:
        """The number of its cells, up to the last that holds something."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)


class CsvFile:
    """Each pass parses the text again, because a list of all rows would take thirty times the file's size."""

    def __init__(self, data: bytes, answers: Answers) -> None:
        # A byte order mark decides. Without one, these are tried in turn.
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        text = decoded.unicode_markup or ""
        if NOT_CSV.match(text) or (text and decoded.contains_replacement_characters):
            raise Unreadable("This is not a CSV file that can be read. Save it as “CSV UTF-8”.")
        if hint := re.match(r'"?sep=([^"\r\n])[^\r\n]*', text, re.IGNORECASE):
            text, self._delimiter = text[hint.end() :], hint[1]
        else:
            self._delimiter = find_delimiter(text[:SAMPLE_CHARACTERS], answers)
        # A strict reader refuses spaces after a closing quote.
        self._data = re.sub(rf'" +(?=[{re.escape(self._delimiter)}\r\n]|$)', '"', text).encode()

    def rows(self) -> Iterator[Row]:
        text = io.TextIOWrapper(io.BytesIO(self._data), encoding="utf-8", newline="")
        # Unless it is strict, a stray quote swallows the rows after it.
        reader = csv.reader(text, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield Row(line, list(map(str.strip, cells)))
                line = reader.line_num + 1
        except csv.Error as error:
            raise Unreadable(
                f'Line {line} has a quote (") out of place, or a cell that is too long: {error}.'
            ) from None


def find_delimiter(sample: str, answers: Answers) -> str:
    """Of the delimiters that split most rows, the one that leaves the most text in whole numbers."""
    splits = {delimiter: rows_with_digits(sample, delimiter) for delimiter in DELIMITERS}
    scores = {
        delimiter: sum(len(cell) for cells in rows for cell in numbers_among(cells))
        for delimiter, rows in splits.items()
        if 2 * sum(len(cells) > 1 for cells in rows) >= len(rows)
    }
    best = max(scores, key=lambda delimiter: scores[delimiter], default="\t")
    lines = ["\t".join(cells) for cells in splits["\t"]]
    whole_numbers = [line for line in lines if "," in line and number_in(line)]
    if best != "," or not whole_numbers or 2 * len(numbers_among(lines)) < len(lines):
        return best
    # Lines such as 10,5 are two columns if a header has two names.
    names = next(csv.reader(io.StringIO(sample.lstrip(), newline="")))
    if len(names) == 2 and all(re.match(r"[^\W\d]", name) for name in names):
        return ","
    text = f"What does the comma in {quoted(whole_numbers[:1])} do?"
    return ask(answers, "comma", text, {"\t": "It is part of one number", ",": "It separates two columns"})


def rows_with_digits(sample: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = ([cell.strip() for cell in cells] for cells in reader if re.search(r"\d", "".join(cells)))
    return list(islice(rows, 1000))
