"""The CSV reading of the Next.js example's worker."""

import random
from statistics import fmean

import pytest

from csv_column import Column, Question, Unreadable, mean_of, read_column

PLAIN = "Größe,Price\nS,10.5\nM,20\nL,-3.25\n"


def read(content: str | bytes, **choices: str) -> Column:
    """Reads a file that must ask exactly the questions in `choices`, each answered by the start of an option."""
    data = content.encode() if isinstance(content, str) else content
    answers: dict[str, object] = {}
    while True:
        try:
            column = read_column(data, answers)
        except Question as question:
            assert question.id in choices, f"It asked: {question.text} {question.options}"
            answers[question.id] = [text.startswith(choices[question.id]) for text in question.options].index(True)
        else:
            assert answers.keys() == choices.keys()
            return column


def values(content: str | bytes, **choices: str) -> list[float]:
    return list(read(content, **choices).values)


def left_out(column: Column) -> dict[str, list[str]]:
    return {
        reason: [each.replace("\N{EN DASH}", "-") for each in column.left_out.ranges(reason)]
        for reason in column.left_out.lines
    }


def table_of(*cells: str) -> str:
    return "Item;Price\n" + "".join(f"thing;{cell}\n" for cell in cells)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|", ", "])
def test_encodings_line_ends_and_delimiters(encoding: str, line_end: str, delimiter: str) -> None:
    text = "Item,Größe\nS,£10.5\nM,£20\n".replace("\n", line_end).replace(",", delimiter)
    column = read(text.encode(encoding))
    assert (column.name, column.unit, list(column.values), left_out(column)) == ("Größe", "£", [10.5, 20], {})


@pytest.mark.parametrize(
    ("above", "lines"),
    [
        ("Prices\n", ["1"]),
        ("Prices,\n,\n", ["1"]),
        ("Prices in May 2027\n\n\nDraft\n", ["1", "4"]),
        ("Report,Prices\nBy,Sales\n\n", ["1-2"]),
        ("# Exported: 2027-01-31\n# Source: shop\n", ["1-2"]),
        ("2027\n", ["1"]),
        ("sep=,\n", None),
        ('\N{BYTE ORDER MARK}"sep=,"\r\n', None),
        ("\n\n", None),
    ],
)
def test_what_stands_above_the_header(above: str, lines: list[str] | None) -> None:
    column = read(above + PLAIN)
    assert (column.name, list(column.values)) == ("Price", [10.5, 20, -3.25])
    assert left_out(column).get("Outside the table") == lines


@pytest.mark.parametrize(
    "text",
    [
        "Kosten, Mai\nOrt, Land\nStadt;Preis, netto\nA;1,5\nB;2,5\n",
        'Name,Tags,Preis\n"Doe, J.",a;b,1.5\n"Roe\n""R.""" ,c;d,"2.5" \n',
        "sep=:\nName:Preis\nA:1,5\nB:2,5",
        "Name,Preis,\nA,1.5,\nB,2.5,\n,,\n",
        "Name,Preis,Note\nA,1.5,x,\nB,2.5,y,\n",
        "Account,12345\nName,Town,Preis\nA,X,1.5\nB,Y,2.5\n",
        "Name,Preis\n,EUR\nA,1.5\n\nB,2.5\n\nSource: the shop\n",
        'Preis\n"1,5"\n"2,5"\n',
        "Preis\n1.5\n2.5\n",
        "# Exported today\nPreis\n1.5\n2.5\n",
        "```csv\nPreis\n1.5\n2.5\n```\n",
        "Name,Preis\nA,n/a\nB,1.5\nC,2.5\n",
    ],
)
def test_layouts(text: str) -> None:
    column = read(text)
    assert column.name.startswith("Preis")
    assert list(column.values) == [1.5, 2.5]


