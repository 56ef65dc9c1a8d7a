import os
import sys
import time
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest

from boostlab import BoostedRegressor, compare, jobs
from boostlab.jobs import pulse, run_jobs


def inner():
    pulse()
    return run_jobs([partial(time.sleep, 0.01)] * 2, label="Inner")


def test_only_a_long_outermost_call_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run_jobs([inner] * 2, label="Outer")
    monkeypatch.setattr(jobs, "QUIET_SECONDS", 0)
    run_jobs([inner] * 2, progress=False, label="Outer")
    assert capsys.readouterr() == ("", "")
    run_jobs([inner] * 2, label="Outer")
    shown = capsys.readouterr().err
    assert "Outer" in shown and "Inner" not in shown


def test_a_log_or_a_pipe_gets_no_bar(monkeypatch, capfd):
    monkeypatch.setattr(jobs, "QUIET_SECONDS", 0)
    run_jobs([inner] * 2, label="Outer")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_each_backend_gives_the_serial_verdict(backend):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((100, 2)), columns=["x", "z"])
    y = 10 * X["x"] + X["z"] + rng.normal(0, 0.3, 100)
    model, counts = BoostedRegressor(base="10 * x", n_stages=5, random_state=0), []
    serial = compare(model, X, y, random_state=0)
    with joblib.parallel_config(backend, n_jobs=2):
        spread = compare(model, X, y, random_state=0, progress=lambda *count: counts.append(count))
        processes = run_jobs([os.getpid] * 2)
    assert spread.sentence == serial.sentence
    assert counts[-1][0] == counts[-1][1]
    assert (os.getpid() in processes) == (backend == "threading")
