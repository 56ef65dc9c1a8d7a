import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict

from boostlab import BoostedClassifier, BoostedRegressor, compare


def judged(table, model=None, **settings):
    return compare(model or BoostedRegressor(base="prior"), table.drop(columns="y"), table["y"], **settings)


def remedied(table, finding):
    return judged(table.drop(columns=list(finding.drop)), split=finding.split, split_by=list(finding.split_by) or None)


def plain(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.random(rows)})
    table["prior"] = 20 + 3 * table["x"]
    return table.assign(y=table["prior"] + rng.normal(0, 0.5, rows))


def drift():
    wander = np.convolve(np.random.default_rng(2).normal(size=739), np.ones(40), "valid") / 3
    table = plain(700).assign(day=pd.date_range("2022", periods=700))
    return table.assign(y=table["y"] + wander)


def specimens():
    rng, which = np.random.default_rng(5), np.repeat(np.arange(60), 6)
    table = plain(360).assign(specimen=[f"S{i}" for i in which], mass=rng.uniform(1, 2, 60)[which])
    return table.assign(y=table["y"] + rng.normal(0, 2, 60)[which])


def test_later_rows_are_held_out_by_default():
    result = judged(drift())
    assert (result.split, result.verdict != "better") == ("ordered", True)
    assert "latest rows by 'day'" in result.sentence
    assert judged(drift(), cv=TimeSeriesSplit(3)).split == "ordered"


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (drift(), {"split": "shuffled"}),
        (drift(), {"cv": KFold(3, shuffle=True, random_state=0)}),
        (drift().assign(day=range(700)), {}),
        (drift().sample(frac=1, random_state=0), {"split": "ordered"}),
    ],
)
def test_a_shuffled_gain_on_a_drift_is_qualified(table, settings):
    (finding,) = judged(table, **settings).findings
    assert (finding.split, finding.split_by) == ("ordered", ("day",))
    assert remedied(table, finding).verdict != "better"


def test_a_date_in_three_columns():
    days = drift()["day"].dt
    (finding,) = judged(drift().assign(day=days.day, month=days.month, year=days.year)).findings
    assert (finding.split, finding.split_by) == ("ordered", ("year", "month", "day"))


@pytest.mark.parametrize("as_text", [False, True])
def test_a_missed_weekend_is_mended_on_later_days(as_text):
    table = plain(700).assign(day=pd.date_range("2022", periods=700))
    y = table.pop("y") - 4 * (table["day"].dt.day_of_week >= 5)
    table["day"] = table["day"].astype(str) if as_text else table["day"]
    model = BoostedRegressor(base="prior").fit(table[:500], y[:500])
    assert np.abs(model.predict(table[500:]) - y[500:]).mean() < 0.47  # the noise alone gives 0.4


def test_six_dates_are_enough_for_early_stopping_inside_the_folds():
    table = plain(120).assign(day=pd.date_range("2022", periods=6).repeat(20))
    assert judged(table, BoostedRegressor(base="prior", early_stopping=True)).split == "ordered"


def test_many_categories():
    rng = np.random.default_rng(6)
    which = rng.integers(200, size=6000)
    X = pd.DataFrame({"shop": [f"shop {i}" for i in which], "prior": rng.normal(50, 5, 6000)})
    y = X["prior"] + rng.normal(0, 2.5, 200)[which] + rng.normal(size=6000)
    errors = BoostedRegressor(base="prior").fit(X[:4500], y[:4500]).predict(X[4500:]) - y[4500:]
    assert np.sqrt(np.mean(errors**2)) <= 1.08


@pytest.mark.parametrize(
    ("table", "name"),
    [
        (specimens(), "specimen"),
        (specimens().assign(specimen=np.repeat(np.arange(60), 6)), "specimen"),
        (specimens().drop(columns="specimen"), "mass"),
    ],
)
def test_a_gain_that_new_specimens_lack(table, name):
    result = judged(table)
    assert result.sentence.startswith("Boosting cut the error by")
    assert f"values of {name!r} that the model has seen: for new ones there is no" in result.sentence
    assert result.cautions == [each.sentence for each in result.findings]
    assert remedied(table, result.findings[0]).verdict != "better"


@pytest.mark.parametrize("name", ["Unnamed: 0", "n"])
def test_a_row_number_is_named(name):
    table = plain().sort_values("y").assign(**{name: range(300)})
    (finding,) = judged(table.assign(prior=20 + 2.5 * table["x"])).findings
    assert finding.drop == (name,) and repr(name) in finding.sentence


@pytest.mark.parametrize("base", ["prior", None])
@pytest.mark.parametrize("form", ["y", "1.8 * y + 32", "log(y)", "y > 21"])
def test_a_copy_of_y_is_named(form, base):
    table = plain().eval(f"other = {form}")
    table["prior"] += np.random.default_rng(0).normal(0, 2, 300)
    result = judged(table.drop(columns="x"), BoostedRegressor(base=base, n_stages=30))
    assert [each.drop for each in result.findings] == [("other",)]


