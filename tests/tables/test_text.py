"""Text files as people save them, each with the table it must give or the message that settles it."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from boostlab.tables import delimited, read_table

XY = {"x": [1.5, 3.0], "y": [2, 4]}
UNNAMED = {"column_1": [1.5, 3.0], "column_2": [2, 4]}


@pytest.fixture(autouse=True, params=[1, 10**9], ids=["many blocks", "one block"])
def any_size_of_block(request, monkeypatch):
    blocks = delimited._blocks

    def cut(data):
        monkeypatch.setattr(delimited, "_BLOCK_BYTES", max(request.param, len(data) // 20))
        return blocks(data)

    monkeypatch.setattr(delimited, "_blocks", cut)


def contents(table):
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in table.items()}


def read(text, **options):
    return contents(read_table(text.encode(), **options))


def days(*stamps):
    return [stamp and pd.Timestamp(stamp) for stamp in stamps]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,2\n3,4",
        "x,y\r\n1.5,2\r\n3,4\r\n",
        "x,y\r1.5,2\r3,4\r",
        "x,y\r\r\n1.5,2\r\r\n3,4\r\r\n",
        "x;y\n1,5;2\n3;4\n",
        "x\ty\n1,5\t2\n3\t4\n",
        "x|y\n1.5|2\n3|4\n",
        "  x    y\n1.5 \t 2\n  3    4  \n",
        "x y\n1,5 2\n3,0 4\n",
        ' x , y \n 1.5 , "2"\n3, 4\n',
        '"x","y"\n"1,5","2"\n"3","4"\n',
        "sep=;\nx;y\n1,5;2\n3;4\n",
        "sep=:\nx:y\n1.5:2\n3:4\n",
        "x,y,\n1.5,2,\n3,4,\n",
        "x,y\n1.5,2,\n3,4,\n",
        "x,y,,\n1.5,2\n3,4\n",
        "x,y\n1.5,2\n3,4,,\n",
        ",,,\n,x,,y\n,1.5,,2\n,,,\n,3,,4\n,,,\n",
        "\n\nx,y\n\n1.5,2\n   \n3,4\n\n\x1a",
        "# a, b\n# 1, 2\nx,y\n1.5,2\n3,4\n",
        "# long preamble\n" * 3000 + "x,y\n1.5,2\n3,4\n",
        'x,y\n1.5,2\n# moved,"probe\n# second, run\n3,4\n#end\n',
        "x y\n1.5 2\n# later\n# on day 2\n3 4\n",
        "# x y\n1.5 2\n3 4\n",
        "# two words\n# x y\n1.5 2\n3 4\n",
        "# x y\n# m s\n1.5 2\n3 4\n",
        "#x,y\n1.5,2\n3,4\n",
        "x    y\n===  ===\n1.5  2\n3    4\n",
        "| x | y |\n|---|---|\n| 1.5 | 2 |\n| 3 | 4 |\n",
        "% x y\n1.5 2\n3 4\n",
        "Trial 4\nx,y\n1.5,2\n3,4\n",
        "Trial 4,\n,\nx,y\n1.5,2\n3,4\n",
        "Results of the first run\nx y\n1.5 2\n3 4\n",
        "Operator,Kim\nRuns,3\n\nx,y\n1.5,2\n3,4\n",
        "Operator:,Kim\nx,y\n1.5,2\n3,4\n",
        "Inputs,\nx,y\n1.5,2\n3,4\n",
        "x,y\nm/s²,kg\n1.5,2\n3,4\n",
        "x,y\n[furlong],-\n1.5,2\n3,4\n",
        "x,y\n,°C\n1.5,2\n3,4\n",
        "x,y\n1.5,2\n3,4\nSource: our lab\n",
        "x,y\n1.5,2\n3,4\nSource: our lab,\n",
        "x,y\n1.5,2\n3,4\n\nSaved by,Kim\n",
        "x y\n1.5 2\n3 4\nSaved on 2024-05-01 by hand\n",
        "x,y\n+0.15D+01,2\n3.,4\n",
        "x,y\n1.5 kg,$2\n3 kg,$4\n",
    ],
    ids=lambda text: text[:40],
)
def test_messy_files_read_like_the_clean_one(text):
    table = read_table(text.encode())
    pd.testing.assert_frame_equal(table, pd.DataFrame(XY), check_exact=True, check_index_type=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5,2\n3,4\n", UNNAMED),
        ("Trial\n1.5 2\n3 4\n", UNNAMED),
        ("# made by a script\n1.5 2\n3 4\n", UNNAMED),
        ("1,2\n3,4\n", {"column_1": [1, 3], "column_2": [2, 4]}),
        ("1 200\n2 300\n", {"column_1": [1, 2], "column_2": [200, 300]}),
        ("1,,\n2,3,4\n5,6,7\n", {"column_1": [1, 2, 5], "column_2": [None, 3, 6], "column_3": [None, 4, 7]}),
        ('1.5 7\t"a b"\n2.5 8\t"c"\n', {"column_1": [1.5, 2.5], "column_2": [7, 8], "column_3": ["a b", "c"]}),
        ("x\n1.234\n2.345\n", {"x": [1.234, 2.345]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("Na\n1\n2\n", {"Na": [1, 2]}),
        ("1\n2\n", {"column_1": [1, 2]}),
        ("air temperature\n1\n2\n", {"air temperature": [1, 2]}),
        ("label\nrun 1\nrun 2\n", {"label": ["run 1", "run 2"]}),
        ("a,b\nc,d\ne,f\n", {"a": ["c", "e"], "b": ["d", "f"]}),
        ("x,x,x_2,,X\n1,2,3,4,5\n", {"x": [1], "x_3": [2], "x_2": [3], "column_4": [4], "X": [5]}),
        (",y\n0,5\n1,6\n", {"column_1": [0, 1], "y": [5, 6]}),
        ("x,y\n1,\n2,\n", {"x": [1, 2], "y": [None, None]}),
        ("#,y\n1,5\n2,6\n", {"#": [1, 2], "y": [5, 6]}),
        ("# of eggs,% fat\n1,5\n", {"# of eggs": [1], "% fat": [5]}),
        ("% fat,y\n1,5\n", {"% fat": [1], "y": [5]}),
        ('"air\ntemp",Zu\u0308rich\n1,5\n', {"air temp": [1], "Zürich": [5]}),
        ("depth,2019,2020\n1,5,3\n2,6,2\n", {"depth": [1, 2], "2019": [5, 6], "2020": [3, 2]}),
        ("t (s)  U (V)\n1 5\n", {"t (s)": [1], "U (V)": [5]}),
        ("sample name\tv\nrun 1\tlow\nrun 2\thigh\n", {"sample name": ["run 1", "run 2"], "v": ["low", "high"]}),
        ("x,y\n1.234,5.678\n", {"x": [1.234], "y": [5.678]}),
        ("x;y\n1.234;0,5\n", {"x": [1234], "y": [0.5]}),
        ("x;y\n1,234;0,5\n", {"x": [1.234], "y": [0.5]}),
        ("x;y\n1,234;0.5\n", {"x": [1234], "y": [0.5]}),
        ("x;y\n1.234;1\n1.234.567;2\n", {"x": [1234, 1234567], "y": [1, 2]}),
        ("x;y\n1\u00a0234,5;1'234\n", {"x": [1234.5], "y": [1234]}),
        ('x,y\n"12,34,567.5",−1e−3\n', {"x": [1234567.5], "y": [-0.001]}),
        ("x,y\ninf,1\n-Inf,2\nNaN,3\n", {"x": [np.inf, -np.inf, None], "y": [1, 2, 3]}),
        ("x,y\n?,1\n#DIV/0!,2\n-,3\n#N/A,4\n7,5\n", {"x": [None] * 4 + [7], "y": [1, 2, 3, 4, 5]}),
        ("e,y\nNa,1\nN,2\nNone,3\n-,4\nNA,5\n", {"e": ["Na", "N", "None", "-", None], "y": [1, 2, 3, 4, 5]}),
        ("country,y\nNA,1\nDE,2\n", {"country": ["NA", "DE"], "y": [1, 2]}),
        ("id,month\n007,01\n12,12\n", {"id": ["007", "12"], "month": [1, 12]}),
        ("id,y\n007,1\nNaN,2\n", {"id": ["007", None], "y": [1, 2]}),
        ("id,y\n9007199254740993,1\n,2\n", {"id": ["9007199254740993", None], "y": [1, 2]}),
        ("id,y\n0x1F,1\n0x20,2\n", {"id": ["0x1F", "0x20"], "y": [1, 2]}),
        ("id,y\n1D5,1\n2D6,2\n", {"id": ["1D5", "2D6"], "y": [1, 2]}),
        ("sieve,y\n#4,1\n#8,2\n", {"sieve": ["#4", "#8"], "y": [1, 2]}),
        ("x,y\n12 kg,1\n30 g,2\n", {"x": ["12 kg", "30 g"], "y": [1, 2]}),
        ("ok,y\nTRUE,1\nfalse,2\n", {"ok": [True, False], "y": [1, 2]}),
        ('t,y\n"a\n\n# b, ""c""",1\n5" pipe,2\n', {"t": ['a\n\n# b, "c"', '5" pipe'], "y": [1, 2]}),
        ("site,y\nA,1\nB,\n", {"site": ["A", "B"], "y": [1, None]}),
        ("site,y\nA,\nB,1\n", {"site": ["A", "B"], "y": [None, 1]}),
        ("site,y\nA,1\n,\nB,2\nC,\n", {"site": ["A", "B", "C"], "y": [1, 2, None]}),
        ("x;y\n1;1\nnan;2\n", {"x": [1, None], "y": [1, 2]}),
        ("t,y\nZu\u0308rich,1\nZürich,2\n", {"t": ["Zürich", "Zürich"], "y": [1, 2]}),
        ("PAR1,PK\n1,2\n", {"PAR1": [1], "PK": [2]}),
    ],
)
def test_names_and_values(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-02-01", "", "2024-02-13 06:30"], ["2024-02-01", None, "2024-02-13 06:30"]),
        (["2024-02-01T00:30:00+01:00", "2024-02-01T00:30:00Z"], ["2024-01-31 23:30", "2024-02-01 00:30"]),
        (["2024-02-01 00:00:00.123456789"], ["2024-02-01 00:00:00.123456789"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["2/1/24 12:05 AM", "2/13/24 1:05:30 PM"], ["2024-02-01 00:05", "2024-02-13 13:05:30"]),
        (["01.02.2024 06:30:01,5", "-"], ["2024-02-01 06:30:01.5", None]),
        (["2024/2/1", "2024.02.13 06:00 -0230"], ["2024-02-01", "2024-02-13 08:30"]),
        (
            ["1 Feb 2024", "February 13th, 2024", "05-SEP-99", "02JAN1650"],
            ["2024-02-01", "2024-02-13", "1999-09-05", "1650-01-02"],
        ),
        (["2024-02", "Mar 2024"], ["2024-02-01", "2024-03-01"]),
    ],
)
def test_dates(cells, expected):
    table = read_table(("when;y\n" + "".join(f"{cell};1\n" for cell in cells)).encode())
    assert table["when"].dtype.kind == "M"
    assert contents(table)["when"] == [stamp and pd.Timestamp(np.datetime64(stamp)) for stamp in expected]


