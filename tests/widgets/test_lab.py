import gc
import pickle
import signal
import sys
import threading
import tracemalloc
from types import SimpleNamespace

import ipywidgets
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from panel_tools import Gated, labels, panel, status
from random_settings import HOSTILE, MODEL, OWN, table
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score

from boostlab import BoostedRegressor, Formula, Lab, LineSearch
from boostlab.charts.views import VIEWS
from boostlab.datasets import load_benchmark
from boostlab.experiment.settings import SPECS
from boostlab.learners.histogram.tree import TreeFitter


def test_the_benchmark_matches_the_regressor():
    X_train, X_test, y_train, y_test = load_benchmark(return_split=True)
    settings = {"loss": "lad", "n_stages": 5, "transformer": "standardscaler", "line_search": LineSearch("ls", 0.1)}
    lab = Lab("quantum", learner="ridge", **settings)
    expected = BoostedRegressor("ridge", base=list(X_train), **settings).fit(X_train, y_train).predict(X_test)
    assert_allclose(lab.model.predict(X_test), expected)
    held_out = lab.scores.xs("held-out", level="split")
    assert held_out.xs("base", level="model")["mae"].mean() == pytest.approx(1.3411, abs=5e-5)
    assert_allclose(held_out.xs("boosted", level="model")["r2"], r2_score(y_test, expected, multioutput="raw_values"))


def test_scrubbing_cuts_the_model_and_never_refits():
    calls = []
    lab = Lab(table(), "z", base=lambda X: calls.append(1) or 2 * X["T (K)"], n_stages=8)
    lab.widget  # noqa: B018
    before = len(calls)
    for stage in [*range(9)] * 20 + [3]:
        lab._panel.slider.widget.value = stage
    assert len(calls) == before and lab.stage == lab.model.n_stages == 3
    assert_allclose(lab.residuals["residual"], table()["z"] - lab.model.predict(table()))
    assert b"widget" not in pickle.dumps(Lab(table(), "z", base="old").model)


def test_an_error_keeps_the_last_good_run():
    lab = Lab("nuclear", n_stages=5)
    scores = lab.scores
    for bad, cause in (
        ({"base": "15 * AA"}, "Did you mean 'A'"),
        ({"base": "binding_energy"}, "given the answer"),
        ({"base": "-A", "target_transformer": "boxcox"}, "positive"),
        ({"loss": "l3"}, "Unknown loss"),
        ({"data": "missing.csv"}, "missing.csv"),
        ({"base": lambda X: 1 / 0}, "ZeroDivisionError"),
    ):
        assert cause in lab.update(**bad).error
        assert lab.scores.equals(scores) and "boostlab-error" in status(lab)
    assert "boostlab-stale" in lab.widget._dom_classes
    assert lab.update(base="8 * A", target_transformer=None).error is None
    assert "boostlab-stale" not in lab.widget._dom_classes and not lab.scores.equals(scores)
    with pytest.raises(ValueError, match="Did you mean 'learning_rate'"):
        lab.update(learnig_rate=1)


@pytest.mark.parametrize("how", ["stop", "interrupt"])
def test_a_long_fit_shows_progress_and_ends_within_a_stage(how):
    lab = Lab("engel", n_stages=50, background=True).wait()
    lab.update(learner=Gated())
    Gated.reach(3)
    assert "<progress" in status(lab)
    if how == "stop":
        lab.stop()
        Gated.permits.release()
    else:
        stop, idle = lab.session.stop, lab.session.worker.idle
        lab.session.stop = lambda: (stop(), Gated.permits.release())
        idle.wait = lambda *_: (vars(idle).pop("wait"), signal.default_int_handler(signal.SIGINT, None))
        with pytest.raises(KeyboardInterrupt):
            lab.wait()
    assert lab.wait().stage == lab.model.n_stages_ == 3
    assert "Stopped after stage 3" in status(lab)


def test_a_panel_opened_while_the_kernels_compile_holds_the_base(monkeypatch):
    compiled, grow = threading.Event(), TreeFitter.grow
    monkeypatch.setattr("boostlab.widgets.session.is_compiled", lambda: False)
    monkeypatch.setattr(TreeFitter, "grow", lambda *arguments: compiled.wait(30) and grow(*arguments))
    lab = Lab("engel", n_stages=2, background=True)
    try:
        assert panel(lab).canvas.content["scene"]["scores"]
    finally:
        compiled.set()
    assert lab.wait().stage == 2


def test_an_interrupt_in_a_synchronous_fit_keeps_its_stages():
    class Interrupted(LinearRegression):
        fits = 0

        def fit(self, X, y):
            Interrupted.fits += 1
            if Interrupted.fits == 4:
                raise KeyboardInterrupt
            return super().fit(X, y)

    lab = Lab("engel", learner=Interrupted())
    assert lab.model.n_stages_ == 3
    assert lab.update(n_stages=5).stage == 5