@pytest.mark.parametrize(
    ("cell", "value", "unit"),
    [
        ("1,234.5", 1234.5, ""),
        ("1.234,5", 1234.5, ""),
        ("1,234,567", 1234567, ""),
        ("12,34,567.5", 1234567.5, ""),
        ("1 234,5", 1234.5, ""),
        ("1\N{NO-BREAK SPACE}234", 1234, ""),
        ("1\N{NARROW NO-BREAK SPACE}234,567", 1234.567, ""),
        ("1'234.50", 1234.5, ""),
        ("1\N{RIGHT SINGLE QUOTATION MARK}234", 1234, ""),
        ("0.001", 0.001, ""),
        ("0,001", 0.001, ""),
        (".5", 0.5, ""),
        ("1.5E-9", 1.5e-9, ""),
        ("1.234E+05", 123400, ""),
        ("+7", 7, ""),
        ("\N{MINUS SIGN}7", -7, ""),
        ("7-", -7, ""),
        ("(7.50)", -7.5, ""),
        ("-$7", -7, "$"),
        ("$-7", -7, "$"),
        ("($1,200.50)", -1200.5, "$"),
        ("$   (7.50)", -7.5, "$"),
        ("7,50 €", 7.5, "€"),
        ("CHF 7.50", 7.5, "CHF"),
        ("7,-", 7, ""),
        ("12.5%", 12.5, "%"),
        ("12 kg", 12, "kg"),
        ("-3 °C", -3, "°C"),
        ("\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH FULL STOP}\N{FULLWIDTH DIGIT TWO}", 1.2, ""),
    ],
)
def test_ways_to_write_a_number(cell: str, value: float, unit: str) -> None:
    column = read(table_of(cell))
    assert (list(column.values), column.unit) == ([value], unit)


@pytest.mark.parametrize(
    "cell",
    [
        *["NaN", "inf", "-Infinity", "1e999", "n/a", "#DIV/0!", "-"],
        *["2027-01-31", "31.01.2027", "12:30", "3 Jan", "10.0.0.1", "12 34 567"],
        *["1_000", "0x10", "1/2", "10²", "5-10", "<5", "about 5", "1 2", "1,23,4", "(5", "--5", "-5-"],
    ],
)
def test_a_cell_that_is_no_number_is_left_out_and_named(cell: str) -> None:
    column = read(table_of("4", cell, "", "9"))
    assert (column.name, list(column.values)) == ("Price", [4, 9])
    assert left_out(column) == {"Not a number": ["3"], "No value": ["4"]}


def test_one_certain_cell_settles_the_decimal_mark_however_late_it_comes() -> None:
    assert set(values(table_of(*["1.200"] * 3000, "7,5"))) == {1200, 7.5}
    assert values(table_of("1.200", "3", "7.5")) == [1.2, 3, 7.5]
    assert values('Item,Price\nA,"3,400.25"\nB,80.00\nC,"7,000"\n') == [3400.25, 80, 7000]


def test_it_asks_for_a_decimal_mark_that_no_cell_settles() -> None:
    assert values(table_of("2.400", "75"), mark="2400") == [2400, 75]
    assert values(table_of("2.400", "75"), mark="2.4") == [2.4, 75]
    assert values('Item,Price\nA,"2,400"\n', mark="2400") == [2400]


def test_it_asks_about_mixed_decimal_marks() -> None:
    assert values(table_of("1,5", "2.5", "7"), mark="All") == [1.5, 2.5, 7]
    assert left_out(read(table_of("1,5", "2.5"), mark="Those with a comma")) == {"Another decimal mark": ["3"]}


def test_it_asks_about_mixed_units() -> None:
    assert left_out(read(table_of("$5", "€7", "$9"), unit="Only those like “$5")) == {"Another unit": ["3"]}
    assert values(table_of("$5", "7"), unit="All") == [5, 7]
    assert values(table_of("5k", "700"), unit="Only those like “700") == [700]


def test_it_asks_whether_a_lone_comma_separates_columns() -> None:
    assert values("Betrag\n10,5\n3\n7,25\n", comma="It is part") == [10.5, 3, 7.25]
    assert values("Betrag, netto\n10,5\n7,25\n", comma="It is part") == [10.5, 7.25]
    assert values("4,5\n6,9\n", comma="It separates", header="Data", column="Column 2") == [5, 9]
    assert values("x,y\n4,5\n6,9\n", column="y") == [5, 9]


