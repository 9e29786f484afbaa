"""Reads the chosen column's values, and accounts for each row that gives none."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from statistics import fmean

from .cells import number_in
from .choice import choose_column, column_name
from .notation import Notation, choose_notation
from .questions import Answers, Unreadable, ask, quoted
from .rows import CsvFile, Row
from .table import Table, find_table
from .totals import Totals

TOO_MANY_CELLS = "More cells than the header"


class LeftOut:
    """The lines that were not counted, by their reason."""

    def __init__(self) -> None:
        self.lines: dict[str, array[int]] = defaultdict(lambda: array("L"))

    def ranges(self, reason: str) -> list[str]:
        """Each run of lines, as its first and last."""
        runs = groupby(enumerate(self.lines[reason]), lambda pair: pair[1] - pair[0])
        spans = ([line for _, line in run] for _, run in runs)
        return [f"{span[0]}\N{EN DASH}{span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans]


@dataclass
class Column:
    name: str
    unit: str
    values: "array[float]" = field(default_factory=lambda: array("d"))
    # The line of each value.
    lines: "array[int]" = field(default_factory=lambda: array("L"))
    left_out: LeftOut = field(default_factory=LeftOut)


def read_column(data: bytes, answers: Answers) -> Column:
    """Raises a `Question` wherever it would have to guess, and `answers` lacks the answer."""
    table = find_table(CsvFile(data, answers), answers)
    index = choose_column(table, answers)
    notation = choose_notation((row.cell(index) for row in table.rows() if not overflows(table, row, index)), answers)
    column = Column(column_name(table, index), notation.unit)
    judge = RowJudge(table, index, notation, answers)
    for row in table.file.rows():
        if any(row.cells) and row != table.header:
            outcome = judge.value_or_reason(row)
            if isinstance(outcome, str):
                column.left_out.lines[outcome].append(row.line)
            else:
                column.values.append(outcome)
                column.lines.append(row.line)

    overflowing = column.left_out.lines.get(TOO_MANY_CELLS)
    if overflowing and len(overflowing) >= len(column.values):
        advice = "Put quotes around each cell that holds a comma, or save the file with semicolons."
        raise Unreadable(f"Many rows have more cells than the header, such as line {overflowing[0]}. {advice}")
    if not column.values:
        raise Unreadable(f"No number is left in the column {quoted([column.name])}.")
    return column


def mean_of(values: Sequence[float]) -> float:
    mean = fmean(values)
    # As floats, 0.1, 0.2 and -0.3 do not quite cancel.
    return 0.0 if abs(mean) < 1e-15 * fmean(map(abs, values)) else mean


def overflows(table: Table, row: Row, index: int) -> bool:
    """Whether a stray delimiter may have moved or cut the cell, as in an unquoted 1,200.50."""
    return len(row.cells) > table.width and (row.extent > table.width or index < table.last_index)


class RowJudge:
    def __init__(self, table: Table, index: int, notation: Notation, answers: Answers) -> None:
        self._table = table
        self._index = index
        self._notation = notation
        self._answers = answers
        self._totals = Totals()
        # The kinds of doubt that the user has settled for all rows.
        self._rules: dict[str, bool] = {}

    def value_or_reason(self, row: Row) -> float | str:
        table, index = self._table, self._index
        if row.line not in table.lines:
            return "Outside the table"
        if table.header and row.cells == table.header.cells:
            return "The header again"
        if overflows(table, row, index):
            return TOO_MANY_CELLS
        if not row.cell(index):
            return "No value"
        value = self._notation.value_or_reason(number_in(row.cell(index)))
        if isinstance(value, str):
            return value

        others = row.cells[:index] + row.cells[index + 1 :]
        verdict = self._totals.judge(value, others, lacks_label=index > 0 and not row.cells[0])
        if verdict == "total" or (verdict == "unsure" and self._leaves_out("total", row, "may sum up other rows")):
            return "A total or other summary"
        if len(row.cells) <= table.last_index and self._leaves_out("short", row, "has fewer cells than the header"):
            return "Fewer cells than the header"
        return value

    def _leaves_out(self, kind: str, row: Row, doubt: str) -> bool:
        if kind in self._rules:
            return self._rules[kind]
        options = {
            (True, False): "No, leave it out",
            (False, False): "Yes, it is data",
            (True, True): "Leave out this and all such rows",
            (False, True): "Count this and all such rows",
        }
        text = f"Line {row.line} {doubt}: {quoted(row.cells)}. Should it count?"
        leaves_out, is_rule = ask(self._answers, f"{kind}_{row.line}", text, options)
        if is_rule:
            self._rules[kind] = leaves_out
        return leaves_out
