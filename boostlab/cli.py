"""The `boostlab` command."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from boostlab.experiment.changes import change
from boostlab.experiment.pairs import parse_pairs
from boostlab.experiment.problem import make_problem
from boostlab.experiment.source import open_source
from boostlab.experiment.storage import loads
from boostlab.learners.histogram import is_compiled

FOLDER = "boostlab-notebooks"


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    server = "voila" if arguments.app else "jupyterlab"
    if find_spec(server) is None:
        parser.error(f'{server} is not installed. In the boostlab folder, run: pip install ".[app]"')
    try:
        code = _panel_code(arguments)
        if arguments.app:
            # Voila serves files from its folder, so it gets an empty one.
            with tempfile.TemporaryDirectory() as empty:
                return _serve("voila", _write_notebook(Path(empty), "boostlab", code), arguments)
        folder = Path(FOLDER)
        quick_start = copy_notebooks(folder)
        notebook = _write_notebook(folder, Path(arguments.file).stem, code) if arguments.file else quick_start
    except (ValueError, OSError) as error:
        parser.exit(2, f"boostlab: {error}\n")
    return _serve("jupyterlab", notebook, arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="boostlab",
        description=f"Open the boostlab panel. With no file, JupyterLab opens on the quick start, copied to {FOLDER}/.",
    )
    parser.add_argument("file", nargs="?", help="a CSV, text, xlsx or Parquet file, saved work, or an example's name")
    parser.add_argument("--target", action="append", help="the column to predict; repeat it for several")
    parser.add_argument("--base", action="append", help="a column or a formula; repeat it for each target")
    parser.add_argument("--constants", metavar="PAIRS", help="constants of the formula to fit, as in 'a=1, b=0.5'")
    parser.add_argument("--read", metavar="PAIRS", help="arguments of read_table, as in 'dayfirst=True'")
    parser.add_argument("--app", action="store_true", help="serve the panel alone, through Voila")
    parser.add_argument("--port", type=int, help="the port on 127.0.0.1")
    parser.add_argument("--no-browser", action="store_true", help="print the address, and open nothing")
    return parser


def _panel_code(arguments: argparse.Namespace) -> str:
    """The cell that opens the panel. Mistakes are found here, before any server starts."""
    options: dict[str, Any] = {
        name: values[0] if len(values) == 1 else values
        for name in ("target", "base")
        if (values := getattr(arguments, name))
    }
    pairs = {"constants": arguments.constants, "read_options": arguments.read}
    options |= {name: parse_pairs(text) for name, text in pairs.items() if text}
    if arguments.file is None:
        if options:
            raise ValueError("--target, --base, --constants and --read need a file.")
        call = "Lab()"
    elif arguments.file.lower().endswith(".json"):
        if options:
            raise ValueError("Saved work has its own settings, so it takes no others.")
        loads(Path(arguments.file).read_bytes())
        call = f"Lab.load({str(Path(arguments.file).resolve())!r})"
    else:
        source = open_source(arguments.file, options.get("read_options"))
        make_problem(change(None, data=source, **options))
        call = f"Lab({', '.join([repr(source.path or arguments.file), *(f'{k}={v!r}' for k, v in options.items())])})"
    return f"from boostlab import Lab\n\nlab = {call}\nlab"


def copy_notebooks(folder: Path) -> Path:
    """Copy the course notebooks that `folder` lacks, and return the quick start."""
    package = Path(__file__).parent
    shipped = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"  # editable
    folder.mkdir(exist_ok=True)
    notebooks = sorted(shipped.glob("*.ipynb"))
    for notebook in notebooks:
        _create(folder / notebook.name, notebook.read_bytes())
    return folder / notebooks[0].name


def _write_notebook(folder: Path, stem: str, code: str) -> Path:
    """A one-cell notebook, under a name that no file has yet."""
    cell: dict[str, Any] = {
        "cell_type": "code",
        "id": "panel",
        "metadata": {},
        "source": code,
        "outputs": [],
        "execution_count": None,
    }
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = json.dumps({"cells": [cell], "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5})
    paths = (folder / f"{stem}{f'-{i}' * (i > 1)}.ipynb" for i in count(1))
    return next(path for path in paths if _create(path, content.encode()))


def _create(path: Path, content: bytes) -> bool:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def _serve(server: str, notebook: Path, arguments: argparse.Namespace) -> int:
    if not is_compiled():  # while the server and the browser start
        subprocess.Popen([sys.executable, "-c", "from boostlab.learners.histogram import warm_up; warm_up()"])
    command = [sys.executable, "-m", server]
    if server == "voila":
        command += [str(notebook), "--Voila.ip=127.0.0.1", "--VoilaConfiguration.file_allowlist=(?!)"]
        # Voila's page asks a public host for icon styles, which the panel does not use.
        policy = "frame-ancestors 'self'; style-src 'self' 'unsafe-inline' blob: data:"
        command += [f"--Voila.tornado_settings={ {'headers': {'Content-Security-Policy': policy}}!r}"]
    else:
        command += ["--ip=127.0.0.1", f"--ServerApp.root_dir={Path.cwd()}"]
        command += [f"--LabApp.default_url=/lab/tree/{quote(notebook.as_posix())}"]
        command += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command += [f"--port={arguments.port}"] if arguments.port else []
    command += ["--no-browser"] if arguments.no_browser else []
    # The default kernel starts "python", which must be this environment's even if it is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if server == "jupyterlab" and os.name == "posix":  # a process that only waits would hold 200 MB
        os.execve(sys.executable, command, os.environ | {"PATH": path})
    process = subprocess.Popen(command, env=os.environ | {"PATH": path})
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which asks before it ends
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    return process.wait()
