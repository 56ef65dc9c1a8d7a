"""New rows are read as the table was."""

import pandas as pd
import pytest

from boostlab.tables import OptionNeeded, read_like, read_table


def again(old, new, options=None, **own):
    table = read_like(new.encode(), read_table(old.encode(), **options or {}), options, **own)
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in table.items()}


def test_options_tied_to_lines_do_not_carry_over():
    rows = "".join(f"{number},1\n" for number in range(10))
    options = {"skip_lines": [7], "footer": 1, "header": 2}
    assert again(f"Title\nx,y\n{rows}", f"x,y\n{rows}", options)["x"] == list(range(10))


def test_missing_marks_and_the_day_order_carry_over():
    options = {"dayfirst": True, "na_values": [-999]}
    new = again("day,t,y\n01/02/2024,5,1\n", "day,t\n03/04/2024,-999\n", options)
    assert new == {"day": [pd.Timestamp("2024-04-03")], "t": [None]}


def test_what_the_first_file_proved_settles_the_second():
    new = again("day;x\n02/13/2024;0,5\n", "day;x\n03/04/2024;1.250\n")
    assert new == {"day": [pd.Timestamp("2024-03-04")], "x": [1250]}


@pytest.mark.parametrize(
    ("old", "options"),
    [("x;y\n1,250;1\n", {"decimal": ","}), ("x:y\n1.5:1\n", {"sep": ":"}), ("b,a\n1,2\n", {"names": ["y", "x"]})],
)
def test_a_clean_file_reads_whatever_the_first_needed(old, options):
    assert again(old, "x,y\n1.125,2\n", options) == {"x": [1.125], "y": [2]}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x\ty\n1.250\t1\n", {"thousands": "."}),
        ("x:y\n1.5:1\n", {"sep": ":"}),
        ("1,2\n3,4\n", {"names": ["x", "y"]}),
        ("x,2019,2020\na,1.5,2.5\nb,3.5,1.5\n", {"header": 1}),
        ("x,y\n007,1\n", {"number_columns": ["x"]}),
        ("x,y\nNA,1\n1.50,2\n", {"text_columns": ["x"]}),
        ("x,y\n24/01/05,1\n24/01/28,2\n", {"dayfirst": True}),
        ("site,y\nNA,1\nnorth,2\n", {}),
        ("country,y\nNA,1\nDE,2\n", {}),
    ],
)
def test_the_first_file_reads_the_same_again(text, options):
    table = read_table(text.encode(), **options)
    pd.testing.assert_frame_equal(read_like(text.encode(), table, options), table)


def test_columns_keep_their_names_and_kinds():
    old = "Plot,code,n,y\nA1,NA,7,1\nB2,DE,8,2\n"
    assert again(old, "plot,CODE,n\n02,NA,007\nNA,,1\n") == {"Plot": ["02", None], "code": ["NA", None], "n": [7, 1]}


def test_a_table_that_came_from_no_file():
    table = pd.DataFrame({"plot": pd.Categorical(["01", "02"]), 0: [1.5, 2.5]})
    assert read_like(b"plot,0\n02,3\n", table).to_dict("list") == {"plot": ["02"], "0": [3]}


def test_a_word_where_the_table_had_numbers_is_named():
    with pytest.raises(OptionNeeded, match=r"'x' holds numbers.*line 2.*na_values=\[-9, 'lost'\]"):
        again("x,y\n1,2\n", "x,y\nlost,2\n", {"na_values": [-9]})


def test_the_new_files_own_options_come_first():
    new = again("day\n13/02/2024\n", "day\n03/04/2024\n05/04/2024\n", dayfirst=False, footer=1)
    assert new == {"day": [pd.Timestamp("2024-03-04")]}
    with pytest.raises(ValueError, match="no reading option 'day_first'"):
        again("x\n1\n", "x\n1\n", day_first=True)
