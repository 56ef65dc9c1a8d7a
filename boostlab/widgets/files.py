"""What the upload and download buttons do. None of them touches the server's files."""

from functools import partial

from boostlab.charts import exports
from boostlab.charts.view_data import Predicted, ViewOptions
from boostlab.experiment import final, results, storage
from boostlab.experiment.pairs import format_pairs, parse_pairs
from boostlab.experiment.settings import Settings
from boostlab.experiment.source import from_file
from boostlab.tables import OptionNeeded
from boostlab.widgets.commands import Commands
from boostlab.widgets.fitting import Report
from boostlab.widgets.transfer import Action, Deliver, Upload

_KEPT_ROWS = 100  # of the predictions, for the Predict view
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
    def __init__(self, commands: Commands) -> None:
        self.commands, self.session = commands, commands.session
        self.new_row_options, self.shares = "", False
        # Files that could not be read are kept, so that other reading options need no second upload.
        self._unread: tuple[Upload, str] | None = None  # with the options that were tried
        self._unpredicted: tuple[Deliver, Upload] | None = None

    def table_action(self) -> Action:
        return Action("Upload…", "Your own CSV, text, xlsx or Parquet file, up to 200 MB.", self._receive_table, True)

    def predict_action(self) -> Action:
        help = "Upload new rows, and download them with predictions and bands."
        return Action("Predict on a file…", help, self._predict, True)

    def actions(self) -> list[Action]:
        downloads = [Action(*_DOWNLOADS[kind], partial(self._download, kind)) for kind in _DOWNLOADS]
        return [
            downloads[0],
            Action("Scores (CSV)", "The score table.", self._scores),
            *downloads[1:],
            Action("Save work", "Download the settings, pinned runs and data as one file.", self._save),
            Action("Open work…", "Open a file from “Save work”.", self._open, True),
        ]

    @property
    def is_stuck(self) -> bool:
        """Whether an upload could not be read, and waits for other reading options."""
        return bool(self._unread and self.session.refusal)

    def forget_unread(self) -> None:
        self._unread = None

    def reading(self) -> tuple[str, str] | None:
        """The name of the file that Reading options are for, and their text. None if there is no such file."""
        source = self.session.settings.data
        if self._unread and self.session.refusal:
            return self._unread[0].name, self._unread[1]
        return (source.name, format_pairs(source.read_options)) if source.file else None

    def reread(self, text: str) -> None:
        """Read with other options the upload that failed, or else the present table."""
        if self._unread and self.session.refusal:
            self._read(self._unread[0], text)
            return
        try:
            self.commands.reread(parse_pairs(text))
        except ValueError as error:
            self.session.refuse(ValueError(f"Reading options: {error}"))

    def _receive_table(self, deliver: Deliver, upload: Upload) -> None:
        self._read(upload, "")

    def _read(self, upload: Upload, text: str) -> None:
        try:
            source = from_file(upload, upload.name, parse_pairs(text) or {})
        except ValueError as error:
            self._unread = (upload, text)
            self.session.refuse(_for_box(error, "Reading options"))
            return
        self._unread = None
        self.session.look = ViewOptions("data")
        self.commands.update(data=source)

    def _deliver(self, deliver: Deliver, name: str, content: bytes, settings: Settings, note: str = "") -> None:
        """A file of other settings than the controls show says so, in its name too."""
        if self.session.caveat(name, settings):
            name = name.replace(".", "-last-good-run.")
        deliver(name, content)
        self.session.say(f"{self.session.caveat(name, settings)} {note}".strip())

    def _download(self, kind: str, deliver: Deliver) -> None:
        def work(progress: Report) -> None:
            data, stage = self.session.view_data(), self.session.stage
            stem = {"csv": "rows", "html": "report", "py": "model"}.get(kind, data.options.view)
            content = exports.render(kind, data, stage, progress)
            self._deliver(deliver, f"boostlab-{stem}.{kind}", content, data.run.settings)

        self.session.errand("Preparing the download", work)

    def _scores(self, deliver: Deliver) -> None:
        def work(progress: Report) -> None:
            run = self.session.shown_run()
            content = results.to_csv(results.scores(run, self.session.stage))
            self._deliver(deliver, "boostlab-scores.csv", content, run.settings)

        self.session.errand("Preparing the download", work)

    def repredict(self, text: str) -> None:
        """Set the reading options for new rows, and try again any file that they were needed for."""
        self.new_row_options = text
        parse_pairs(text)
        if self._unpredicted:
            self._predict(*self._unpredicted)

    def _predict(self, deliver: Deliver, upload: Upload) -> None:
        def work(progress: Report) -> None:
            run, stage = self.session.current_run(), self.session.stage
            try:
                frame = run.settings.data.new_rows(upload, parse_pairs(self.new_row_options) or {}, upload.name)
            except ValueError as error:
                raise _for_box(error, "Reading options for new rows") from None
            table = final.predictions(run, stage, frame, shares=self.shares, progress=progress)
            self._unpredicted = None
            self.session.predicted = (run.settings, Predicted(upload.name, table.head(_KEPT_ROWS).copy(), stage))
            note = final.summary(run, table)
            self._deliver(deliver, "boostlab-predictions.csv", results.to_csv(table), run.settings, note)

        self._unpredicted = (deliver, upload)
        self.session.errand("Predicting", work)

    def _save(self, deliver: Deliver) -> None:
        saved = self.session.saved()
        self._deliver(deliver, "boostlab-work.json", storage.dumps(saved), saved.settings, storage.reminder(saved))

    def _open(self, deliver: Deliver, upload: Upload) -> None:
        self.commands.open_work(upload.path.read_bytes())


def _for_box(error: ValueError, box: str) -> ValueError:
    """The error, with any advice on reading options pointing to the box that takes them."""
    return ValueError(error.worded("box", box=box)) if isinstance(error, OptionNeeded) else error
