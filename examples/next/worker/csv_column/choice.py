"""Chooses the column to report on."""

from .cells import is_missing, numbers_among
from .questions import Answers, Unreadable, ask, quoted
from .table import Table

OFFERED_COLUMNS = 200


def choose_column(table: Table, answers: Answers) -> int:
    """The only column of numbers, or the one that the user picks. No name tells an id from a measurement for sure."""
    columns: dict[int, list[str]] = {}
    sample = table.sample()
    for row in [row for row in sample if len(row.cells) <= table.width] or sample:
        for index, cell in enumerate(row.cells[: table.width]):
            if not is_missing(cell):
                columns.setdefault(index, []).append(cell)
    numbers = {index: found for index, cells in sorted(columns.items()) if (found := numbers_among(cells))}
    if not numbers:
        raise Unreadable("The file has no column of numbers.")

    # A column of names may have a few that look like numbers.
    numeric = [index for index, found in numbers.items() if 2 * len(found) >= len(columns[index])]
    if len(numeric) == 1:
        return numeric[0]
    offered = [*numeric, *(index for index in numbers if index not in numeric)][:OFFERED_COLUMNS]
    options = {index: f"{column_name(table, index)}, such as {quoted(numbers[index][:3])}" for index in offered}
    return ask(answers, "column", "Which column should the report be on?", options)


def column_name(table: Table, index: int) -> str:
    return table.name(index) or f"Column {index + 1}"