def test_years_as_names_of_columns() -> None:
    column = read("Visits,,\nTown,2030,2031\nA,4,5\nB,6,9\n", column="2031")
    assert (column.name, list(column.values)) == ("2031", [5, 9])
    assert values("Town,2030\nA,4\nB,6\n", header="The names") == [4, 6]
    assert values("Place,Visits\nTown,2030\nA,4\n", header="The names") == [4]
    assert values("Town,Visits\nA,2030\nB,4\n", header="Data") == [2030, 4]


def test_it_asks_which_of_two_lines_names_the_columns() -> None:
    assert read("Details,Values\nItem,Price\nA,4\n", names="Line 2").name == "Price"
    assert left_out(read("Item,Price\nA,soon\nB,4\n", names="Line 1")) == {"Not a number": ["2"]}


def test_a_file_with_no_header_keeps_its_first_row() -> None:
    column = read("A,4\nB,6\n", header="Data")
    assert (column.name, list(column.values)) == ("Column 2", [4, 6])


@pytest.mark.parametrize("cells", ["31.01.2027 01.02.2027 02.02.2027", "Plum 404 Fig"])
def test_dates_and_names_are_no_column_of_numbers(cells: str) -> None:
    rows = [f"{cell},{price}\n" for cell, price in zip(cells.split(), [15, 25, 50], strict=True)]
    column = read(f"Label,Price\n{''.join(rows)}")
    assert (column.name, list(column.values)) == ("Price", [15, 25, 50])


def test_it_asks_which_column_whatever_their_names() -> None:
    assert values("id,Price\n7,1.5\n9,2.5\n", column="Price") == [1.5, 2.5]
    assert values("Age,Pay per year\n31,40\n52,50\n", column="Pay") == [40, 50]
    assert values(",Price\n0,1.5\n1,2.5\n2,\n", column="Price") == [1.5, 2.5]


def test_a_column_that_fills_late_or_seldom_is_offered() -> None:
    assert set(values("Item,A,B\n" + "x,0.7,\n" * 3000 + "x,0.7,2.5\n" * 20, column="B")) == {2.5}
    assert values("Item,A,B\nx,4,n/a\nx,5,NaN\nx,7,8\n", column="B") == [8]


def test_totals_that_add_up_are_left_out() -> None:
    column = read("Item,Price\nA,0.1\nB,0.2\nSubtotal,0.3\nC,5\nSubtotal,5\n\nGRAND TOTAL:,5.3\n")
    assert (list(column.values), left_out(column)) == ([0.1, 0.2, 5], {"A total or other summary": ["4", "6", "8"]})


@pytest.mark.parametrize("last", ["Average,5", "Total,15.01", "Yhteensä,15", ",15"])
def test_it_asks_about_a_row_that_may_be_a_summary(last: str) -> None:
    text = f"Item,Price\nA,2\nB,4\nC,9\n{last}\n"
    assert values(text, total_5="No") == [2, 4, 9]
    assert len(values(text, total_5="Yes")) == 4


def test_a_total_above_its_rows_and_a_firm_named_total() -> None:
    assert values("Item,Price\nTotal,6\nA,2\nB,4\n", total_2="No") == [2, 4]
    assert values("Firm,Price\nA,2\nTotal SA,7\nB,4\nTotal,13\n", total_3="Yes") == [2, 7, 4]


def test_a_person_named_max_is_never_left_out_unasked() -> None:
    assert values("Name,Score\nAda,10\nMax,10\n", total_3="Yes") == [10, 10]
    assert values("Name,Score\nMax,0\nAda,10\n", total_2="Yes") == [0, 10]


def test_values_that_cancel_have_a_mean_of_zero() -> None:
    assert mean_of([0.1, 0.2, -0.3]) == 0
    assert mean_of([0, 4e-20]) == 2e-20