def test_one_column_settles_the_day_order_of_another():
    assert read("a,b\n01/02/2024,02/13/2024\n")["a"] == days("2024-01-02")


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("x;y\n7;1\n1.234;2\n", "'x' has '1.234' on line 3.*decimal='.'", {"decimal": "."}, [7, 1.234]),
        ("x;y\n1.234;2\nNaN;3\n", "thousands='.'", {"thousands": "."}, [1234, None]),
        ("x,y\n(2.5),1\n(3.5),2\n", r"line 2.*'\(2.5\)'", {"text_columns": ["x"]}, ["(2.5)", "(3.5)"]),
        ("Serial,1234\ns,x\na,2\nb,3\n", "argument header=2", {"header": 2}, [2, 3]),
        ("x,y\n1,5,7\n2,6,8\n", r"names=\['row', 'x', 'y'\]", {"names": ["row", "x", "y"]}, [5, 6]),
        ("x;y\n1.234;2\n", "thousands='.'", {"thousands": "."}, [1234]),
        ('x,y\n"1,234",2\n', "'1,234' on line 2.*thousands=','", {"thousands": ","}, [1234]),
        ("x\n1,234\n", "'1,234' on line 2.*decimal=','", {"decimal": ","}, [1.234]),
        ("x;y;z\n1,234;0,5;0.5\n", "'1,234' on line 2", {"decimal": ",", "text_columns": ["z"]}, [1.234]),
        ("x,y\n01/02/2024,1\n", "'01/02/2024' on line 2.*dayfirst", {"dayfirst": False}, days("2024-01-02")),
        (
            "x\n24/01/05\n24/01/28\n",
            "date_format='%y/%m/%d'",
            {"date_format": "%y/%m/%d"},
            days("2024-01-05", "2024-01-28"),
        ),
        ("x\n13/01/2024\n01/14/2024\n", "'x' holds dates.*line 3", {"skip_lines": [3]}, days("2024-01-13")),
        (
            "x\n2024-01-05\n2024-02-30\n",
            "line 3.*'2024-02-30'",
            {"na_values": ["2024-02-30"]},
            days("2024-01-05", None),
        ),
        (
            "#c\nx,y\n1,1\n\nlost,2\n3,3\n",
            r"'x'.*line 5 \(data row 2\) has 'lost'.*na_values",
            {"na_values": ["lost"]},
            [1, None, 3],
        ),
        ("x,y\nlost,1\n2,2\n3,3\n", "'x'.*line 2.*'lost'.*text_columns", {"text_columns": ["x"]}, ["lost", "2", "3"]),
        ("s,x\na,lost\nb,2\nc,3\n", "'x'.*line 2.*'lost'", {"skip_lines": [2]}, [2, 3]),
        ("x,y\n1,1\n2,2\nlost,3\n", "'x'.*line 4.*'lost'", {"footer": 1}, [1, 2]),
        ("s,x\nOslo,T\nRome,2\nBern,3\n", "line 2.*'T'", {"na_values": ["T"]}, [None, 2, 3]),
        ("x\n(0.5)\n2\n3\n", "line 2", {"skip_lines": [2]}, [2, 3]),
        ("x\n1\n2\nlost\n", "'x'.*line 4.*'lost'", {"footer": 1}, [1, 2]),
        ('t,x\n"a\nb",1\nc,2\nd,10²\n', "line 5.*'10²'", {"footer": 1}, [1, 2]),
        ("x,y\n<0.1,1\n<0.1,1\n<0.1,1\n2,1\n3,1\n", "line 2.*'<0.1'", {"na_values": ["<0.1"]}, [None] * 3 + [2, 3]),
        ("x;y\n1,5;1\n2,5;2\n3.5;3\n", "decimal comma.*line 4.*'3.5'", {"footer": 1}, [1.5, 2.5]),
        (
            "#c\na,b\n1,2,3\n4,5,6\n",
            "Line 2 has 2 names.*line 3 has 3 fields.*names=",
            {"names": ["x", "b", "c"]},
            [1, 4],
        ),
        ("x,b,c\n1,2\n4,5\n", "3 names.*2 fields.*pad=True", {"pad": True}, [1, 4]),
        ("x,y,z\n1,2,3\n4,5\n7,8,9\n", "Line 3 has 2 fields.*pad=True", {"pad": True}, [1, 4, 7]),
        ("x,y,z\n1,2,3\n4,5,6\n7\n", "Line 4 has 1 fields", {"footer": 1}, [1, 4]),
        ("s,x,z\na,2,3\nb,5,6\nc,7\n", "Line 4 has 2 fields", {"pad": True}, [2, 5, 7]),
        ("x,y\n1,2\n3,4,5\n6,7\n", r"Line 3 has 3 fields.*skip_lines=\[3\]", {"skip_lines": [3]}, [1, 6]),
        ("s,x\na,1\nb,2\nTotal,3\n", "Line 4 starts with 'Total'.*footer=1", {"footer": 1}, [1, 2]),
        ("s,x\na,1\nMean,3\n", "footer=0", {"footer": 0}, [1, 3]),
        ("x,2019,2020\na,1.5,2.5\nb,3.5,1.5\n", "Line 1 could be names or data.*header=1", {"header": 1}, ["a", "b"]),
        ("0,1\n0.5,0.25\n", "header=False", {"header": False, "names": ["x", "y"]}, [0, 0.5]),
        ("x,400,410,420\na,1,5,3\nb,2,1,7\n", "names or data", {"header": 1}, ["a", "b"]),
        ("Key,Value\nSerial,1234\n\ns,x\na,2\nb,3\n", "header=4", {"header": 4}, [2, 3]),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "2 names.*4 fields", None, None),
        ("t v\n2024-01-01 12:00 5\n", "2 names.*3 fields", {"names": ["day", "time", "x"]}, [5]),
        ("Title\nx\n1\n2\n", "header=2", {"header": 2}, [1, 2]),
        ('x,t\n1,a\n2,"b\n3,c\n', "Line 3 opens a quote", None, None),
        ("", "empty", None, None),
        (" \n,,\n", "empty", None, None),
        ("x,y\n", "no rows", None, None),
        ("# only\n# comments\n", "no rows", None, None),
        ("<!DOCTYPE html>\n<html>\n", "HTML", None, None),
    ],
)
def test_a_doubt_is_named_and_the_argument_settles_it(text, message, options, expected):
    with pytest.raises(ValueError, match=message):
        read(text)
    if options:
        assert read(text, **options)["x"] == expected


