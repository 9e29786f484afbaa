"""Reads one column of numbers from a CSV file as people save it. It knows nothing of Paperclip."""

from .questions import Question, Unreadable
from .values import Column, LeftOut, mean_of, read_column

__all__ = ["Column", "LeftOut", "Question", "Unreadable", "mean_of", "read_column"]
