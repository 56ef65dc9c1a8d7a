"""Choose the separator of a text file."""

import io
import re
from collections.abc import Sequence
from itertools import islice

from boostlab.tables.head import HEAD_ROWS, usual_width
from boostlab.tables.spellings import PADDING, is_comment, is_value

WHITESPACE = " "
ONE_COLUMN = "\x1f"  # the unit separator, which typed text never holds

_COMMENT_OR_QUOTED = re.compile(r'(^#[^\r\n]*)|"([^"]*)"', re.MULTILINE)
_HAS_NUMBER = re.compile(r"(?<![^\s,;|])[-+]?\.?\d")
_SEVERAL_NUMBERS = re.compile(r"[-+\d.,:/eE]*\d\.?[\s;|]+[-+\d.,:/eE\s;|]+")


def first_lines(data: bytes) -> list[str]:
    """Enough lines to judge the file by, however long its comments are. Prose counts for little."""
    head, size = [], 0
    for line in islice(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""), 10 * HEAD_ROWS):
        head.append(line)
        if not line.startswith("#"):
            size += len(line) if 10 * len(re.findall(r"\d", line[:200])) > len(line[:200]) else len(line) // 10
        if size > 20_000 and len(head) > 20:
            break
    return head


def find_separator(lines: Sequence[str], earlier: str | None = None) -> str:
    """The separator that best explains the first lines. Ties go to the one that is rarest inside cells."""
    text = _COMMENT_OR_QUOTED.sub(lambda found: found[1] or re.sub(r"[\s,;|#]", "", found[2]), "".join(lines))
    kept = [line for line in text.splitlines() if line.strip(PADDING)]
    kept = [line for line in kept if not is_comment(line.lstrip())] or kept
    candidates = ["\t", ";", "|", ",", ONE_COLUMN, WHITESPACE]
    return max([earlier, *candidates] if earlier else candidates, key=lambda sep: _score(kept, sep))


def _score(lines: list[str], sep: str) -> int:
    """A point each for finding values, for matching a line of names, and for leaving no cell half split."""
    rows = [[cell.strip() for cell in line.split(None if sep == WHITESPACE else sep)] for line in lines]
    width = usual_width(rows)
    if width < 2 and sep != ONE_COLUMN:
        return -1
    body = [cells for cells in rows if len(cells) == width]
    if sep not in (WHITESPACE, ONE_COLUMN) and _is_only_in_prose(rows, body):
        return -1
    body = body[len(body) // 2 :][:50]
    values = sum(any(map(is_value, cells)) for cells in body)
    unsplit = sum(any(_is_unsplit(cell, sep) for cell in cells) for cells in body)
    names = [cells for cells, line in zip(rows, lines, strict=True) if not _HAS_NUMBER.search(line)]
    named = any(len(cells) == width for cells in names)
    if sep == WHITESPACE:  # rows may stop short of the last names, or have a remark after them
        named = any(len(cells) >= width for cells in names)
    if sep == ONE_COLUMN and any(_is_unsplit(cells[0], sep) for cells in names):
        named = False
    clean = 2 * unsplit < len(body)
    if named and clean and sep not in (WHITESPACE, ONE_COLUMN):  # a table of words has no values to find
        return 3
    return (2 * values >= len(body)) + named + clean


def _is_only_in_prose(rows: list[list[str]], split: list[list[str]]) -> bool:
    """Whether a separator leaves more lines of numbers whole than it finds values in."""
    whole = sum(len(cells) == 1 and _SEVERAL_NUMBERS.fullmatch(cells[0]) is not None for cells in rows)
    return whole > 0 and whole > sum(any(map(is_value, cells)) for cells in split)


def _is_unsplit(cell: str, sep: str) -> bool:
    if sep == ONE_COLUMN and re.fullmatch(r"[-/\d., ]+ [\d.,]+", cell):  # "1 200" is two numbers
        return True
    if is_value(cell):
        return False
    if sep == ONE_COLUMN and 2 * sum(map(is_value, cell.split())) > max(len(cell.split()), 2):
        return True
    return bool(_SEVERAL_NUMBERS.fullmatch(cell) or (sep in (WHITESPACE, ONE_COLUMN) and re.search(r"[,;|\t]", cell)))
