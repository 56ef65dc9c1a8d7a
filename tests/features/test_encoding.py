import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context

from boostlab.boosting.splits import make_splitter, split_table
from boostlab.features import make_transform
from boostlab.features.columns import column_kind
from boostlab.features.encoding import TableEncoder, depends_on_target
from boostlab.features.identifiers import group_labels, row_identifiers
from boostlab.features.lineage import trace


def for_trees():
    return TableEncoder("trees", fill=False, scale=False)


def encoded(X, *arguments, **settings):
    encoder = for_trees()
    return pd.DataFrame(encoder.fit_transform(X, *arguments, **settings), columns=encoder.get_feature_names_out())


def shops(rows=3000, levels=100, size=2.0):
    rng = np.random.default_rng(0)
    which, effects = rng.integers(levels, size=rows), rng.normal(0, size, levels)
    return pd.DataFrame({"shop": which.astype(str)}), effects[which], rng.normal(size=rows)


@pytest.mark.parametrize("form", ["naive", "zoned", "text", "text with offsets", "category"])
def test_calendar_parts_follow_the_columns_own_clock(form):
    times = pd.Series(pd.date_range("2023-01-01", periods=1500, freq="431min", tz="Australia/Sydney"))
    naive = times.dt.tz_localize(None)
    forms = {"naive": naive, "zoned": times, "text": naive.astype(str), "text with offsets": times.astype(str)}
    table = encoded((forms | {"category": naive.astype(str).astype("category")})[form].to_frame("at"))
    assert_allclose(table["at (hour)"], times.dt.hour + times.dt.minute / 60)
    assert_array_equal(table["at (weekday)"], times.dt.day_of_week)
    assert_array_equal(table["at (time of year)"], times.dt.day_of_year - 1)


@pytest.mark.parametrize(
    ("step", "count", "parts"),
    [
        ("h", 30, []),
        ("h", 100, ["hour"]),
        ("D", 10, []),
        ("D", 200, ["weekday"]),
        ("D", 365, ["weekday", "time of year"]),
        ("MS", 12, ["time of year"]),
        ("YS", 20, []),
    ],
)
def test_only_cycles_that_the_rows_cover_become_parts(step, count, parts):
    X = pd.DataFrame({"at": pd.date_range("2021", periods=count, freq=step)})
    assert list(encoded(X)) == [*(f"at ({part})" for part in parts), "at"]


def test_blank_dates_and_words_among_them():
    X = pd.DataFrame({"day": [*pd.date_range("2021", periods=400).astype(str), None, "unknown"]})
    assert encoded(X).isna().sum().tolist() == [2, 2, 2]
    assert np.isfinite(TableEncoder().fit_transform(X, np.arange(402))).all()
    for blank in (None, np.nan, pd.NaT, ""):
        assert np.isnan(for_trees().fit(X).transform(pd.DataFrame({"day": [blank]}))).all()
    assert [column_kind(pd.Series(each)) for each in (["2020", "2021"], ["2020-01-01", "lot 7"])] == ["text", "text"]


def test_splits_on_calendar_parts_are_stated_in_words():
    X = pd.DataFrame({"at": pd.date_range("2021", periods=2000, freq="5h")})
    hour, weekday, season, _ = trace([for_trees().fit(X)], X.columns)
    assert weekday.sides(4.5) == ("at is Mon to Fri", "at is Sat or Sun")
    assert (hour.sides(6.5)[0], season.sides(31.5)[0]) == ("at (hour) ≤ 06:30", "at (time of year) ≤ 1 Feb")


@pytest.mark.parametrize(
    ("miss", "earliest", "latest"),
    [(np.arange(300.0), 280, 299), (np.arange(300) > 200, 201, 299), (np.arange(300) >= 297, 0, 290)],
    ids=["trend", "step", "a bad last few days"],
)
def test_later_rows_take_a_time_that_speaks_for_them(miss, earliest, latest):
    days = pd.DataFrame({"day": pd.date_range("2021", periods=400)})
    encoder = for_trees().fit(days[:300], 5 * miss + np.random.default_rng(0).normal(size=300))
    times = encoder.transform(days)[:, -1]
    assert (np.diff(times[:300]) == 86_400).all() and np.ptp(times[300:]) == 0
    assert times[earliest] <= times[-1] <= times[latest]


def test_effects_are_out_of_fold_and_calibrated():
    X, effect, noise = shops(levels=600)
    column = encoded(X, effect + noise)["shop"]
    assert abs(np.corrcoef(column - effect, noise)[0, 1]) < 0.05  # in-sample means give 0.45
    assert np.polyfit(column, effect, 1)[0] == pytest.approx(1, abs=0.05)


def test_other_columns_add_no_noise_to_effects():
    X, effect, noise = shops()
    X["x"] = np.random.default_rng(1).normal(size=len(X))
    assert np.std(encoded(X, effect + noise + 6 * np.sin(X["x"]))["shop"] - effect) < 0.3  # plain means give 0.75