def test_300_random_changes_end_in_agreement():
    rng, data = np.random.default_rng(0), table()
    lab = Lab(data, "y", n_stages=4, background=True)
    lab.widget  # noqa: B018
    options = [*MODEL, *OWN, {"base": "misspelt"}, {"learning_rate": -1}]

    def change(times):
        for i in range(times):
            lab.update(**options[rng.integers(len(options))])
            if i % 3 == 0:
                lab.show(rng.choice(["overview", "inside", "misses", "targets", "runs", "data"])).wait()
                assert "drawn" not in (lab.error or "")
        lab.update(target="y", base="old", learning_rate=0.5, test_size=0.3, learner="ridge").show("overview").wait()
        gc.collect()
        return tracemalloc.get_traced_memory()[0], len(lab._panel.kit.made)

    threads = threading.active_count()
    change(240)
    tracemalloc.start()
    (memory, widgets), (memory_after, widgets_after) = change(10), change(50)
    tracemalloc.stop()
    assert memory_after - memory < 1e6 and widgets_after - widgets < 5 and threading.active_count() <= threads + 1
    assert lab.error is None
    rows = data.dropna(subset=["y", "old"])
    residuals, held_out = rows["y"] - lab.model.predict(rows), (lab.residuals["split"] == "held-out").to_numpy()
    drawn = lab.frame().query("chart == 'Residuals' and series == 'held-out'")
    assert_allclose(drawn["y"], residuals[held_out])
    settings = lab.settings
    weight = (
        np.ones(len(rows))
        * (rows[7] if settings["weights"] else 1)
        / (rows["sigma"] if settings["error_bars"] else 1) ** 2
    )
    expected = np.average(residuals.abs()[held_out], weights=weight[held_out])
    assert lab.scores.loc[("y", "held-out", "boosted"), "mae"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("in_kernel", "in_colab", "background"), [(True, False, True), (True, True, False), (False, False, False)]
)
def test_only_jupyter_fits_in_the_background(monkeypatch, in_kernel, in_colab, background):
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=object()) if in_kernel else None)
    if in_colab:
        monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    threads = []
    Lab("engel", base=lambda X: threads.append(threading.current_thread()) or X["income"], n_stages=1).wait()
    assert (threads[0] is not threading.current_thread()) == background


def test_two_labs_fit_at_once():
    labs = [Lab("concrete", n_stages=1, background=True).wait() for _ in range(2)]
    for lab, loss in zip(labs, ("ls", "lad"), strict=True):
        lab.update(n_stages=150, loss=loss)
    for lab, loss in zip(labs, ("ls", "lad"), strict=True):
        assert lab.wait().scores.equals(Lab("concrete", n_stages=150, loss=loss).scores)


@pytest.mark.parametrize("data", ["nuclear", "quantum", "engel", "wave", pytest.param(table(), id="own")])
def test_every_view_is_a_frame_and_a_figure(data):
    before, lab = dict(mpl.rcParams), Lab(data, n_stages=4).pin()
    lab.widget  # noqa: B018
    for view in VIEWS:
        assert lab.show(view).error is None
        assert not [each for each in lab.session.run.studies.values() if isinstance(each, Exception)]
        assert set(lab.frame()["chart"]) == {axes.get_title("left") for axes in lab.figure().axes} - {""}
    assert dict(mpl.rcParams) == before


def test_names_stay_text_in_matplotlib(tmp_path):
    lab = Lab(table().rename(columns={"y": r"$\nope$"}), base="old", n_stages=2).show(against=HOSTILE)
    lab.export(tmp_path / "view.svg")  # as mathematics, the name would fail to draw
    assert lab.figure().axes[1].get_xlabel() == HOSTILE


def test_one_wild_row_does_not_flatten_the_residuals():
    low, high = Lab("wave").add_outlier(5, 1e6).update(loss="lad").figure().axes[1].get_ylim()
    assert -4 < low < high < 4


def test_small_units_fill_the_charts():
    data = table().assign(y=lambda frame: frame["y"] * 1e-9)
    for view in ("overview", "misses"):
        charts = [
            axes
            for axes in Lab(data, "y", n_stages=5).figure(view).axes
            if "rrection" in axes.get_ylabel() or "esidual" in axes.get_ylabel()
        ]
        assert charts and all(1e-10 < axes.get_ylim()[1] < 1e-8 for axes in charts)


def test_an_old_target_does_not_become_an_input():
    lab = Lab(table(), "y", base="old", split="ordered", split_by="day", n_stages=1)
    assert {"day", "kind"} <= set(lab.model.columns_)
    assert "y" not in lab.update(target="z").model.columns_


def test_copies_of_a_row_are_never_parted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(1, 5, 120)}).assign(y=lambda rows: 2 * rows["x"] + rng.normal(size=120))
    lab = Lab(pd.concat([frame] * 3), base="2 * x")
    assert (lab.residuals.groupby(level=0)["split"].nunique() == 1).all()
    assert lab.verdict().verdict != "better"


def test_axes_hold_still_unless_zoomed():
    lab = Lab("two_bumps")

    def reach(stage):
        lab.stage = stage
        return lab.figure().axes[1].get_ylim()[1]

    assert reach(0) == reach(100)
    lab.show(zoom=True)
    assert reach(100) < reach(0) / 3


