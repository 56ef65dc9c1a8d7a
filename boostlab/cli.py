"""The `boostlab` command."""

import argparse
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path
from types import UnionType
from typing import Union, get_args, get_origin, get_type_hints
from urllib.parse import quote

from boostlab.experiment.changes import change
from boostlab.experiment.pairs import format_constants, parse_constants, parse_pairs
from boostlab.experiment.problem import make_problem, new_names
from boostlab.experiment.run import Run
from boostlab.experiment.settings import SPECS, Settings
from boostlab.experiment.source import Keywords, open_source
from boostlab.experiment.storage import loads
from boostlab.learners.histogram import is_compiled
from boostlab.names import unknown

FOLDER = "boostlab-notebooks"

_PYTHON = [sys.executable, "-P"]  # -P: import what is installed, never a clone or a stray file in the current folder
_NOT_TYPED = ("added", "column_transforms")  # lists of pairs, which are made by clicking
_NUMBERS_BY_NAME = ("constants", "monotone")  # whose names may be in backticks


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    server = "voila" if arguments.app else "jupyterlab"
    if find_spec(server) is None:
        parser.error(f'{server} is not installed. In the boostlab folder, run: pip install ".[app]"')
    try:
        call = _lab_call(arguments)
        return _open_app(call, arguments) if arguments.app else _open_jupyterlab(_notebook(call, arguments), arguments)
    except (ValueError, OSError) as error:
        parser.exit(2, f"boostlab: {error}\n")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="boostlab",
        usage="%(prog)s [file] [--target COLUMN] [--base FORMULA] [--app] [more options]",
        description=f"Open the boostlab panel. With no file, JupyterLab opens on the quick start, copied to {FOLDER}/.",
    )
    pairs = _argument(parse_pairs)
    parser.add_argument("file", nargs="?", help="a CSV, text, xlsx or Parquet file, saved work, or an example's name")
    parser.add_argument("--read", type=pairs, metavar="PAIRS", help="arguments of read_table, as in 'dayfirst=True'")
    parser.add_argument(
        "--set", type=pairs, metavar="PAIRS", help="options of the learner or the transform, as in 'max_depth=5'"
    )
    parser.add_argument("--app", action="store_true", help="serve the panel alone, through Voila")
    parser.add_argument("--port", type=int, help="the port on 127.0.0.1")
    parser.add_argument("--no-browser", action="store_true", help="print the address, and open nothing")
    settings = parser.add_argument_group("the panel's settings")
    hints = get_type_hints(Settings)
    for name in SPECS:
        if name not in _NOT_TYPED:
            _add_setting(settings.add_argument, name, hints[name])
    return parser


def _add_setting(add: Callable[..., argparse.Action], name: str, hint: type) -> None:
    """An option for one setting. Its annotation says how the text is read."""
    flag, help = _flag(name), _help(name)
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    kinds = {get_origin(each) or each for each in choices}
    if str in kinds:
        add(flag, metavar="NAME", help=help)
    elif bool in kinds:
        add(flag, action=argparse.BooleanOptionalAction, help=help)
    elif dict in kinds:
        add(
            flag,
            type=_argument(parse_constants if name in _NUMBERS_BY_NAME else parse_pairs),
            metavar="PAIRS",
            help=help,
        )
    elif tuple in kinds:
        add(flag, action="append", metavar="TEXT", help=f"{help} Repeat it for several.")
    else:
        add(flag, type=int if int in kinds else float, metavar="NUMBER", help=help)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _help(name: str) -> str:
    spec = SPECS[name]
    sentences = [f"{spec.option.label}.", spec.option.help]
    if spec.labels:
        sentences.append(f"One of: {', '.join(str(choice) for choice in spec.labels if choice)}.")
    if spec.option.default not in (None, ()):
        sentences.append(f"Default: {spec.option.default}.")
    return " ".join(sentences).replace("%", "%%")


def _argument(parse: Callable[[str], Keywords | None]) -> Callable[[str], Keywords | None]:
    """`parse`, with its own message, which argparse would replace by "invalid value"."""

    def read(text: str) -> Keywords | None:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return read


def _given(arguments: argparse.Namespace) -> Keywords:
    """The settings on the command line, as keywords of `Lab`."""
    given = {name: value for name, value in vars(arguments).items() if name in SPECS and value is not None}
    for name, value in given.items():
        if isinstance(value, list) and len(value) == 1:
            given[name] = value[0]
    if wrong := {"data", "read_options"} & set(arguments.set or ()):
        raise ValueError(f"--set takes no {wrong.pop()}. Name the file first, and give its options with --read.")
    return given | (arguments.set or {})