def test_slopes_that_differ_by_level_get_a_column():
    X, slope, noise = shops()
    X["x"], X["idle"] = np.random.default_rng(1).normal(size=(2, len(X)))
    table = encoded(X, slope * X["x"] + noise)
    assert np.corrcoef(table["shop (effect 2)"], slope)[0, 1] > 0.95
    assert list(encoded(X, slope + noise)) == list(X)


def test_effects_respect_weights_groups_and_time():
    X, effect, noise = shops()
    spoilt = np.arange(len(X)) % 2 == 0
    column = encoded(X, np.where(spoilt, -effect, effect) + noise, np.where(spoilt, 1e-6, 1))["shop"]
    assert np.corrcoef(column, effect)[0, 1] > 0.95
    assert not encoded(X, effect, splitter=make_splitter(X, None, groups=X["shop"].astype(int) // 5)).any(axis=None)
    runs = pd.DataFrame({"shop": (np.arange(3000) // 30).astype(str)})  # no shop comes back later
    assert not encoded(runs, np.repeat(noise[:100], 30), splitter=make_splitter(runs, "ordered")).any(axis=None)


def test_effects_on_counts_are_observed_over_expected():
    X, effect, _ = shops(20_000, size=0.3)
    rng = np.random.default_rng(1)
    expected = rng.lognormal(0, 1.5, len(X))
    y = rng.poisson(expected * np.exp(effect))
    encoder = for_trees()
    encoder.fit_transform(X, y - expected, curvature=expected)
    ratios = pd.Series(y).groupby(X["shop"]).transform("sum") / pd.Series(expected).groupby(X["shop"]).transform("sum")
    assert_allclose(encoder.transform(X)[:, 0], ratios - y.sum() / expected.sum(), atol=0.05)


def test_a_new_value_has_the_average_effect_and_a_blank_stays_blank():
    X, effect, noise = shops()
    assert_array_equal(
        for_trees().fit(X, effect + noise).transform(pd.DataFrame({"shop": ["new", None]})), [[0], [np.nan]]
    )


def test_labels_of_groups_are_hidden_but_their_properties_stay():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    X = pd.DataFrame({"name": groups.astype(str), "run": 7 * groups, "rig": groups, "mass": rng.random(30)[groups]})
    X["site"] = np.where(groups < 9, "north", "south")
    assert group_labels(X, groups, rng.normal(size=90)) == [0, 1, 2]
    assert group_labels(X, groups, np.sqrt(groups)) == [0, 1]  # the count is a quantity
    splitter = make_splitter(X, None, "run")
    assert depends_on_target(X[["run"]], splitter) and not depends_on_target(X[["run", "site"]])
    assert encoded(X, rng.normal(size=90), splitter=splitter).any().tolist() == [False] * 3 + [True] * 3
    assert make_transform("boxcox", ["run", "mass"]).fit_transform(X, splitter=splitter).shape == (90, 6)


def test_row_numbers_and_ids():
    rng, count = np.random.default_rng(0), np.arange(100)
    X = pd.DataFrame({"Unnamed: 0": count, "PassengerId": rng.permutation(9000)[:100], "n": count, "x": count})
    X = X.assign(tag=count.astype(str), day=pd.date_range("2020", periods=100).astype(str), atomic_number=count + 200)
    always = ["Unnamed: 0", "PassengerId", "tag"]
    for honest in (count**2, count + rng.normal(0, 0.1, 100), rng.normal(size=100)):
        assert list(row_identifiers(X, honest)) == always
    assert "sorting by the target" in row_identifiers(X, np.sort(rng.normal(size=100)))["n"]
    assert "x" not in row_identifiers(X, 1.0 * (count > 50))


def test_dates_hold_out_the_latest_rows_unless_the_user_chooses():
    days = pd.date_range("2020", periods=40)
    table = pd.DataFrame({"born": days - pd.Timedelta(weeks=999), "visit": days[::-1].astype(str), "x": range(40)})
    table.loc[0, "visit"] = None
    assert list(split_table(table)[1].index) == list(range(1, 11))
    assert "'visit'" in make_splitter(table, None).note
    assert [make_splitter(table, *choice).kind for choice in [("shuffled",), (None, "x")]] == ["shuffled", "grouped"]


def test_sparse_input_stays_sparse_for_the_default_tree():
    X = sparse.csr_array((10**5, 10**5))
    assert for_trees().fit(X).transform(X) is X


@pytest.mark.parametrize("name", ["spline", "tree_embedding"])
def test_pandas_output(name):
    X = pd.DataFrame({"x": np.arange(20.0), "kind": ["a", "b"] * 10})
    transform = make_transform(name).set_params(random_state=0)
    expected = transform.fit_transform(X)
    with config_context(transform_output="pandas"):
        assert_array_equal(transform.fit_transform(X), expected)
        assert list(transform.transform(X))[-1] == "kind is b"
