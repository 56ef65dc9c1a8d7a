"""Any sequence of commands leaves a panel that shows a fresh fit of its settings, and can be undone step by step."""

import tempfile
import warnings
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from panel_tools import control, panel, status
from random_settings import MODEL, OWN, SIMULATED, table

from boostlab import Lab

BAD = [{"loss": "l3"}, {"base": "misspelt"}, {"learning_rate": -1}, {"data": "missing.csv"}, {"split": "range"}]
TABLES = [{"data": table()}, {"data": "wave"}, {"data": "engel"}]


class Machine(RuleBasedStateMachine):
    """Its own record of the steps is two plain lists."""

    @initialize(background=st.booleans(), shown=st.booleans())
    def open(self, background, shown):
        self.lab, self.background, self.shown = Lab(table(), n_stages=3, background=background), background, shown
        self.past, self.future, self.pinned = [], [], {}

    def teardown(self):
        self.lab.close()

    def snapshot(self):
        return self.lab.settings, list(self.lab.pins.index), self.lab.lesson

    def step(self, act):
        before = self.snapshot()
        act()
        if self.lab.session.refusal:
            assert self.snapshot() == before
        else:
            self.past.append(before)
            self.future.clear()

    @rule(changes=st.lists(st.sampled_from([*MODEL, *OWN, *SIMULATED]), min_size=1, max_size=3))
    def update(self, changes):
        for change in changes:  # in the background, each overtakes the fit before it
            self.step(lambda change=change: self.lab.update(**change))

    @rule(change=st.sampled_from(BAD) | st.sampled_from(TABLES))
    def upset(self, change):
        self.step(lambda: self.lab.update(**change))

    @rule(change=st.sampled_from(MODEL), resumes=st.booleans())
    def stop(self, change, resumes):
        self.step(lambda: self.lab.update(**change))
        self.lab.stop().wait()
        if resumes:
            self.lab.resume()

    @rule(name=st.sampled_from(["line_search", None]))
    def lesson(self, name):
        self.step(lambda: self.lab.start_lesson(name))

    @rule()
    def reset(self):
        self.step(self.lab.reset)

    @rule(share=st.floats(0, 1), view=st.sampled_from(["overview", "inside", "runs", "data"]))
    def look(self, share, view):
        self.lab.show(view).stage = round(share * self.lab.stage)

    @precondition(lambda self: not self.lab.error and len(self.lab.pins) < 3)
    @rule()
    def pin(self):
        name = f"Pin {len(self.pinned)}"
        self.pinned[name] = (self.lab.settings, None if self.lab.session.run.stopped else self.lab.scores)
        self.step(lambda: self.lab.pin(name))

    @precondition(lambda self: len(self.lab.pins))
    @rule()
    def go_back(self):
        name = self.lab.pins.index[0]
        self.step(lambda: self.lab.go_back(name))
        if (scores := self.pinned[name][1]) is not None:
            pd.testing.assert_frame_equal(self.lab.scores, scores)

    @rule()
    def undo(self):
        expected = self.snapshot()
        if self.past and not self.lab.session.refusal:
            self.future.append(expected)
            expected = self.past.pop()
        self.lab.undo()
        assert self.snapshot() == expected and not self.lab.session.refusal

    @precondition(lambda self: self.future)
    @rule()
    def redo(self):
        self.past.append(self.snapshot())
        self.lab.redo()
        assert self.snapshot() == self.future.pop()

    @rule(here=st.booleans())
    def save_and_load(self, here):
        scores, pins = self.lab.scores, list(self.lab.pins.index)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            self.lab.save(path := Path(folder, "work.json"))
            assert any("last good run" in str(each.message) for each in said) == bool(self.lab.error)
            was_stopped = self.lab.session.run.stopped
            if here:
                self.step(lambda: self.lab.open_work(path.read_bytes()))
            loaded = self.lab if here else Lab.load(path)
        assert list(loaded.pins.index) == pins and loaded.error is None
        if not was_stopped:
            pd.testing.assert_frame_equal(loaded.scores, scores)

    @invariant()
    def what_is_shown_is_a_fresh_fit(self):
        lab = self.lab.wait()
        fresh = Lab(**lab.settings)
        if self.shown:
            assert ("boostlab-error" in status(lab)) == bool(lab.error)
            assert control(lab, "Undo").disabled == (not self.past and not lab.session.refusal)
            assert panel(lab).slider.widget.value == lab.stage
        if lab.error:
            assert lab.session.refusal or fresh.error == lab.error
            with pytest.raises(ValueError):
                lab.model  # noqa: B018
        elif not (lab.session.run.stopped and lab.settings.get("early_stopping")):
            fresh.stage = lab.stage
            pd.testing.assert_frame_equal(lab.scores, fresh.scores)
            pd.testing.assert_frame_equal(lab.residuals, fresh.residuals)


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=10, stateful_step_count=20)
