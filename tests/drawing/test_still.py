import shutil
import subprocess
import warnings

import numpy as np
import pytest

from boostlab.drawing import still
from boostlab.drawing.scene import Axis, Chart, Mark, Scene, Table, number


def texts(tile):
    return [text.get_text() for text in still.figure(Scene([tile], 0), 0).axes[0].texts]


@pytest.mark.parametrize("format", still.FORMATS)
def test_japanese_and_chinese_names_are_drawn(format):
    if not (shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh-cn"])):
        pytest.skip("No Chinese font is installed")
    span = np.array([0.0, 1.0])
    line = Mark("line", {"x": span, "y": span}, label="きおん")
    chart = Chart("温度", Axis("压力", span, ticks=[(0.5, "東京")]), Axis("強度 (MPa)", span), [line])
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each letter that it cannot draw
        figure = still.figure(Scene([chart, Table("表", ["名前"], [["値"]])], 0), 0, "データ")
        figure.supxlabel("说明")
        assert still.to_bytes(figure, format)


def test_columns_and_names_that_are_cut_are_marked():
    names = [f"column{i}" for i in range(30)]
    drawn = texts(Table("", names, [["x" * 50, *names[1:]]], wide=True))
    assert f"+{30 - len(set(drawn[: len(drawn) // 2]) & set(names))} more" in drawn and f"{'x' * 31}…" in drawn
    assert texts(Table("", names[:11], [], wide=True)) == names[:11]


@pytest.mark.parametrize("shortfall", [1e-2, 1e-4, 1e-7, 1e-9])
def test_close_values_of_r2_are_told_apart(shortfall):
    assert number(1 - 0.95 * shortfall) != number(1 - 0.93 * shortfall)
