"""The notebooks run, and so does the code in the manual. Its links lead somewhere, and its reference is complete."""

import importlib
import inspect
import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from boostlab import Lab
from boostlab.features import TARGET_TRANSFORMS, TRANSFORMS
from boostlab.learners.entries import CATALOGUE

pytestmark = pytest.mark.manual

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
MODULES = ["boostlab", "boostlab.features", "boostlab.datasets", "boostlab.learners.histogram"]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def read(path):
    return path.read_text(encoding="utf-8")


def prose(path):
    if path.suffix == ".ipynb":
        return "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    return FENCE.sub("", read(path))


def public_objects():
    modules = map(importlib.import_module, MODULES)
    return {name: getattr(module, name) for module in modules for name in module.__all__}


@pytest.fixture
def execute(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return runpy.run_path(str(ROOT / "benchmarks" / "notebooks.py"))["execute"]


@each(NOTEBOOKS)
def test_notebook_runs(path, execute):
    notebook = nbformat.read(path, 4)
    execute(notebook)
    assert "application/vnd.jupyter.widget-view+json" in nbformat.writes(notebook), "It opened no panel."


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("from boostlab import Lab\nlab = Lab('wave', base='misspelt')", "The panel shows an error: .*misspelt"),
        ("import warnings\nwarnings.warn('Careful')", "UserWarning: Careful"),
    ],
    ids=["panel", "warning"],
)
def test_a_quiet_fault_fails_a_notebook(code, message, execute):
    with pytest.raises((CellExecutionError, RuntimeError), match=message):
        execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]))


@each(NOTEBOOKS)
def test_stored_notebook_reads_well_without_a_kernel(path):
    """`benchmarks/notebooks.py --rewrite` stores them this way."""
    text, notebook = read(path), nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert "image/png" in text
    assert not re.search(r'vnd\.jupyter\.widget|"execution"|"stderr"|site-packages|ipykernel_', text)
    assert len(text) < 400_000


@each([page for page in PAGES if "```python" in read(page)])
@pytest.mark.filterwarnings("error:::__main__")  # our warnings name the caller's line, which is in the page
def test_code_in_page_runs(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = read(path), {"__name__": "__main__"}
    blocks = [block for block in FENCE.finditer(text) if block[1] == "python"]
    assert len(blocks) == text.count("```python"), "A block is indented or unclosed, and would not be run."
    for block in blocks:
        above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback gives the page's line
        exec(compile(above + block[2], path, "exec"), names)
        assert not [lab.error for lab in names.values() if isinstance(lab, Lab) and lab.error]


@each(PAGES + NOTEBOOKS)
def test_links_resolve(path):
    links = re.findall(r'(?:\]\(|src=")(?!\w+:)([^\s)"#]*)#?([^\s)"]*)', re.sub("`[^`\n]*`", "", prose(path)))
    for file, anchor in links:
        target = path.parent / file if file else path
        assert target.exists(), f"{file} does not exist."
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("api.md", [*public_objects(), *(name for name in vars(Lab) if not name.startswith("_"))]),
        ("fit.md", [*CATALOGUE, *TRANSFORMS, *TARGET_TRANSFORMS]),
    ],
    ids=["objects", "catalogues"],
)
def test_every_public_name_is_documented(page, names):
    mentioned = re.findall(r'`"?(\w+)', prose(ROOT / "docs" / page))
    assert set(names) - set(mentioned) == set()


def test_signatures_in_the_reference_are_the_real_ones():
    blocks = "".join(body for kind, body in FENCE.findall(read(ROOT / "docs" / "api.md")) if kind == "text")
    written = re.findall(r"^(\w+)(\(.*?\))$", blocks, re.MULTILINE | re.DOTALL)
    assert written
    for name, text in written:
        real = inspect.signature(public_objects()[name])
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in real.parameters.values()])
        assert " ".join(text.split()) == re.sub("<.*?>", "...", str(bare)).replace("'", '"'), name