def test_evidence_far_down_the_file_counts():
    filler = "x;y;when\n" + "1.234;1;01/02/2024\n" * 9000
    table = read_table(f"{filler}1.234,5;1;13/02/2024\n".encode())
    assert (table["x"][0], table["when"][0]) == (1234, pd.Timestamp("2024-02-01"))
    with pytest.raises(ValueError, match=r"'y'.*line 9002.*'lost'"):
        read(f"{filler}1.234,5;lost;13/02/2024\n")


def test_arguments_for_what_no_evidence_shows():
    assert read("x\n-999.0\n2.5\n", na_values=[-999]) == {"x": [None, 2.5]}
    assert read("x\n007\n", number_columns=["x"]) == {"x": [7]}
    assert read("x,y\nNA,1\n1.50,2\n", text_columns=["x"])["x"] == ["NA", "1.50"]
    assert read("x,y\n20240105,3\n", date_format="%Y%m%d") == {"x": days("2024-01-05"), "y": [3]}
    assert read("date,y\n45296.25,45296\n", date_format="excel") == {"date": days("2024-01-05 06:00"), "y": [45296]}
    assert "date_format='excel'" in read_table(b"date\n45296\n").attrs["notes"][0]
    assert read("x~y\n1.5~2\n3~4\n", sep="~") == XY


