"""Reads a cell as a number, such as 1.5e3, "1 200,50 €", ($35) or 12%."""

import re
from typing import NamedTuple

MINUS = "-\N{MINUS SIGN}\N{EN DASH}"
# Marks between thousands that are never a decimal mark.
SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫₱฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|Fr\.|Rs\.?"
DATE_WORD = r"(?i:st|nd|rd|th|am|pm|jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec)\b"
UNIT = rf"{CURRENCY}|[%‰]|°?(?!{DATE_WORD})[A-Za-zµłč円元]{{1,4}}[²³]?(?:/[a-z]{{1,3}})?|°"
CELL = re.compile(
    rf"""(?P<before>[{MINUS}+(]?\s*(?P<currency>{CURRENCY})?\s*[{MINUS}+(]?)
    (?P<digits>[.,]?\d(?:[\d.,{SPACERS}]*\d)?)(?:(?P<exponent>[eE][-+]?\d+)|[.,][{MINUS}])?
    (?P<after>[{MINUS})]?\s*(?P<unit>{UNIT})?[{MINUS})]?)""",
    re.VERBOSE,
)
# Most cells are written so, and need none of the above.
PLAIN = re.compile(r"-?\d+(?:([.,])\d{1,2})?")
MISSING = re.compile(rf"[{MINUS}?.]*|n/?a|nan|null|none|[-+]?inf(inity)?|#[A-Z/0]+[!?]?", re.IGNORECASE)
# East Asian keyboards type wide forms of the ASCII characters.
FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
LONGEST = 100
# Far enough from the largest float that no sum overflows.
LARGEST = 1e300


def digits_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # In India, all groups but the last have two digits.
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{SPACERS}]\d{{3}})+|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return re.compile(rf"(\d*|{grouped})(?:[{decimal}](\d+))?")


WITH_POINT, WITH_COMMA = digits_pattern(".", ","), digits_pattern(",", ".")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma. At most one of them is None."""

    with_point: float | None
    with_comma: float | None
    unit: str


def number_in(cell: str) -> Number | None:
    if len(cell) > LONGEST:
        return None
    if plain := PLAIN.fullmatch(cell):
        value = float(cell.replace(",", "."))
        return Number(None if plain[1] == "," else value, None if plain[1] == "." else value, "")
    match = CELL.fullmatch(cell.translate(FROM_FULL_WIDTH))
    return read_marked(match) if match else None


def read_marked(match: re.Match[str]) -> Number | None:
    before, currency, digits, exponent, after, unit = match.groups("")
    signs = [sign for sign in before + after if sign in MINUS or sign == "("]
    if len(signs) > 1 or ("(" in before) != (")" in after):
        return None

    def value(pattern: re.Pattern[str]) -> float | None:
        parts = pattern.fullmatch(digits)
        if not parts:
            return None
        whole = "".join(filter(str.isdigit, parts[1]))
        thousands_marks = set(parts[1]) - set(whole)
        if len(thousands_marks) > (0 if exponent else 1):
            return None
        size = float(f"{whole}.{parts[2] or 0}{exponent}")
        return None if size > LARGEST else -size if signs else size

    number = Number(value(WITH_POINT), value(WITH_COMMA), currency + unit)
    return None if number.with_point is None and number.with_comma is None else number


def numbers_among(cells: list[str]) -> list[str]:
    return [cell for cell in cells if number_in(cell)]


def is_missing(cell: str) -> bool:
    """Whether it is empty or says that there is no value, as n/a and #DIV/0! do."""
    return bool(MISSING.fullmatch(cell))


def are_years(cells: list[str]) -> bool:
    return all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