def test_the_bases_own_error_among_the_inputs():
    assert "exactly the base + 'error'" in judged(plain().eval("error = y - prior")).sentence


def test_a_base_on_the_wrong_scale():
    table = plain()
    (caution,) = judged(table.assign(prior=np.log(table["prior"]))).cautions
    assert "worse than a constant" in caution


def test_a_base_that_has_seen_the_rows():
    own, others = (plain(rows, seed).drop(columns="prior") for rows, seed in [(300, 0), (2000, 1)])
    for fitted_to, n_cautions in ((own, 1), (others, 0)):
        base = RandomForestRegressor(10, random_state=0).fit(fitted_to[["x", "z"]], fitted_to["y"])
        result = judged(own.assign(extra="a"), BoostedRegressor(base=base, n_stages=5), cv=2)
        assert ["seen these rows" in each for each in result.cautions] == [True] * n_cautions
    base = LinearRegression().fit(own[["x"]], own["y"])  # it gains nothing from having seen them
    assert not judged(own, BoostedRegressor(base=base, n_stages=5)).cautions


def sound_tables():
    count, table = np.arange(200), plain()
    yield pd.DataFrame({"x": count, "prior": count / 5, "y": count / 5 + (count / 60) ** 2})
    yield pd.DataFrame({"time": count, "prior": count / 5, "y": count / 5 + np.sin(count / 9)})
    yield table.eval("y = y + 2 * sin(6 * z)").sort_values("z").assign(id=range(300))
    yield table.eval("y = y + 2 * sin(6 * z)").sort_values("y")
    yield table.assign(age=(60 * table["z"]).round()).eval("y = y + age / 10 - 3").drop(columns="z")
    yield table.assign(kind=np.where(table["z"] > 0.5, "a", "b")).eval("y = y + 4 * (z > 0.5) - 2")


@pytest.mark.parametrize("table", list(sound_tables()))
def test_a_sound_table_gets_no_caution(table):
    result = judged(table)
    assert (result.verdict, result.cautions, result.sentence) == ("better", [], result.headline)


def test_a_small_pattern_on_a_large_level():
    table = plain().assign(prior=1e9)
    assert judged(table.assign(y=1e9 + 1e-4 * np.sin(6 * table["z"]))).verdict == "better"


def rare(kind, ratio=1.0):
    rng, table = np.random.default_rng(1), plain(1500)
    table["prior"] = 1 / (1 + np.exp(2 - 0.5 * table["x"]))
    mean = table["prior"] * np.where(table["z"] > 0.8, ratio, 1)
    return table.assign(y=rng.poisson(mean) if kind == "counts" else rng.binomial(1, mean.clip(0, 1)))


@pytest.mark.parametrize("kind", ["counts", "events"])
def test_predicting_zero_is_no_gain(kind):
    result = judged(rare(kind), BoostedRegressor(base="prior", loss="lad"))
    assert result.table["mae"]["boosted"] < result.table["mae"]["base"]
    assert (result.measure, result.verdict) == ("squared error", "worse")


def test_sparse_counts_with_a_pattern_beat_a_base_of_zero():
    assert judged(rare("counts", 8).assign(prior=0.0), BoostedRegressor(base="prior", n_stages=30)).verdict == "better"


def test_counts_with_exposure_are_judged_by_deviance():
    table, cv = rare("counts", 6).assign(years=np.linspace(0.5, 2, 1500)), KFold(3)
    table["prior"] /= table["years"]
    model = BoostedRegressor(base="prior", loss="auto", exposure="years", n_stages=20)
    result = judged(table, model, cv=cv)
    boosted = cross_val_predict(model, table.drop(columns="y"), table["y"], cv=cv)
    expected = [mean_poisson_deviance(table["y"], each) for each in (table["prior"] * table["years"], boosted)]
    assert result.table["loss"][["base", "boosted"]].tolist() == pytest.approx(expected)
    assert result.headline.startswith("Boosting cut the Poisson deviance")


def test_a_classifier_is_judged_by_log_loss():
    table = rare("events", 6).eval("prior = 1 - (1 - prior) ** 2")
    result = judged(table.assign(y=np.where(table["y"], "yes", "no")), BoostedClassifier(base="prior", n_stages=20))
    assert result.table["loss"]["base"] == pytest.approx(log_loss(table["y"], table["prior"]))
    assert (result.verdict, result.cautions) == ("better", [])


def test_arrays_and_sparse_input():
    table = specimens().drop(columns="specimen")
    X, y = table[["prior", "mass"]].to_numpy(), table["y"].to_numpy()
    model = BoostedRegressor(base=0, n_stages=30)
    dense = compare(model, X, y)
    assert dense.findings[0].split_by == (1,)
    assert compare(model, sparse.csr_array(X), y).gain == pytest.approx(dense.gain)


def test_pandas_output_on_a_table_with_text():
    table = specimens()
    X, y, model = table.drop(columns="y"), table["y"], BoostedRegressor(base="prior", n_stages=5, random_state=0)
    expected = model.fit(X, y).predict(X)
    with config_context(transform_output="pandas"):
        assert np.array_equal(model.fit(X, y).predict(X), expected)
