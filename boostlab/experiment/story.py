"""One plain sentence on what happened in a run."""

import numpy as np

from boostlab.boosting.bases import needs_fit
from boostlab.experiment.problem import constants_of, listed
from boostlab.experiment.run import Run
from boostlab.experiment.settings import AUTO
from boostlab.experiment.studies import verdict_of
from boostlab.formula.model import Formula
from boostlab.loss.losses import LOSSES, choose_loss

_MOST_NAMED = 4
_SUITS = {
    "log_loss": "is 0 or 1",
    "poisson": "holds counts",
    "tweedie": "holds amounts that can be zero",
    "gamma": "holds amounts above zero, with an exposure",
}


def best_stage(losses: np.ndarray) -> int:
    """The first stage with the lowest loss."""
    return int(np.argmax(losses <= losses.min() * (1 + 1e-9)))


def story(run: Run, target: int) -> str:
    settings = run.settings
    parts = [f"Stopped after stage {run.last}."] if run.stopped else []
    if settings.is_auto:
        parts += [run.model.summary_, _held_out_change(run, target)]
    elif settings.early_stopping and not run.stopped:
        kept = len(run.model.expansions_[target])
        parts += [
            f"Early stopping kept {f'{kept} stages' if kept else 'the base alone'}.",
            _held_out_change(run, target),
        ]
    elif run.last == 0:
        parts.append("This is the base alone.")
    else:
        parts.append(_stalled(run, target) or _course(run, target))
    if run.loss == "quantile" and run.problem.has_held_out:
        below = (run.records[-1].residuals[run.n_train :, target] <= 0).mean()
        parts.append(f"{below:.0%} of the plotted held-out rows lie below the fit; the aim is {settings.quantile:.0%}.")
    first = run.model.expansions_[target].learners[:1]
    parts += [
        f"The first stage's out-of-bag R² is {each.oob_score_:.2f}." for each in first if hasattr(each, "oob_score_")
    ]
    parts += [*_defaults(run), *(run.model.monotone_notes_ if settings.monotone else ())]
    used = {name for formula in settings.formulas for name in constants_of(settings, formula)}
    if settings.formulas and (unused := [name for name in settings.constants or () if name not in used]):
        parts.append(f"The formula does not use {listed(unused)}.")
    if run.problem.n_left_out:
        count = run.problem.n_left_out
        blank = ", ".join(str(name) for name in run.problem.needed if run.problem.frame[name].isna().any())
        parts.append(f"{count:,} {'row' if count == 1 else 'rows'} left out for a blank in {blank}.")
    subject = f"{run.problem.targets[target]}:" if len(run.problem.targets) > 1 and not settings.is_auto else ""
    return " ".join(filter(None, [subject, *parts]))


