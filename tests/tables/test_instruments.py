"""Files from instruments and agencies, each with the table it must give."""

import bz2
import gzip
import io
import lzma
import tarfile
from datetime import date, time, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from boostlab.tables import MAX_EXPANDED_BYTES, read_table

FILES = Path(__file__).parent / "files"
XYZ = {"x": [1.5, 3.0, 2.0], "y": [2, 4, 1], "z": [7, 5, 6]}
COMMAS, SPACES = "1.5,2,7\n3,4,5\n2,1,6\n", "1.5  2  7\n3    4  5\n2    1  6\n"


def contents(table):
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in table.items()}


def stamps(*texts):
    return [pd.Timestamp(text) for text in texts]


def sheet(rows, epoch=CALENDAR_WINDOWS_1900, time_cells=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    for cell in time_cells:
        book.active[cell].number_format = "h:mm"
    book.save(file)
    return file.getvalue()


SAMPLES = {
    "logger.dat": {
        "TIMESTAMP": stamps("2024-03-01 00:00", "2024-03-01 01:00", "2024-03-01 02:00"),
        "RECORD": [0, 1, 2],
        "SoilT_Avg": [4.5, 4.25, None],
        "Rain_Tot": [0, 0.2, 0],
    },
    "row_names.txt": {"girth": [8.3, 8.6, 8.8], "volume": [10.3, 10.4, 10.2]},
    "title_with_value.csv": {"Ofen": [*"ABA"], "Zeit": [1.5, 2.5, 3.5], "Temperatur": [210.5, 231, 240.5]},
    "dashes_for_units.csv": {"site": [*"AB"], "load": [10, 20], "strain": [0.1, 0.2]},
    "format_row.txt": {"site": ["R1", "R1"], "day": stamps("2020-01-13", "2020-01-14"), "stage": [1.25, 1.5]},
    "dotted_times.csv": {"aika": stamps("2024-01-13 08:30", "2024-01-13 09:30"), "teho": [1.5, 2.5]},
    "legend_below.csv": {
        "time": stamps("2020-01-01 00:10", "2020-01-01 01:10", "2020-01-01 02:10"),
        "irradiance": [0, 0, 12.5],
        "temperature": [1.5, 1.25, 1],
    },
    "certified.dat": {"y": [85, 45, 25, 15], "x": [0, 1, 2, 3]},
}


@pytest.mark.parametrize("name", SAMPLES)
def test_samples(name):
    assert contents(read_table(FILES / name)) == SAMPLES[name]


def test_the_words_of_a_comment_are_not_names():
    table = read_table(FILES / "comment_names.txt")
    assert list(table) == [f"column_{number}" for number in range(1, 9)]
    assert table.iloc[0].tolist() == [2001, 1, 2001.042, 1771.2, 1770.1, 28, 0.41, 0.1]


def test_ragged_rows_with_footnote_marks():
    with pytest.raises(ValueError, match="Line 2 has 5 fields.*pad=True"):
        read_table(FILES / "ragged.txt")
    table = read_table(FILES / "ragged.txt", pad=True)
    assert list(table) == ["yyyy", "mm", "tmax", "rain", "sun", "note"]
    assert contents(table)["sun"] == [None, 70.3, 98.1, 150.6]
    assert "footnote marks" in table.attrs["notes"][0]


def test_a_line_with_an_open_quote_can_be_left_out():
    with pytest.raises(ValueError, match=r"Line 3 opens a quote.*skip_lines=\[3\]"):
        read_table(FILES / "open_quote.csv")
    table = read_table(FILES / "open_quote.csv", skip_lines=[3])
    assert contents(table) == {"name": [*"acd"], "x": [1, 3, 4], "y": [2, 6, 8]}


@pytest.mark.parametrize(
    "text",
    [
        f"TOA5,Mast,CR6\nx,y,z\nRN,Volts,m/s\n,Smp,Max\n{COMMAS}",
        f"TOA5,Mast,CR6,77\nx,y,z\nRN,furlongs,arb\n,,Avg\n{COMMAS}",
        f"TOA5,Mast,1234\nx,y,z\nRN,,\n,WVc,Sample\n{COMMAS}",
        f"Version,2,\n***End_of_Header***,,\nChannels,1,\n***End_of_Header***,,\nx,y,z\n{COMMAS}",
        "This line is one of many, in a preamble that goes on and on\n" * 500 + f"x y z\n{SPACES}",
        f"x,y,z\n-,-,-\n{COMMAS}",
        f"x,y,z\n--,mm,\n{COMMAS}",
        f"x,y,z\nfloat,int,int\n{COMMAS}",
        f"x,y,z\n5n,2n,2n\nm,s,kg\n{COMMAS}",
        f"x,y,z\nF8.2,F4.0,F4.0\n{COMMAS}",
        f"3,2024,1\nx,y,z\n{COMMAS}",
        f"Gain,10,\nOffset,0.5,\nRate,50,\nRange,5,\nBits,16,\nRun,2,\nx,y,z\n{COMMAS}",
        "".join(f"Setting {number},{number}\n" for number in range(40)) + f"[Data]\nx,y,z\n{COMMAS}",
        "x,y,z\nm,s,kg\n1.5,2,7\nx,y,z\nm,s,kg\n3,4,5\n2,1,6\n",
        f"x,y,z\n{COMMAS}\nx: length, in metres, at rest\ny: count\n",
        f"Results of Monday\nx y z\n{SPACES}",
        f"Second furnace trial\nx y z\n{SPACES}",
        f"Station 12, at 51.7 N; 63 m above the sea\nMissing values are marked ---, estimates *\nx y z\n{SPACES}",
        f"Source: Smith, 1998\nFirst run, dry\n\nx y z\n{SPACES}",
        f"Operator,Kim,Lab\n\nx,y,z\n{COMMAS}",
        f"# Columns: x y z\n{SPACES}",
        f"# x y z\n# written by hand\n{SPACES}",
        f"#x  y  z\n#m  s  kg\n{SPACES}",
        f"3\nx y z\n{SPACES}",
        '"x","y","z"\n"4",1.5,2,7\n"9",3,4,5\n"2",2,1,6\n',
        "x y z\n1.5* 2 7\n3 4# 5\n2 1 6\n",
    ],
    ids=lambda text: text[:40],
)
def test_other_headings_and_footers(text):
    assert contents(read_table(text.encode())) == XYZ


@pytest.mark.parametrize(
    "above",
    [
        "TITLE a b\nPOINTS 3 3\nXYDATA\n",
        "Gain: 10\n>>>Begin Data<<<\n",
        "See Smith, page 12.\n\n",
        "# levels of water\n",
        "# Monthly mean levels\n",
        "Levels of water\n",
        "#     mean  trend  days\n",
    ],
)
def test_prose_and_settings_are_not_names(above):
    assert contents(read_table((above + SPACES).encode())) == {f"column_{j}": XYZ[n] for j, n in enumerate(XYZ, 1)}


def test_a_row_of_data_that_equals_numbered_names_stays():
    assert read_table(b"0,1\n2,3\n0,1\n", header=1)["0"].tolist() == [2, 0]


def test_names_that_look_like_units_after_a_title():
    assert list(read_table(b"Operator,Kim\n\nt,h\n1,2\n3,4\n")) == ["t", "h"]


def test_row_names_that_are_words_stay():
    table = read_table(b'"mpg" "cyl"\n"Fiat 128" 32.4 4\n"Volvo" 21.4 6\n')
    assert contents(table) == {"column_1": ["Fiat 128", "Volvo"], "mpg": [32.4, 21.4], "cyl": [4, 6]}


def test_a_missing_last_name_is_not_taken_for_row_names():
    with pytest.raises(ValueError, match="2 names.*3 fields"):
        read_table(b"day,x\n1,5,7\n2,6,8\n")


@pytest.mark.parametrize("first", ["A,-,-", "A,,", "A,NA,NA"])
def test_a_first_row_with_no_measurement_is_still_data(first):
    assert read_table(f"site,x,y\n{first}\nB,1,2\nC,3,4\n".encode())["site"].tolist() == [*"ABC"]


@pytest.mark.parametrize(
    "cell",
    ["13.01.2024 8.30", "20240113T083000", "20240113 0830", "2024-01-13_08-30-00", "13/Jan/2024:08:30:00 +0000"],
)
def test_times_as_instruments_spell_them(cell):
    assert read_table(f"when;y\n{cell};1\n".encode())["when"].tolist() == stamps("2024-01-13 08:30")


@pytest.mark.parametrize("day", ["2024-01-13", "13/01/2024", "20240113"])
@pytest.mark.parametrize("value", ["12.30", "1230"])
def test_a_number_beside_a_date_is_not_its_time(day, value):
    assert read_table(f"day level\n{day} {value}\n{day} {value}\n".encode())["level"].tolist() == [float(value)] * 2


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(module):
    assert contents(read_table(module.compress(f"x,y,z\n{COMMAS}".encode()))) == XYZ


def test_a_compressed_file_that_expands_past_the_limit():
    with pytest.raises(ValueError, match="would expand.*limit of 500 MB"):
        read_table(gzip.compress(b"0" * 10**6) * (MAX_EXPANDED_BYTES // 10**6 + 1))


def test_a_compressed_archive_is_refused():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.add(FILES / "logger.dat", "logger.dat")
    with pytest.raises(ValueError, match="tar archive"):
        read_table(file.getvalue())


@pytest.mark.parametrize("others", [[1.5, 2.5], [1, 0]])
def test_true_among_a_sheets_numbers(others):
    with pytest.raises(ValueError, match=r"'y' holds numbers.*cell B4.*'TRUE'"):
        read_table(sheet([["x", "y"], *([7, other] for other in others), [8, True]]))


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_a_sheet_of_times_and_durations(epoch):
    laps = [timedelta(seconds=90.5), timedelta(hours=30), timedelta(hours=-1)]
    rows = [["start", "lap"], *zip([time(8, 30), None, 1.25], laps, strict=True)]
    table = read_table(sheet(rows, epoch, time_cells=["A4"]))
    assert contents(table) == {"start": [timedelta(hours=8.5), None, timedelta(hours=30)], "lap": laps}
    pd.testing.assert_frame_equal(read_table(table.to_csv(index=False).encode()), table)


def test_hours_and_minutes_alone_stay_text():
    assert read_table(b"t,y\n05:30,1\n06:10,2\n")["t"].tolist() == ["05:30", "06:10"]


@pytest.mark.parametrize(("epoch", "number"), [(CALENDAR_WINDOWS_1900, 45296), (CALENDAR_MAC_1904, 43834)])
def test_day_numbers_count_from_the_workbooks_own_epoch(epoch, number):
    table = read_table(sheet([["date", "typed"], [number, date(2024, 1, 5)]], epoch), date_format="excel")
    assert table.iloc[0].tolist() == stamps("2024-01-05", "2024-01-05")


@pytest.mark.parametrize("rows", [3, 400_000])
def test_a_late_leading_zero_makes_text_in_a_file_of_any_size(rows):
    table = read_table(b"id,y\n" + b"5,1.5\n12,2\n" * rows + b"007,3\n")
    assert table["id"].iloc[[0, -1]].tolist() == ["5", "007"]
