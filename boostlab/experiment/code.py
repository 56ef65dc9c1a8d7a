"""A short script that rebuilds a run's model with no panel."""

import inspect
import sys
from typing import Protocol, runtime_checkable

import numpy as np
from sklearn.base import clone

from boostlab.boosting.bases import OneBase, needs_fit
from boostlab.evaluation.intervals import BandedModel
from boostlab.experiment.build import Model
from boostlab.experiment.final import final_parameters
from boostlab.experiment.run import Run
from boostlab.experiment.settings import Settings
from boostlab.experiment.source import Keywords
from boostlab.learners.catalogue import Learner
from boostlab.protocols import Predictor

_WIDTH = 100


@runtime_checkable
class _Parametrised(Protocol):
    """An estimator, a kernel, or anything else that follows scikit-learn's conventions."""

    def get_params(self, deep: bool = True) -> Keywords: ...


class _NoSource(Exception):
    """The value is a Python object that cannot be written out."""


class _Script:
    def __init__(self) -> None:
        self.imports: dict[str, set[str]] = {}
        self.lines: list[str] = []

    def name(self, thing: object) -> str:
        """The name of a class or function, imported from the shortest public module that has it."""
        path, name = (getattr(thing, "__module__", None) or "numpy").split("."), getattr(thing, "__name__", "")
        for module in (".".join(path[: i + 1]) for i in range(len(path))):
            if module != "__main__" and getattr(sys.modules.get(module), name, None) is thing:
                return self.imported(module, name)
        raise _NoSource

    def imported(self, module: str, name: str) -> str:
        self.imports.setdefault(module, set()).add(name)
        return name

    def source(self, value: object) -> str:
        """Python for a value. Text goes through `repr`, so that it stays text."""
        if isinstance(value, np.ndarray):
            return f"{self.name(np.array)}({self.source(value.tolist())})"
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not np.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, str | int | float | slice | None):
            return repr(value)
        if isinstance(value, list | tuple):
            items = ", ".join(map(self.source, value))
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.source(k)}: {self.source(v)}" for k, v in value.items()) + "}"
        if not isinstance(value, _Parametrised) or isinstance(value, type):
            return self.name(value)
        arguments = [f"{key}={self.source(each)}" for key, each in _changed(value).items()]
        if isinstance(value, Learner):
            arguments = [repr(value.name), *(each for each in arguments if not each.startswith("name="))]
        return f"{self.name(type(value))}({', '.join(arguments)})"

    def call(self, start: str, arguments: list[str]) -> None:
        line = f"{start}({', '.join(arguments)})"
        self.lines += [line] if len(line) <= _WIDTH else [f"{start}(", *(f"    {each}," for each in arguments), ")"]

    def text(self) -> str:
        imports = [f"from {module} import {', '.join(sorted(names))}" for module, names in sorted(self.imports.items())]
        return "\n".join([*imports, "", *self.lines, ""])


def to_code(run: Run, stage: int) -> str:
    """Python that defines `model`, cut at `stage`, and `final_model`. A DataFrame given as data is called `data`."""
    settings, problem, script = run.settings, run.problem, _Script()
    _write_data(script, settings)
    if problem.n_left_out:
        script.lines.append(f"rows = data.dropna(subset={problem.needed!r})")
    every_row = _write_split(script, settings, "rows" if problem.n_left_out else "data")
    target = problem.targets[0] if len(problem.targets) == 1 else problem.targets
    script.lines += [f"inputs = {list(problem.X.columns)!r}", f"target = {target!r}", ""]
    _write_model(script, run, stage)
    if problem.has_held_out:
        arguments = ["test[inputs]", "test[target]", *_weighting(settings, "test")]
        script.lines.append(f'print("Held-out R²:", model.score({", ".join(arguments)}))')
    _write_final_model(script, run, stage, every_row)
    return script.text()


def _write_model(script: _Script, run: Run, stage: int) -> None:
    settings, model = run.settings, run.unfitted()
    chooses_stage = settings.is_auto or settings.early_stopping
    if not chooses_stage:
        model.set_params(n_stages=stage)
    script.call(f"model = {script.name(type(model))}", _arguments(script, model))
    arguments = _fit_arguments(settings, "train")
    if chooses_stage and run.paused:  # early stopping has not yet gone back to its best stage
        script.call("stages = model.fit_stages", arguments)
        script.lines += [f"for _ in range({stage + 1}):", "    next(stages)"]
    else:
        monitor = f"monitor=lambda stage, _: stage >= {len(run.details) - 1}"
        script.call("model.fit", [*arguments, monitor] if chooses_stage and run.stopped else arguments)
    if chooses_stage and (stage < run.last or run.paused):
        script.lines.append(f"model = model.truncated({stage})")


