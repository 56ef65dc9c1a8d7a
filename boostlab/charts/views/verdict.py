"""The verdict: the base, the learner alone and the boosted base on the same folds."""

import pandas as pd

from boostlab.charts.view_data import ViewData
from boostlab.charts.views.overview import loss_chart
from boostlab.charts.views.pending import pending
from boostlab.drawing.scene import Note, Paragraph, Scene, Table, Tile, number, text_table
from boostlab.evaluation.compare import Comparison
from boostlab.evaluation.plots import fold_chart, learning_chart
from boostlab.experiment.source import Column

_CAUTIONS_IN_A_TILE = 2
_CAPTION = "Held-out means ± the spread over folds. The verdict tests all the stages, not the one shown."


def build(data: ViewData) -> Scene:
    if note := pending(data, "verdict", "Verdict"):
        return Scene([note, loss_chart(data)], data.last)
    result: Comparison = data.run.studies["verdict"]
    label = data.titled("MAE") if result.loss_label == "MAE" else _capitalised(result.loss_label)
    overall = label if len(result.sentences) == 1 else "Mean of targets"
    curve = pending(data, "learning_curve", "Learning curve") or learning_chart(
        data.run.studies["learning_curve"], overall
    )
    folds, table = fold_chart(result.folds, data.target, label), _table(result, data.target)
    tiles: list[Tile] = [folds, table, curve, loss_chart(data)]
    if len(result.findings) > _CAUTIONS_IN_A_TILE:
        tiles = [_cautions(result, height=2), table, folds]
    elif result.findings:
        tiles = [_cautions(result, height=1), table, folds, curve]
    own = f"{data.target}: {result.sentences[data.target]} " if len(result.sentences) > 1 else ""
    return Scene(tiles, data.last, caption=own + _CAPTION)


def _cautions(result: Comparison, height: int) -> Note:
    paragraphs = [Paragraph(each.sentence, each.action or "", {"remedy": i}) for i, each in enumerate(result.findings)]
    return Note("Before you trust this", paragraphs=paragraphs, warns=True, height=height)


def _table(result: Comparison, target: Column) -> Table:
    """The loss that was judged comes first."""
    folds = result.folds[result.folds["target"] == target].groupby("model", sort=False)
    losses = zip(folds["loss"].mean(), folds["loss"].std(), strict=True)
    table = pd.DataFrame({"RMSE": folds["rmse"].mean()}).rename_axis("Model")
    table.insert(0, _capitalised(result.loss_label), [f"{number(mean)} ± {spread:.2g}" for mean, spread in losses])
    if result.loss_label == "MAE":
        table["R²"] = folds["r2"].mean()
    caution = ", with a caution" if result.findings and result.verdicts[target] == "better" else ""
    return text_table(f"Verdict for {target}: {result.verdicts[target]}{caution}", table)


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
