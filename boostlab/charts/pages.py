"""Web pages that need no Python: the report on one run, and the page on which a class changes settings."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice, product

from boostlab.charts.view_data import ViewData
from boostlab.charts.views import VIEWS, exported_scene, work_out
from boostlab.charts.views.data import row_details
from boostlab.drawing.page import Control, Page
from boostlab.experiment.changes import change
from boostlab.experiment.code import to_code
from boostlab.experiment.pins import describe
from boostlab.experiment.problem import make_problem
from boostlab.experiment.run import Run
from boostlab.experiment.settings import SPECS, Settings
from boostlab.experiment.story import story, verdict_story
from boostlab.jobs import Progress, run_jobs

MAX_RUNS = 100
MAX_PLOTTED_ROWS = 500  # of each run on a page for a class. Its scores use every row


def report(data: ViewData, stage: int, progress: Progress = False) -> bytes:
    """The views that have something to show. Those that need refits are in only if asked for or worked out."""
    run = data.run
    lacking = {"targets": len(run.problem.targets) == 1, "runs": not data.pins, "predict": not data.predicted}
    lacking |= {name: view.studies[0] not in run.studies for name, view in VIEWS.items() if view.studies}
    views = [name for name in VIEWS if name in (data.options.view, "misses") or not lacking.get(name)]
    for view in (data.options.view, "misses"):
        work_out(_in_view(data, view), progress)
    page = _blank_page(data, views, stage)
    _add_run(page, data, views, stage)
    return page.html().encode()


def class_page(data: ViewData, stage: int, vary: Mapping[str, Iterable[object]], progress: Progress = None) -> bytes:
    """A run for each combination of the values in `vary`. All of them are checked before any is fitted."""
    grid = _checked_grid(vary)
    changes = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    variants = [change(data.run.settings, **each) for each in changes]
    views = [name for name in VIEWS if name in ("overview", "inside", data.options.view) and name != "runs"]
    data = replace(data, options=replace(data.options, row=None), pins=[])
    page = _blank_page(data, views, stage)
    page.controls = [_control(data.run.settings, variants, name, values) for name, values in grid.items()]

    waiting = deque(_unfitted(settings, data.run, each) for settings, each in zip(variants, changes, strict=True))

    def add(changed: dict[str, object]) -> None:
        fitted = replace(data, run=waiting.popleft())  # only its packed scenes are kept
        with _naming(changed):
            list(fitted.run.fit())
        work_out(_in_view(fitted, views[page.view]))
        _add_run(page, fitted, views, fitted.last)

    run_jobs([partial(add, each) for each in changes], 1, progress, "Fitting the page")
    return page.html().encode()


def _checked_grid(vary: Mapping[str, Iterable[object]]) -> dict[str, list[object]]:
    if not isinstance(vary, Mapping) or not vary:
        raise ValueError(f"vary must map settings to lists of values, such as {{'max_depth': [1, 3]}}, not {vary!r}.")
    grid = {}
    for name, values in vary.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        grid[name] = list(islice(values, MAX_RUNS + 1)) if is_list else []
        if not grid[name]:
            raise ValueError(f"vary needs a list of values for {name!r}, not {values!r}.")
    if math.prod(map(len, grid.values())) > MAX_RUNS:
        sizes = " × ".join(f"{len(each) if len(each) <= MAX_RUNS else f'over {MAX_RUNS}'}" for each in grid.values())
        raise ValueError(f"A page holds at most {MAX_RUNS} runs, and vary asks for {sizes}. Give fewer values.")
    return grid


def _control(shown: Settings, variants: list[Settings], name: str, values: list[object]) -> Control:
    """It opens on the value that the panel shows, or the nearest number to it."""
    names = (name, f"learner__{name}", f"transformer__{name}")
    full = next((each for each in names if each in SPECS or each in variants[0].nested()), name)
    if full in SPECS and not any(SPECS[full].applies(each) for each in (shown, *variants)):
        raise ValueError(f"{name!r} has no effect under these settings, so there is nothing to vary.")
    is_known = full in SPECS or full in variants[0].nested()
    label = variants[0].option(full).label if is_known else name.replace("_", " ").capitalize()
    texts = [describe(name, value) for value in values]
    if len(set(texts)) < len(texts):
        texts = list(map(str, values))
    current = shown.flat().get(full, math.nan)
    if describe(name, current) in texts:
        return Control(label, texts, texts.index(describe(name, current)))
    is_number = isinstance(current, int | float)
    gaps = [abs(each - current) if isinstance(each, int | float) and is_number else math.inf for each in values]
    return Control(label, texts, gaps.index(min(gaps)))


def _unfitted(settings: Settings, shown: Run, changed: dict[str, object]) -> Run:
    with _naming(changed):
        run = Run(settings, make_problem(settings, shown.problem), MAX_PLOTTED_ROWS)
        if not settings.is_auto:
            run.model.check()
    return run


@contextmanager
def _naming(changed: dict[str, object]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        which = ", ".join(f"{name}={value!r}" for name, value in changed.items())
        raise ValueError(f"The run with {which} cannot be fitted. {error}") from error


def _in_view(data: ViewData, view: str) -> ViewData:
    return replace(data, options=replace(data.options, view=view))


def _blank_page(data: ViewData, views: list[str], stage: int) -> Page:
    run, asked = data.run, data.options.view
    title = f"{run.settings.data.name}: boosting {', '.join(map(str, run.problem.targets))}"
    tabs = [VIEWS[name].label for name in views]
    page = Page(title, tabs, views.index(asked if asked in views else "overview"), stage, data.options.row)
    if data.lesson:
        page.title, page.challenge = data.lesson.title, data.lesson.challenge
    return page


def _add_run(page: Page, data: ViewData, views: list[str], stage: int) -> None:
    lesson = data.lesson
    scenes = [exported_scene(_in_view(data, view)) for view in views]
    status = " ".join(filter(None, [story(data.run, data.j), verdict_story(data.run)]))
    readings = lesson.readings(data.run) if lesson else []
    goal = " ".join([*map(str, readings), lesson.outcome(readings)]) if lesson else ""
    is_met = bool(lesson) and all(each.is_met for each in readings)
    page.add(scenes, row_details(data.run), status, to_code(data.run, stage), goal, is_met)