def _write_final_model(script: _Script, run: Run, stage: int, table: str) -> None:
    model, parameters = "model", final_parameters(run, stage)
    if run.settings.early_stopping and parameters:
        changes = ", ".join(f"{name}={value!r}" for name, value in parameters.items())
        model = f"{script.name(clone)}(model).set_params({changes})"
    script.lines += ["", "# The same settings on every row. Use final_model.predict and final_model.predict_interval."]
    script.lines.append(f"final_model = {script.name(BandedModel)}({model})")
    script.call("final_model.fit", _fit_arguments(run.settings, table))


def _fit_arguments(settings: Settings, table: str) -> list[str]:
    groups = [f"groups={table}[{list(settings.split_by)!r}]"] if settings.split_by else []
    return [f"{table}[inputs]", f"{table}[target]", *_weighting(settings, table), *groups]


def _weighting(settings: Settings, table: str) -> list[str]:
    """The argument that weights the rows of `table`, if any does."""
    weight = "1" if settings.weights is None else f"{table}[{settings.weights!r}]"
    if settings.error_bars is not None:
        weight += f" / {table}[{settings.error_bars!r}] ** 2"
    return [] if weight == "1" else [f"sample_weight={weight}"]


def _write_data(script: _Script, settings: Settings) -> None:
    source = settings.data
    if source.example:
        names = ("n_samples", "noise", "outliers") if source.simulated else ()
        options = [f"{name}={getattr(settings, name)!r}" for name in names]
        options += [f"seed={settings.random_state}"] if source.simulated else []
        arguments = ", ".join([repr(source.example.name), *options])
        script.lines.append(f"data = {script.imported('boostlab.datasets', 'load_example')}({arguments}).frame")
    elif source.path:
        options = [f"{key}={script.source(value)}" for key, value in source.read_options.items() if key.isidentifier()]
        script.call(f"data = {script.imported('boostlab', 'read_table')}", [repr(source.path), *options])
    else:
        script.lines.append("# `data` is the DataFrame that you gave to Lab.")
    if source.renamed:
        script.lines.append(f"data = data.set_axis({source.columns!r}, axis=1)  # the names as text")
    coded = {target: source.classes[target] for target in settings.target if source.kinds[target] != "number"}
    script.lines += ["data = data.copy()"] if coded else []
    for target, (no, yes) in coded.items():
        script.lines.append(f"data[{target!r}] = data[{target!r}].map({script.source({no: 0, yes: 1})}).astype(float)")


def _write_split(script: _Script, settings: Settings, table: str) -> str:
    """Define `train` and `test`, and return the name of the table that has the rows of both."""
    if settings.split == "published":
        script.lines.append(f'train, test = ({table}[{table}["split"] == part] for part in ("train", "test"))')
    elif settings.test_size:
        arguments = [table, repr(settings.test_size), repr(settings.split)]
        arguments += [f"by={list(settings.split_by)!r}"] if settings.split_by else []
        script.call(
            f"train, test = {script.imported('boostlab', 'split_table')}", [*arguments, f"seed={settings.random_state}"]
        )
    else:
        script.lines.append(f"train = {table}")
    if settings.added:
        frame, concat = script.imported("pandas", "DataFrame"), script.imported("pandas", "concat")
        script.lines.append(f"added = {frame}({list(settings.added)!r}, columns=['x', 'y'])")
        script.lines.append(f"train = {concat}([train, added], ignore_index=True)")
        script.lines.append(f"{table} = {concat}([{table}, added], ignore_index=True)")
    return table


def _arguments(script: _Script, model: Model) -> list[str]:
    arguments = []
    for key, value in _changed(model).items():
        try:
            if key == "base" and any(map(_is_trained, value if isinstance(value, list) else [value])):
                raise _NoSource
            arguments.append(f"{key}={script.source(value)}")
        except _NoSource:
            script.lines.append(f"# Define `{key}` first: it is the Python object that you gave to Lab.")
            arguments.append(f"{key}={key}")
    return arguments


def _is_trained(base: OneBase) -> bool:
    return isinstance(base, Predictor) and not needs_fit(base)


def _changed(estimator: _Parametrised) -> Keywords:
    """The parameters that differ from their defaults, in the order of the signature."""
    defaults = {name: each.default for name, each in inspect.signature(type(estimator)).parameters.items()}
    params = estimator.get_params(deep=False)
    ordered = {name: params[name] for name in defaults if name in params} | params
    return {name: value for name, value in ordered.items() if repr(value) != repr(defaults.get(name))}
