"""What pandas writes reads back exactly, and damaged files never crash the reader."""

import csv

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from boostlab.tables import read_table

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)

rows = st.tuples(
    st.floats(),
    st.integers(-(2**63), 2**63 - 1),
    st.text('ab ,;|"\n\t#é', max_size=8).map(lambda text: f"w{text}z"),
    st.datetimes(pd.Timestamp("1700-01-01").to_pydatetime(), pd.Timestamp("2200-01-01").to_pydatetime()),
)


@quick
@given(
    rows=st.lists(rows, min_size=1, max_size=8),
    order=st.permutations(["mass", "count", "label", "when"]),
    marks=st.sampled_from([",.", "\t.", "\t,", ";,", "|."]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from(["", "A title\n\n", "# one, two\n# 3\n"]),
    below=st.sampled_from(["", "\n\n", "\nThe end\n"]),
)
def test_round_trip(rows, order, marks, quoting, newline, encoding, above, below):
    table = pd.DataFrame([*rows, (0.5, *rows[0][1:])], columns=["mass", "count", "label", "when"])[order]
    text = table.to_csv(index=False, sep=marks[0], decimal=marks[1], quoting=quoting, lineterminator=newline)
    result = read_table((above + text + below).encode(encoding))
    pd.testing.assert_frame_equal(result.astype({"when": table["when"].dtype}), table, check_exact=True)


pieces = [*',,,;\t "#-.\n\n\n\r', "1", "25", "1.234", "x", "kg", "NA", "01/02/24", "2024-01-05", "12:30", "Total", "é"]
pieces += ["nan", "1,5", "[Data]", "08:30:00", "of", "2*", "Data:"]


@settings(quick, max_examples=600)
@given(st.lists(st.sampled_from(pieces), max_size=30), st.sampled_from(["", "a,b\n1,2\n", "a b\n1 2\n"]))
def test_any_text_gives_a_sound_table_or_one_of_our_messages(parts, start):
    try:
        table = read_table((start + "".join(parts)).encode())
    except ValueError as error:
        assert str(error).startswith(("The ", "Line ", "Column "))
    else:
        assert table.size
        assert table.columns.is_unique
        assert all(name and name == name.strip() for name in table)