def _lab_call(arguments: argparse.Namespace) -> str:
    """The Python that opens the panel. Mistakes are found here, before any server starts."""
    file, settings = arguments.file, _given(arguments)
    if file is None or file.lower().endswith(".json"):
        if settings or arguments.read:
            raise ValueError("Saved work has its own settings." if file else "Settings and --read need a file.")
        if file is None:
            return "Lab()"
        loads(Path(file).read_bytes())
        return f"Lab.load({str(Path(file).resolve())!r})"
    source = open_source(file, arguments.read)
    _check(change(None, data=source, **settings))
    keywords = settings | ({"read_options": arguments.read} if arguments.read else {})
    written = [repr(source.path or file), *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"Lab({', '.join(written)})"


def _check(settings: Settings) -> None:
    """Raise what the panel would show before its first stage."""
    if names := new_names(settings):
        columns = [name for name in settings.data.columns if name not in settings.target]
        constants = shlex.quote(format_constants((settings.constants or {}) | dict.fromkeys(names)))
        raise ValueError(f"{unknown('name', names[0], columns)} Or fit the new names with --constants {constants}.")
    Run(settings, make_problem(settings))


def _notebook(call: str, arguments: argparse.Namespace) -> Path:
    """The notebook that JupyterLab opens on."""
    quick_start = copy_notebooks(Path(FOLDER))
    if arguments.file is None:
        return quick_start
    return _write_notebook(Path(FOLDER), Path(arguments.file).stem, f"from boostlab import Lab\n\nlab = {call}\nlab")


def copy_notebooks(folder: Path) -> Path:
    """Copy the course notebooks that `folder` lacks, and return the quick start."""
    import nbformat.sign

    package = Path(__file__).parent
    shipped = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"  # editable
    folder.mkdir(exist_ok=True)
    notebooks, notary = sorted(shipped.glob("*.ipynb")), nbformat.sign.NotebookNotary()
    for notebook in notebooks:
        _create(folder / notebook.name, notebook.read_bytes())
        # Jupyter shows no widget in a notebook with outputs that it does not trust. Only our own content is signed.
        notary.sign(nbformat.read(notebook, 4))
    notary.store.close()
    return folder / notebooks[0].name


def _write_notebook(folder: Path, stem: str, code: str) -> Path:
    """A one-cell notebook, under a name that no file has yet."""
    from nbformat import v4

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = v4.writes(v4.new_notebook(cells=[v4.new_code_cell(code)], metadata={"kernelspec": kernel}))
    names = chain([stem], (f"{stem}-{i}" for i in count(2)))
    paths = (folder / f"{name}.ipynb" for name in names)
    return next(path for path in paths if _create(path, content.encode()))


def _create(path: Path, content: bytes) -> bool:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True


def _prepare_kernels() -> None:
    # The default kernel starts "python", which must be this environment's even if it is not activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if not is_compiled():  # while the server and the browser start
        subprocess.Popen([*_PYTHON, "-c", "from boostlab.learners.histogram import warm_up; warm_up()"])


def _open_app(call: str, arguments: argparse.Namespace) -> int:
    from boostlab.app import serve

    # After a reload the cell runs again in the visitor's kernel, and shows the lab that is there.
    code = f'from boostlab import Lab\n\nif "lab" not in globals():\n    lab = {call}\nlab.widget'
    _prepare_kernels()
    with tempfile.TemporaryDirectory() as empty:  # Voila serves files from its folder, so it gets an empty one
        serve(_write_notebook(Path(empty), "boostlab", code), arguments.port, not arguments.no_browser)
    return 0


def _open_jupyterlab(notebook: Path, arguments: argparse.Namespace) -> int:
    command = [*_PYTHON, "-m", "jupyterlab", "--ip=127.0.0.1", f"--ServerApp.root_dir={Path.cwd()}"]
    command += [f"--LabApp.default_url=/lab/tree/{quote(notebook.as_posix())}"]
    command += [f"--port={arguments.port}"] if arguments.port else []
    command += ["--no-browser"] if arguments.no_browser else []
    _prepare_kernels()
    if os.name == "posix":  # a process that only waits would hold 200 MB
        os.execv(sys.executable, [*command, "--allow-root"] if os.geteuid() == 0 else command)
    process = subprocess.Popen(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the server too, which asks before it ends
    return process.wait()