def test_inside_a_stage_shows_the_real_working():
    lab = Lab("wave", learner="tree", loss="lad", n_stages=3, test_size=0, regularization=0.01)
    lab.stage = 1
    before = lab.residuals["residual"]
    lab.stage = 2
    drawn = lab.frame("inside").groupby("series")
    assert_array_equal(np.sign(drawn.get_group("pseudo-residual")["y"].round(9)), np.sign(before.round(9)))
    assert drawn.get_group("chosen c")["x"].item() == lab.model.coefs_[1]
    assert drawn.get_group("chosen c")["y"].item() <= drawn.get_group("objective")["y"].min() + 1e-9


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ({"lesson": "overfitting"}, "later stages overfit"),
        ({"learner": "tree", "regularization": 0.5, "learning_rate": 1.0}, "The penalty set every coefficient after"),
        ({"noise": 0.0, "base_error": 0.0}, "fits every training row exactly"),
        ({"learner": "bagging", "oob_score": True, "n_estimators": 30, "n_stages": 1}, "out-of-bag R² is 0."),
        ({"base_error": 0.0}, "No stage clearly beat the base"),
        ({"data": table(), "target": "y", "base": "old"}, "2 rows left out for a blank in y, old"),
        (
            {"data": pd.DataFrame({"x": range(-2, 3), "y": [4, 1, 0, 1, 4]}), "base": "0", "learner": "linear"}
            | {"learning_rate": 1, "n_stages": 5, "test_size": 0},
            "nothing left that it can fit. To go further, give it a polynomial or spline basis",
        ),
    ],
)
def test_the_sentence(settings, sentence):
    assert sentence in status(Lab(**settings))


def test_only_controls_that_apply_are_shown():
    lab = Lab("engel", n_stages=2)
    assert "Quantile level" not in labels(lab)
    assert {"Quantile level", "Penalty"} <= set(labels(lab.update(loss="quantile", learner="ridge")))
    lab._panel.form.toggle("search")
    assert "Solver" not in labels(lab) and {"Solver", "Hops"} <= set(labels(lab.update(opt_method="basinhopping")))
    assert labels(Lab(controls=["loss", "max_depth"]))[:2] == ["Loss", "Tree depth"]
    assert all(spec.option.help for spec in SPECS.values())


def test_every_control_can_be_worked():
    lab = Lab("concrete", n_stages=2, transformer="polynomial", opt_method="basinhopping", niter=1, early_stopping=True)
    form, worked = (lab.widget and lab._panel.form), 0
    for drawer in ("search", "learning", "transforms", "data"):
        form.toggle(drawer)
        for widget in reversed([each for part in form.sections.values() for each in part.drawer.children]):
            before = lab.session.settings
            if isinstance(widget, ipywidgets.Dropdown) and widget.description not in ("For one column", "Monotone in"):
                widget.index = 0 if widget.index else 1
            elif isinstance(widget, ipywidgets.Checkbox):
                widget.value = not widget.value
            elif hasattr(widget, "step") and widget.description != "Degree":
                widget.value = (
                    widget.value * 0.5 if widget.value > 1 or widget.value == widget.max else widget.value + 1
                )
            else:
                continue
            assert lab.session.settings is not before, widget.description
            worked += 1
    assert worked > 18


def test_pins_and_sweeps():
    lab = Lab("engel", n_stages=5).pin()
    first = lab.scores
    lab.update(loss="lad").sweep("max_depth", [1, 2])
    assert lab.pins.to_dict("list")["Tree depth"] == ["3", "1", "2"]
    stumps = lab.frame().query("chart == 'Training error' and series == 'Tree depth 1'")["y"].iloc[-1]
    assert stumps == Lab("engel", n_stages=5, loss="lad", max_depth=1).scores.iloc[1]["mae"]
    assert lab.go_back("Run 1").scores.equals(first)


def test_python_objects_and_fitted_constants():
    data = table().dropna(subset=["old"])
    legacy = LinearRegression().fit(data[["T (K)"]], data["old"])
    lab = Lab(data, "z", base=legacy, learner=Ridge(), features=["kind"], n_stages=2).update(learner__alpha=3)
    assert_allclose(lab.residuals["base"], data["old"])
    assert lab.model.estimators_[0].alpha == 3
    lab.update(target="old", base=Formula("a * `T (K)`", {"a": 1}))
    assert lab.constants["value"].item() == pytest.approx(2)


def test_auto_has_a_band_and_the_verdict_a_plot():
    lab = Lab("wave", learner="auto")
    assert lab.frame()["series"].str.contains("90% band, holds").any()
    assert lab.update(learner=None, n_stages=30).verdict().verdict == "better"
    assert len(lab.verdict().plot(learning_curve=True).axes) == 2


def test_the_bundle_has_a_still_and_closing_frees_the_widgets():
    lab = Lab(n_stages=3)
    assert lab._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")
    scores, made = lab.scores, list(lab._panel.kit.made)
    lab.close()
    assert all(widget.comm is None for widget in made) and lab.session.run is None
    assert lab.scores.equals(scores)
