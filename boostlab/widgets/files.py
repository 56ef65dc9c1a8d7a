"""What the upload and download buttons do. None of them touches the server's files."""

from functools import partial
from typing import Any

from boostlab.charts import exports
from boostlab.charts.subject import Look
from boostlab.experiment import results, storage
from boostlab.experiment.changes import change
from boostlab.experiment.source import from_file
from boostlab.widgets.session import Session
from boostlab.widgets.transfer import Action, Deliver, Upload

_DOWNLOADS = {
    "csv": ("Rows (CSV)", "Every row with its base, correction, prediction, residual and split."),
    "png": ("PNG", "This view as a picture."),
    "svg": ("SVG", "This view as a drawing."),
    "pdf": ("PDF", "This view for print."),
    "gif": ("Animation", "This view through the stages, as a GIF."),
    "html": ("Report", "One web page that scrubs through the stages, with no kernel."),
    "py": ("Script", "Python that rebuilds the shown model."),
}


class Files:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.read_options: dict[str, Any] = {}
        self.upload: Upload | None = None  # kept, so that other reading options need no second upload

    def table_action(self) -> Action:
        return Action("Upload…", "Your own CSV, text, xlsx or Parquet file, up to 200 MB.", self._receive_table, True)

    def actions(self) -> list[Action]:
        downloads = [Action(*_DOWNLOADS[kind], partial(self._download, kind)) for kind in _DOWNLOADS]
        return [
            downloads[0],
            Action("Scores (CSV)", "The score table.", self._scores),
            *downloads[1:],
            Action("Predict on a file…", "Upload new rows, and download them with predictions.", self._predict, True),
            Action("Save work", "Download the settings, pinned runs and data as one file.", self._save),
            Action("Open work…", "Open a file from “Save work”.", self._open, True),
        ]

    def reread(self, read_options: dict[str, Any] | None) -> None:
        self.read_options = read_options or {}
        if self.upload:
            settings = change(
                self.session.settings, data=from_file(self.upload.path, self.upload.name, self.read_options)
            )
            self.session.set(look=Look("data"))
            self.session.refit(settings)

    def _receive_table(self, deliver: Deliver, upload: Upload) -> None:
        self.upload = upload
        self.reread(None)

    def _download(self, kind: str, deliver: Deliver) -> None:
        def work(progress: Any) -> None:
            session = self.session
            stem = {"csv": "rows", "html": "report", "py": "model"}.get(kind, session.look.view)
            deliver(f"boostlab-{stem}.{kind}", exports.render(kind, session.subject(), session.stage, progress))

        self.session.errand("Preparing the download", work)

    def _scores(self, deliver: Deliver) -> None:
        deliver("boostlab-scores.csv", results.to_csv(results.scores(self.session.subject().run, self.session.stage)))

    def _predict(self, deliver: Deliver, upload: Upload) -> None:
        run = self.session.subject().run
        frame = from_file(upload.path, upload.name, results.reading_like(run) | self.read_options).frame
        table = results.predictions(run, self.session.stage, frame)
        deliver("boostlab-predictions.csv", results.to_csv(table))
        outside = (table["outside_training_range"] != "").sum()
        self.session.set(
            error=None, notice=f"Predicted {len(table):,} rows; {outside:,} lie outside the training range."
        )

    def _save(self, deliver: Deliver) -> None:
        saved = self.session.saved()
        deliver("boostlab-work.json", storage.dumps(saved))
        self.session.set(notice=storage.reminder(saved))

    def _open(self, deliver: Deliver, upload: Upload) -> None:
        saved = storage.loads(upload.path.read_bytes())
        self.session.set(pins=saved.pins)
        self.session.refit(saved.settings, saved.stage)