def _defaults(run: Run) -> list[str]:
    """What the panel chose without being asked."""
    settings, problem, notes = run.settings, run.problem, []
    for target in settings.target:
        if settings.data.kinds[target] != "number":
            notes.append(f"The prediction is the probability that {target} is “{settings.data.classes[target][1]}”.")
    if settings.loss == AUTO and (reason := _why_this_loss(run)):
        notes.append(f"The loss is {LOSSES[run.loss].label} ({run.loss}), as {reason}.")
    if settings.split_is_default and settings.split_by and problem.has_held_out:
        notes.append(f"The latest rows by {settings.split_by[0]} are held out.")
    if problem.unused:
        names = [f"{name} ({reason})" for name, reason in problem.unused.items()]
        more = [f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
        notes.append(f"Left out of the inputs: {listed([*names[:_MOST_NAMED], *more])}.")
    return notes


def _why_this_loss(run: Run) -> str:
    """Nothing for plain measurements, whose squared error the Loss control names."""
    if run.loss in _SUITS:
        return f"the target {_SUITS[run.loss]}"
    suited = choose_loss(run.problem.Y)
    if suited == run.loss:
        return ""
    is_transformed = run.settings.target_transformer is not None
    return "the target is transformed" if is_transformed else f"the base leaves the range of {LOSSES[suited].label}"


def constants_story(run: Run) -> str:
    """The constants that were fitted, with their errors and anything that qualifies them."""
    several, sentences = len(run.problem.targets) > 1, []
    for target, base in zip(run.problem.targets, run.model.base_.models, strict=False):
        if isinstance(base, Formula) and base.params:
            parts = [f"{name} = {value:.5g} ± {base.stderr_[name]:.2g}" for name, value in base.params_.items()]
            if base.absolute_weights:
                parts.append(f"χ² = {base.chi2_:.4g} with {base.dof_:,} degrees of freedom")
            sentences += [f"{f'{target}: ' * several}{', '.join(parts)}.", *base.cautions_]
    is_own = any(isinstance(base, Formula) and not needs_fit(base) for base in run.settings.base)
    return f"Fitted {'beforehand' if is_own else 'on the training rows'}: {' '.join(sentences)}" if sentences else ""


def verdict_story(run: Run) -> str:
    """The verdict, if it has been worked out, with what it was tested on and its cautions."""
    verdict = run.studies.get("verdict")
    if verdict is None or isinstance(verdict, Exception):
        return ""
    cautions = [f"Caution: {caution}" for caution in verdict.cautions]
    count = len(run.problem.targets)
    return f"Over all {count} targets: " * (count > 1) + " ".join(
        [verdict.headline, tested_on(run, with_advice=True), *cautions]
    )


def tested_on(run: Run, with_advice: bool) -> str:
    verdict, columns = verdict_of(run), run.settings.split_by
    by = f"{columns[0]} and {len(columns) - 1} more" if len(columns) > 3 else ", ".join(map(str, columns))
    rows = {
        "shuffled": "shuffled rows",
        "grouped": f"whole groups of {by}",
        "ordered": f"later rows{f' by {by}' * bool(by)}",
        "range": f"rows beyond the training range of {by}",
    }[verdict.split]
    advises = with_advice and verdict.split == "shuffled" and not verdict.cautions and not run.settings.data.simulated
    return f"Tested on {rows}." + " If rows share a day, a site or a sample, hold out whole groups instead." * advises


def _stalled(run: Run, target: int) -> str | None:
    """Why the last stages changed nothing, if they did not."""
    coefs, losses = np.array(run.model.expansions_[target].coefs[: run.last]), run.stack("losses")[:, 0, target]
    if losses[0] == 0:
        return "The base fits every training row exactly, so there is nothing to learn."
    if losses[-1] <= 1e-20 * losses[0]:
        return f"The training rows are fitted exactly. {_course(run, target)}"
    useful = int(np.flatnonzero(np.r_[1, coefs])[-1])
    if useful == len(coefs) or run.settings.subsample < 1:
        return None
    if run.settings.regularization and run.settings.opt_method != "none":
        which = f"every coefficient after stage {useful}" if useful else "every coefficient"
        return f"The penalty set {which} to zero. {_held_out_change(run, target)}"
    return (
        f"After stage {useful} this learner finds nothing left that it can fit. "
        "To go further, give it a polynomial or spline basis under Transforms, or use a deeper tree."
    )


def _course(run: Run, target: int) -> str:
    losses = run.stack("losses")[:, :, target]
    if not run.problem.has_held_out:
        return f"Training loss fell by {_percent(1 - losses[-1, 0] / losses[0, 0])}. No rows are held out to test that."
    held_out, best = losses[:, 1], best_stage(losses[:, 1])
    gain = _percent(1 - held_out[best] / held_out[0]) if best else ""
    if best >= 0.9 * run.last and _is_still_falling(held_out):
        return f"Held-out loss is {gain} below the base's, and still falling: more stages may help."
    if best == 0 or held_out[best] > 0.98 * held_out[0]:
        return "No stage clearly beat the base on held-out rows: there is little here for this learner to add."
    if held_out[-1] > 1.02 * held_out[best]:
        return f"Held-out loss was lowest at stage {best}, {gain} below the base's; later stages overfit."
    return f"Held-out loss fell {gain} below the base's, and has levelled off."


def _is_still_falling(losses: np.ndarray) -> bool:
    """Whether the last fifth of the stages took off 2% of the loss, or kept up a third of the average pace."""
    last = len(losses) - 1
    start = last * 4 // 5
    late, whole = losses[start] - losses[-1], losses[0] - losses[-1]
    is_steady = late / (last - start) > whole / last / 3 and np.all(np.diff(losses[start:]) < 0)
    return bool(late > 0.02 * losses[start] or (whole > 0 and is_steady))


def _held_out_change(run: Run, target: int) -> str:
    first, last = (run.records[stage].losses[1, target] for stage in (0, -1))
    if not first > 0 or first == last:
        return ""
    return f"Held-out loss is {_percent(abs(1 - last / first))} {'below' if last < first else 'above'} the base's."


def _percent(share: float) -> str:
    return "over 99%" if 0.99 < share <= 1 else f"{share:.0%}" if share >= 0.01 else "under 1%"
