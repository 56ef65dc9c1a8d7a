import os
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from boostlab import BoostedRegressor, BoostedRegressorCV, compare

distributed = pytest.importorskip("distributed")

X = np.random.default_rng(0).random((80, 2))
y = 10 * X[:, 0] + np.sin(6 * X[:, 1]) + 0.1 * np.random.default_rng(1).normal(size=80)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # its health page listens even so
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_compare_runs_on_the_workers(client, tmp_path):
    def base(X):
        Path(tmp_path, str(os.getpid())).touch()
        return 10 * X[:, 0]

    model = BoostedRegressor("ridge", base=base, n_stages=20)
    with joblib.parallel_config(backend="dask"):
        spread = compare(model, X, y)
    assert {int(path.name) for path in tmp_path.iterdir()} == set(client.run(os.getpid).values())
    pd.testing.assert_frame_equal(spread.folds, compare(model, X, y).folds)


def test_auto_fits_on_the_workers(client, monkeypatch):
    def here(*arguments, **settings):
        pytest.fail("A candidate was fitted in the calling process.")

    serial = BoostedRegressorCV("10 * x0", cv=3, random_state=0).fit(X, y)
    monkeypatch.setattr("boostlab.auto.candidates.fit_processes", here)
    monkeypatch.setattr("boostlab.auto.candidates.fit_monotone_trends", here)
    with joblib.parallel_config(backend="dask"):
        spread = BoostedRegressorCV("10 * x0", cv=3, random_state=0).fit(X, y)
    np.testing.assert_array_equal(spread.predict(X), serial.predict(X))
    pd.testing.assert_frame_equal(spread.cv_results_, serial.cv_results_)
