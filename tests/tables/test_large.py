"""Large files are split in blocks, which must change no result."""

import numpy as np
import pandas as pd
import pytest

from boostlab.tables import delimited, read_table

HEADER = "x,n,zip,site,when,ok,y\n"
ROW = '0.1,5,90210,"a, b",2024-02-01,True,2.5\n'


def outcome(source):
    try:
        table = read_table(source, name="table")
    except ValueError as error:
        return str(error)
    return table[-5:].to_csv(), table.dtypes.to_dict(), table.attrs


@pytest.mark.parametrize("above", ["", '# a "note\n', "Title\n\n"])
@pytest.mark.parametrize(
    "late",
    [
        ROW,
        "NA,,,,,,7\n",
        "1,2.5,90210, NA ,2024-02-01 06:00,False,\n",
        '1,2,90210,"two\nlines",2024-02-01,True,\n',
        "1,2,90210,c,2024-02-01,True\n",
        "1,2,90210,c,2024-02-01,True,3,4\n",
        "1,2,01234,c,2024-02-01,True,3\n",
        "1,2,90210,007,13/02/2024,true,3\n",
        "lost,2,90210,c,2024-02-01,True,3\n",
        '"1,5",2,90210,c,2024-02-01,True,3\n',
        "1,0x1F,90210,c,2024-02-01,True,3\n",
        "1,9007199254740993,90210,c,2024-02-01,True,3\n1,,90210,c,2024-02-01,True,3\n",
        '1,2,90210, "c",2024-02-01,True,3\n',
        '1,2,90210,"c,2024-02-01,True,3\n',
        "1,2,90210,Zürich,2024-02-01,True,3\n",
        ",,,Total,,,3\n",
        ",,,,,,\n",
        "# comment\n",
        "\nThe end\n",
    ],
)
def test_blocks_change_nothing_about_a_surprise_in_the_last_rows(above, late, tmp_path, monkeypatch):
    path = tmp_path / "table.csv"
    path.write_bytes((above + HEADER + ROW * 60 + late).encode("cp1252"))
    expected = outcome(path)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 500)
    assert outcome(path) == expected


def test_a_large_file_reads_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60_000, 5)) * 10.0 ** rng.integers(-300, 300, (60_000, 5))).add_prefix("x")
    table = table.assign(id="007", site=rng.choice(["a, b", "Na"], len(table)), gaps=table["x0"].where(table["x1"] > 0))
    table.to_csv(tmp_path / "table.csv", index=False)
    for source in (tmp_path / "table.csv", (tmp_path / "table.csv").read_bytes()):
        pd.testing.assert_frame_equal(read_table(source), table, check_exact=True, check_index_type=True)
