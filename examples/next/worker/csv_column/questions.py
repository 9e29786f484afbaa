"""The two ways in which reading stops short: a question for the user, and a refusal."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Choice = TypeVar("Choice")
# For each question's id, the index of the option that the user chose.
Answers = Mapping[str, object]


class Unreadable(Exception):
    """Its message tells the user what is wrong with the file."""


class Question(Exception):
    """The file can be read in several ways. Read it again with the answer."""

    def __init__(self, id: str, text: str, options: list[str]) -> None:
        super().__init__(text)
        self.id = id
        self.text = text
        self.options = options


def ask(answers: Answers, id: str, text: str, options: Mapping[Choice, str]) -> Choice:
    """The key of the option that the user has chosen."""
    if id not in answers:
        raise Question(id, text, list(options.values()))
    # An answer comes from the browser, and is None if nobody answered in time.
    answer = answers[id]
    if type(answer) is not int or not 0 <= answer < len(options):
        raise Unreadable(f"None of the options was chosen for this question: {text}")
    return list(options)[answer]


def quoted(cells: Iterable[str]) -> str:
    text = " | ".join(filter(None, cells))
    return f"“{text}”" if len(text) <= 80 else f"“{text[:80]}…”"
