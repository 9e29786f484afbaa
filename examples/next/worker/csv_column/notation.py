"""Settles a column's decimal mark and unit."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from .cells import Number, number_in
from .questions import Answers, ask, quoted

Mark = Literal["point", "comma", "either"]
OFFERED_UNITS = 20


@dataclass
class Notation:
    mark: Mark
    unit: str
    # Whether numbers with no unit count as well.
    takes_plain: bool

    def value_or_reason(self, number: Number | None) -> float | str:
        if not number:
            return "Not a number"
        if number.unit != self.unit and (number.unit or not self.takes_plain):
            return "Another unit"
        takes_comma = self.mark == "comma" or (self.mark == "either" and number.with_point is None)
        value = number.with_comma if takes_comma else number.with_point
        return "Another decimal mark" if value is None else value


def choose_notation(cells: Iterable[str], answers: Answers) -> Notation:
    """It takes every cell, since the only one that tells may be the last."""
    # An example of each mark and each unit. "either" is for a cell such as 1.200, whose value depends on the mark.
    marks: dict[Mark, str] = {}
    units: dict[str, str] = {}
    for cell in cells:
        if number := number_in(cell):
            units.setdefault(number.unit, cell)
            if number.with_point != number.with_comma:
                mark: Mark = (
                    "point" if number.with_comma is None else "comma" if number.with_point is None else "either"
                )
                marks.setdefault(mark, cell)
    return Notation(choose_mark(marks, answers), *choose_unit(units, answers))


def choose_mark(examples: dict[Mark, str], answers: Answers) -> Mark:
    certain = [mark for mark in examples if mark != "either"]
    if len(certain) == 1:
        return certain[0]
    if not examples:
        return "point"
    if "either" not in examples:
        text = f"The column has both decimal marks, as in {quoted(examples.values())}. Which numbers count?"
        options: dict[Mark, str] = {"either": "All", "point": "Those with a point", "comma": "Those with a comma"}
        return ask(answers, "mark", text, options)
    number = number_in(examples["either"])
    assert number
    options = {
        "point": f"{number.with_point:g}, as the decimal mark is a point",
        "comma": f"{number.with_comma:g}, as the decimal mark is a comma",
    }
    return ask(answers, "mark", f"Which number is {quoted([examples['either']])}?", options)


def choose_unit(examples: dict[str, str], answers: Answers) -> tuple[str, bool]:
    if len(examples) <= 1:
        return next(iter(examples), ""), True
    options = {(unit, False): f"Only those like {quoted([examples[unit]])}" for unit in list(examples)[:OFFERED_UNITS]}
    if len(examples) == 2 and "" in examples:
        options = {(max(examples), True): f"All, as they are all in {max(examples)}", **options}
    return ask(answers, "unit", "The column's numbers differ in their unit. Which of them count?", options)
