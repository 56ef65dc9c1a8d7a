"""Each notebook's time and peak memory on one CPU, in a fresh kernel. --rewrite also stores the new outputs."""

import argparse
import base64
import io
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image
from timing import print_table

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
WATCH = """
def _watch():
    import warnings
    from boostlab import Lab

    warnings.filterwarnings("error", module="boostlab")
    shell = get_ipython()
    # A stored picture should show every stage, and not follow what later cells do to its panel.
    shell.display_formatter.ipython_display_formatter.enabled = False
    shell.display_formatter.mimebundle_formatter.for_type(Lab, lambda lab: lab.wait()._repr_mimebundle_())

    def check():
        for lab in [each for each in (*shell.user_ns.values(), *Out.values()) if isinstance(each, Lab)]:
            assert lab.wait().error is None, f"The panel shows an error: {lab.error}"

    return check

_check_panels = _watch()
"""
USAGE = """
import resource, sys, time
unit = 1 if sys.platform == "darwin" else 1024
print(time.process_time(), unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def execute(notebook: NotebookNode, afterwards: str = "") -> str:
    """Run a notebook in place, with this interpreter, and return what the code `afterwards` prints.

    It raises on an error, on a warning that a reader would see, and on a panel that shows an error.
    """
    cells = [nbformat.v4.new_code_cell(WATCH)]
    for cell in notebook.cells:
        cells += [cell, nbformat.v4.new_code_cell("_check_panels()")] if cell.cell_type == "code" else []
    cells.append(nbformat.v4.new_code_cell(afterwards))
    watched = nbformat.v4.new_notebook()
    watched.cells = cells
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))  # no other environment's kernel
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(watched, kernel, timeout=300, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder, cleanup_kc=True)
    for cell in cells:
        for output in cell.outputs:
            if output.output_type == "error" or (output.get("name") == "stderr" and "Warning: " in output.text):
                raise RuntimeError(f"{output.get('text') or output.evalue}\nfrom the cell:\n{cell.source}")
    return "".join(output.text for output in cells[-1].outputs)


def tidy(notebook: NotebookNode) -> None:
    """Keep only what shows without a kernel, and is the same from one run to the next."""
    notebook.metadata = nbformat.from_dict(METADATA)
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        cell.execution_count = count
        cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
            data = output.get("data", {})
            data.pop(WIDGET, None)
            if "image/png" in data:
                data["image/png"] = _with_palette(data["image/png"])


def _is_progress(output: NotebookNode) -> bool:
    data = output.get("data", {})
    return output.get("name") == "stderr" or (WIDGET in data and "image/png" not in data)


def _with_palette(png: str) -> str:
    """The same chart in 256 colours, at under half the size."""
    file = io.BytesIO()
    picture = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def measure(paths: list[Path], rewrite: bool) -> Iterator[list[str]]:
    for path in paths:
        notebook, start = nbformat.read(path, 4), time.perf_counter()
        processor, peak = map(float, execute(notebook, USAGE).split())
        clock = time.perf_counter() - start
        if rewrite:
            tidy(notebook)
            nbformat.write(notebook, path)
        size = path.stat().st_size
        yield [path.stem, f"{clock:.1f} s", f"{processor:.1f} s", f"{peak / 1e6:.0f} MB", f"{size / 1e3:.0f} KB"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=NOTEBOOKS, help="notebooks; by default the course")
    parser.add_argument("--rewrite", action="store_true", help="store the new outputs and pictures in the notebooks")
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # the kernels inherit it
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    header = ["Notebook", "By the clock", "Kernel's processor time", "Kernel's peak memory", "File"]
    print_table(header, measure(arguments.paths, arguments.rewrite))
