"""Recognizes the rows that sum up other rows."""

import math
import re
from typing import Literal

SUM_WORDS = r"\b((sub|grand)?totals?|totale|totaal|sum|summa|suma|\w*summe|gesamt\w*|итого)\b|合計|合计"
OTHER_WORDS = r"\b(average|avg|mean|median|count|min(imum)?|max(imum)?|durchschnitt|mittelwert|moyenne)\b"
SUM_LABEL = re.compile(SUM_WORDS, re.IGNORECASE)
LABEL = re.compile(f"{SUM_WORDS}|{OTHER_WORDS}", re.IGNORECASE)


class Totals:
    """Is given each row in turn."""

    def __init__(self) -> None:
        self._rows_in_group = 0
        # The sums since the last suspect row, of all rows that were not suspect, and of all that may be data.
        self._group = self._plain = self._possible = 0.0

    def judge(self, value: float, other_cells: list[str], lacks_label: bool) -> Literal["data", "total", "unsure"]:
        """A total is certain where both its label and its value say so."""
        label = " ".join(other_cells)
        is_sum = value != 0 and any(math.isclose(value, total) for total in (self._group, self._plain, self._possible))
        # In 10, 20, 30 the last is a sum by chance.
        is_telling = self._rows_in_group >= (2 if lacks_label else 3)
        is_grand_total = self._rows_in_group == 0
        if not LABEL.search(label) and not (is_sum and (is_telling or is_grand_total)):
            self._rows_in_group += 1
            self._group += value
            self._plain += value
            self._possible += value
            return "data"
        self._rows_in_group, self._group = 0, 0.0
        if is_sum and SUM_LABEL.search(label):
            return "total"
        self._possible += value
        return "unsure"
