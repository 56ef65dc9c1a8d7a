"""Paths, workbooks, Parquet, limits and bad arguments."""

import gzip
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from boostlab.tables import MAX_EXPANDED_BYTES, MAX_FILE_BYTES, read_table

ROWS = [["x", "y"], [1.5, 2], [3.25, 4]]
TABLE = pd.DataFrame(ROWS[1:], columns=ROWS[0])


def workbook(edit=None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    book.save(file)
    return file.getvalue()


def parquet(columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, store_schema=False)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.CSV", "a.XLSX", "a.Parquet", "really text.xlsx"])
def test_paths_and_uploads(name, tmp_path, monkeypatch):
    data = {"a.XLSX": workbook(a=ROWS), "a.Parquet": TABLE.to_parquet()}.get(name, TABLE.to_csv(index=False).encode())
    (tmp_path / name).write_bytes(data)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    for source in (tmp_path / name, f"~/{name}", data, bytearray(data), memoryview(data)):
        table = read_table(source, name=name)
        pd.testing.assert_frame_equal(table, TABLE, check_index_type=True)
        table.loc[0, "x"] = 0  # Arrow's own buffers are read-only


def test_sources_that_are_not_files(tmp_path):
    sources = {tmp_path: "not a file", tmp_path / "a.csv": "a.csv: There is no such", tmp_path.as_uri(): "Only local"}
    for source, message in {**sources, None: "must be a path"}.items():
        with pytest.raises(ValueError, match=message):
            read_table(source)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(range(256)) * 4, "not UTF-8"),
        (np.arange(50).tobytes(), "binary"),
        ("x,y\n1,2\n".encode("utf-16-le"), "encoding='utf-16-le'"),
        (gzip.compress(b"x\n1\n")[:-6], "compressed file is damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "xls"),
        (workbook(a=ROWS)[:-300], "not a readable xlsx"),
        (workbook(), "empty"),
        (TABLE.to_parquet()[:-30], "not readable as Parquet"),
        (TABLE[:0].to_parquet(), "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files(data, message):
    with pytest.raises(ValueError, match=f"^upload.dat: .*{message}"):
        read_table(data, name="upload.dat")


@pytest.mark.parametrize(
    "option",
    [
        {"sep": "::"},
        {"decimal": ";"},
        {"thousands": ",", "decimal": ","},
        {"encoding": "nonsense"},
        {"header": 0},
        {"header": 9},
        {"names": ["a"]},
        {"footer": -1},
        {"na_values": "lost"},
        {"text_columns": ["z"]},
        {"dayfirst": "yes"},
        {"date_format": "%Q"},
    ],
    ids=str,
)
def test_bad_arguments_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        read_table(b"x,y\n1,2\n", **option)


def test_a_messy_sheet_with_an_oversized_range():
    def format_a_far_cell(book):
        book["a"]["ZZ900000"].number_format = "0.0"

    rows = [["Report"], [], [None, " x ", "y"], [None, "m", "s"], [None, 1.5, "2"], [], [None, "3,25", 4], [], ["End"]]
    pd.testing.assert_frame_equal(read_table(workbook(format_a_far_cell, a=rows)), TABLE)


def test_cell_types_in_a_sheet():
    rows = [
        ["stored", "when", "id", "ok", "big", "failed"],
        [1.234, datetime(2024, 2, 1, 6, 30), "007", True, 6.02e23, "#DIV/0!"],
        [2.345, "13/02/2024", "010", False, 1e17, 1],
    ]
    table = read_table(workbook(a=rows), decimal=",")
    assert table.iloc[0, :5].tolist() == [1.234, pd.Timestamp("2024-02-01 06:30"), "007", True, 6.02e23]
    assert table.iloc[1].tolist() == [2.345, pd.Timestamp("2024-02-13"), "010", False, 1e17, 1]
    assert np.isnan(table["failed"][0])


def test_doubts_in_a_sheet_give_its_row():
    with pytest.raises(ValueError, match=r"'y'.*row 5.*'lost'"):
        read_table(workbook(a=[[], *ROWS, [5, "lost"]]))
    with pytest.raises(ValueError, match=r"'1.234' on row 4.*decimal"):
        read_table(workbook(a=[*ROWS, ["1.234", 6]]))


def test_the_sheet_is_chosen_or_asked_for():
    def hide(book):
        book["b"].sheet_state = "hidden"

    other = [["z"], [7]]
    pd.testing.assert_frame_equal(read_table(workbook(notes=[["About"], ["Run 3"]], a=ROWS)), TABLE)
    pd.testing.assert_frame_equal(read_table(workbook(hide, a=ROWS, b=other)), TABLE)
    both = workbook(a=ROWS, b=other)
    with pytest.raises(ValueError, match=r"\['a', 'b'\].*sheet='a'"):
        read_table(both)
    with pytest.raises(ValueError, match="no sheet 'c'"):
        read_table(both, sheet="c")
    assert read_table(both, sheet="b")["z"].tolist() == read_table(both, sheet=3)["z"].tolist() == [7]


def test_parquet_types():
    columns = {" d ": [date(2024, 2, 1)], "d": [Decimal("0.3")], "id": ["007"], "n": [-999], "list": [["a"]]}
    table = read_table(parquet(columns), na_values=["-999"])
    assert list(table) == ["d", "d_2", "id", "n"]
    assert "'list'" in table.attrs["notes"][0]
    assert [dtype.kind for dtype in table.dtypes] == [*"MfOf"]
    assert table.iloc[0, :3].tolist() == [pd.Timestamp("2024-02-01"), 0.3, "007"]
    assert np.isnan(table["n"][0])


def test_a_parquet_index_is_a_column_unless_it_numbers_rows():
    pd.testing.assert_frame_equal(read_table(TABLE.set_axis([7, 3]).to_parquet()), TABLE)
    pd.testing.assert_frame_equal(read_table(TABLE.set_index("y").to_parquet()), TABLE)


def test_a_file_past_the_limit(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 1,000 MB"):
        read_table(tmp_path / "big.csv")


def test_a_workbook_that_expands_past_the_limit():
    file = io.BytesIO(workbook(a=ROWS))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("xl/large.xml", b"")
        archive.getinfo("xl/large.xml").file_size = MAX_EXPANDED_BYTES
    with pytest.raises(ValueError, match="would expand"):
        read_table(file.getvalue())


def test_a_sheet_with_a_stray_far_cell():
    with pytest.raises(ValueError, match="20,000 rows and 702 columns"):
        read_table(workbook(lambda book: book["a"].cell(20_000, 702, "x"), a=ROWS))


def test_parquet_that_expands_past_the_limit():
    long_text = pa.DictionaryArray.from_arrays(np.zeros(MAX_EXPANDED_BYTES // 10**5 + 1, np.int32), ["a" * 10**5])
    zeros = pa.chunked_array([np.zeros(10**6, bool)] * (MAX_EXPANDED_BYTES // 8 // 10**6 + 1))
    for column in (long_text, zeros):
        with pytest.raises(ValueError, match="would expand"):
            read_table(parquet({"x": column}))