def test_many_different_words_among_numbers_are_labels():
    tickets = [str(1000 + number) for number in range(40)] + [f"{letter} 17" for letter in "ABCDEFGHIJKL"]
    assert read("ticket,y\n" + "".join(f"{ticket},1\n" for ticket in tickets))["ticket"] == tickets


def test_notes_tell_what_was_left_out():
    notes = read_table(b"Title\nx,y\nm,s\n1,2\n3,4\nThe end\n").attrs["notes"]
    assert [re.search(r"line (\d)", note)[1] for note in notes] == ["1", "3", "6"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["°C", "×", "µm", "Zürich", "café €5", "Ångström ±"])
def test_encodings(encoding, word):
    assert contents(read_table(f"{word}\tt\n1\t{word}\n".encode(encoding))) == {word: [1], "t": [word]}


@pytest.mark.parametrize("encoding", ["cp1251", "windows-1251", "UTF-8", "utf-8-sig", "utf-16-le", "shift_jis"])
def test_a_stated_encoding(encoding):
    assert contents(read_table("Масса,y\n1,2\n".encode(encoding), encoding=encoding)) == {"Масса": [1], "y": [2]}


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_numpy_savetxt(delimiter):
    values, file = np.random.default_rng(0).normal(size=(20, 3)), io.BytesIO()
    np.savetxt(file, values, delimiter=delimiter, header=delimiter.join("abc"), footer="the end")
    pd.testing.assert_frame_equal(read_table(file.getvalue()), pd.DataFrame(values, columns=[*"abc"]), check_exact=True)


def test_labels_that_differ_only_in_case_stay_apart_with_a_note():
    table = read_table(b"ward,n\nNorth,1\nSouth,2\nnorth,3\n")
    assert table["ward"].tolist() == ["North", "South", "north"]
    assert table.attrs["notes"] == ["Column 'ward' has both 'North' and 'north', which count as two values."]