def test_doubtful_rows_are_settled_one_by_one_or_all_at_once() -> None:
    text = "Firm,Price\nA,2\nTotal SA,7\nB,8\nAverage,6\n"
    assert values(text, total_3="Yes", total_5="No") == [2, 7, 8]
    assert values(text, total_3="Leave out this and all") == [2, 8]


def test_ragged_rows() -> None:
    column = read("Item,Price\nA,4\nB,1,200.50\nC\nD,6,\nE,8\n")
    assert list(column.values) == [4, 6, 8]
    assert left_out(column) == {"More cells than the header": ["3"], "No value": ["4"]}
    assert values("Item,Price,Note\nA,4,x\nB,1,200,\nC,6,\n") == [4, 6]
    assert values("Item,Price,Note\nA,4,x\nB,6,y\nPage,1\n", short_4="No") == [4, 6]
    assert values("Item,Price,Note\nA,4\nB,6,y\nC,1,z\n", short_2="Yes") == [4, 6, 1]


def test_several_tables() -> None:
    text = "Item,Price\nA,4\nB,6\n\nTown,People\nX,5000\n"
    assert left_out(read(text, table="The one from line 1")) == {"Outside the table": ["5-6"]}
    assert values(text, table="The one from line 5") == [5000]
    assert values("Item,Price\nA,4\n\nItem,Price\nB,6\n", table="It is all one") == [4, 6]


def test_lines_are_counted_as_an_editor_does() -> None:
    assert left_out(read('sep=,\nItem,Price\n"two\nlines",4\n\nB,?\nC,6\n')) == {"Not a number": ["6"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n\r\n", "is empty"),
        (b"Item,Price\n", "no column of numbers"),
        (b"Item,Price\nA,NaN\nB,Infinity\n", "no column of numbers"),
        (b'Item,Price\nA,1\n"B,2\nC,3\n', "Line 3 has a quote"),
        (b'Item,Price\n"A,1\nB,2\n"C,3\nD,4\n', "Line 2 has a quote"),
        (b"Item,Price\nA,1,200.50\nB,950.00\nC,2,300.00\n", "more cells than the header"),
        (b"PK\x03\x04\x14\x00\n1\n2\n", "not a CSV file"),
        (b"%PDF-1.4\n1\n2\n", "not a CSV file"),
        (random.Random(1).randbytes(4000), "not a CSV file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(content: bytes, message: str) -> None:
    with pytest.raises(Unreadable, match=message):
        read(content)


@pytest.mark.parametrize("answer", [None, -1, 2, True, "0", [0]])
def test_an_answer_that_is_no_option_gives_no_number(answer: object) -> None:
    with pytest.raises(Unreadable, match="None of the options"):
        read_column(table_of("1.200").encode(), {"mark": answer})


def test_any_text_is_refused_or_has_each_row_accounted_for() -> None:
    chance = random.Random(7)
    pieces = [*"\n\n\n,,;\t. -($0", "1", "25", "1.200", "2030", "Total", "name", "e9", "\r\n", "sep="]
    read_whole = 0
    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randrange(30)))
        answers: dict[str, object] = {}
        try:
            while True:
                try:
                    column = read_column(text.encode(), answers)
                    break
                except Question as question:
                    answers[question.id] = chance.randrange(len(question.options))
        except Unreadable:
            continue
        read_whole += 1
        accounted = [*column.lines, *(line for lines in column.left_out.lines.values() for line in lines)]
        filled = {number for number, line in enumerate(text.splitlines(), 1) if any(map(str.isdigit, line))}
        assert len(accounted) == len(set(accounted)), text
        # The header, and a `sep=` line.
        assert len(filled - set(accounted)) <= 1 + text.startswith("sep="), text
    assert read_whole > 300


def test_a_large_file() -> None:
    prices = [(index * 37 % 1009) / 4 + 300 for index in range(100_000)]
    column = read("Item;Price\n" + "".join(f"thing;{price}\n" for price in prices).replace(".", ","))
    assert (len(column.values), fmean(column.values)) == (100_000, fmean(prices))
