import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from boostlab import Lab
from boostlab.charts.bins import Bins, Outcomes, along_column


def draw(kind, mean, rng):
    if kind == "events":
        return rng.binomial(1, mean).astype(float)
    counts = rng.poisson(mean * (rng.gamma(0.5, 2, len(mean)) if kind == "overdispersed" else 1))
    return rng.gamma(2 * counts, 0.5) if kind == "amounts" else counts.astype(float)


@pytest.mark.parametrize("kind", ["events", "counts", "overdispersed", "amounts"])
@pytest.mark.parametrize("level", [0.02, 0.4])
def test_error_bars_hold_the_true_rate(kind, level):
    rng, n_bins, size = np.random.default_rng(0), 600, 200
    mean, weight = level * rng.uniform(0.5, 1.5, n_bins * size), rng.uniform(0.5, 2, n_bins * size)
    bins = Bins(np.repeat(np.arange(n_bins), size), n_bins)
    outcomes = Outcomes(draw(kind, mean, rng), 1.3 * mean, weight, np.ones(len(mean)), kind == "events")
    _, low, high = outcomes.observed(bins)
    truth = outcomes.rates(bins, mean)
    assert 0.93 < np.mean((low <= truth) & (truth <= high)) < 0.997


def test_plain_events_get_clopper_and_pearsons_interval():
    y = np.r_[np.ones(30), np.zeros(70), np.zeros(100)]
    outcomes = Outcomes(y, np.full(200, 0.2), np.ones(200), np.ones(200), True)
    _, low, high = outcomes.observed(Bins(np.repeat([0, 1], 100), 2))
    assert_allclose(np.c_[low, high], [stats.binomtest(k, 100).proportion_ci() for k in (30, 0)])


def test_blanks_ties_and_many_levels():
    bins, places, _ = along_column(pd.Series([1, 1, 5, np.nan]), "x", 10)
    assert list(places) == [1, 5] and list(bins.sums(np.ones(4))) == [2, 1]
    bins, _, axis = along_column(pd.Series([f"shop {i % 40}" for i in range(400)]), "shop", 10)
    assert axis.ticks[-1][1] == "29 others" and bins.sums(np.ones(400))[-1] == 290


def claims(n=6000):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"zone": rng.choice(list("abc"), n), "years": rng.uniform(0.1, 2, n)})
    return table.assign(y=rng.poisson(table["years"] * np.where(table["zone"] == "a", 0.4, 0.1)))


def test_rates_are_those_of_all_held_out_rows_at_each_stage():
    table = claims()
    lab = Lab(table, "y", exposure="years", n_stages=20).show(against="zone")
    for lab.stage in (0, 20):
        rows = lab.residuals.join(table).query("split == 'held-out'").groupby("zone")
        drawn = lab.frame().query("chart == 'By zone'").groupby("series")["y"]
        assert_allclose(drawn.get_group("held-out"), rows["y"].sum() / rows["years"].sum())
        assert_allclose(drawn.get_group("boosted"), rows["prediction"].sum() / rows["years"].sum(), rtol=1e-6)
        bins = lab.frame().query("chart == 'Observed against expected' and series == 'held-out'")
        assert bins["y"].count() == 1 if lab.stage == 0 else bins["y"].count() >= 2  # equal rates share a bin


def test_counts_show_deviance_residuals():
    lab = Lab(claims(900), "y", exposure="years", n_stages=5)
    rows = lab.residuals.query("split == 'held-out'")
    y, mean = rows["measured"], rows["prediction"]
    deviance = 2 * (stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mean))
    drawn = lab.frame().query("chart == 'Deviance residuals' and series == 'held-out'")["y"]
    assert_allclose(np.sort(drawn), np.sort(np.sign(y - mean) * np.sqrt(deviance)))


@pytest.mark.parametrize("loss", ["auto", "ls"])
def test_yes_and_no_are_never_drawn_against_a_diagonal(loss):
    table = claims(900).assign(y=lambda rows: (rows["y"] > 0) * 1)
    charts = set(Lab(table, "y", loss=loss, n_stages=2).frame()["chart"])
    assert "Observed against expected" in charts and "Fit" not in charts
