"""Choose the row of names among the rows above a table's data."""

import re
from itertools import pairwise, takewhile

from boostlab.tables.advice import Choice, OptionNeeded
from boostlab.tables.head import Head, Row, fits
from boostlab.tables.spellings import is_comment, is_value


def find_header(head: Head) -> Row | None:
    stated = head.options.header
    if not stated:
        return None
    if stated == "auto":
        return _known_header(head) or _likely_header(head)
    for row in head.rows:
        if row.line == stated:
            return _bare(row, head.width)
    raise OptionNeeded(
        f"header={stated} is an empty {head.word}, or is too far down the file.",
        Choice({"header": "auto"}, "to have the names found"),
    )


def _known_header(head: Head) -> Row | None:
    """The row that holds the names of an earlier table, which this one is read like."""
    for row in head.rows if head.options.like else ():
        names = _bare(row, head.width)
        if fits(names.cells, head.width) and head.options.knows(names.cells):
            return names
    return None


def _likely_header(head: Head) -> Row | None:
    if not head.numeric:
        return next(filter(head.opens_data, head.rows), None)
    data = _first_data_row(head)
    above = [row for row in head.rows if row.line < data.line]
    plain = [_bare(row, head.width) for row in above if not is_comment(row.cells[0])]
    plain = [row for row in plain if not head.is_prose(row)]
    if exact := [row for row in plain if head.is_names(row) and fits(row.cells, head.width)]:
        return _best(head, _last_block(head, exact))
    if numbered := _numbered_header(head, [*above, data]):
        return numbered
    comments = [_bare(row, head.width) for row in above if is_comment(row.cells[0])]
    if comments := [row for row in comments if _is_commented_names(head, row, data)]:
        block = _last_block(head, comments)
        return max(reversed(_above_subheadings(head, block)), key=_count_names)
    # A row of several words just above the data is names that do not match, rather than a title.
    near = [row for row in plain[-1:] if data.line - row.line <= head.spacing and len(row.cells) != head.width]
    others = [row for row in plain if head.is_names(row) or (row in near and len(head.words(row.cells)) > 1)]
    others = [row for row in others if not (head.spaced and row.cells[-1].endswith("."))]
    return _best(head, _last_block(head, others)) if others else None


def _first_data_row(head: Head) -> Row:
    """Rows such as "Date,12.03.2024" look like data, but not if the first names come after them."""
    early = [row for row in head.rows if row.line <= head.body[0].line]
    data = next(filter(head.is_data, head.rows), head.body[0])
    for upper, row in pairwise(early):
        if upper.line < data.line and head.is_names(upper) and fits(upper.cells, head.width) and head.is_data(row):
            break
        measured = head.measured(row.cells)
        if row.line > data.line and fits(row.cells, head.width) and head.words(measured) == measured:
            apart = row.line - upper.line > head.spacing or _count_names(upper) < _count_names(row)
            if (apart or len(set(measured)) > 1) and not _names_above(head, data):
                data = next((lower for lower in head.rows if lower.line > row.line and head.is_data(lower)), data)
    return data


def _names_above(head: Head, data: Row) -> bool:
    """Whether a row of data has its own names, and so belongs to a table."""
    above = [row for row in head.rows if row.line < data.line and not head.is_subheading(row)]
    return any(head.is_names(row) and fits(row.cells, head.width) for row in above[-1:]) and head.is_whole(data)


def _is_sentence_case(head: Head, row: Row) -> bool:
    return head.spaced and re.fullmatch(r"[A-Z][a-z]{2,}( [a-z]{3,})+[.:]?", " ".join(row.cells)) is not None


def _is_commented_names(head: Head, row: Row, data: Row) -> bool:
    if len(row.cells) != head.width or not head.is_names(row) or head.is_prose(row) or _is_sentence_case(head, row):
        return False
    # Where columns are lined up, a first name that stands beyond the first column is not its name.
    indent, first_column = re.match(r"\W {4,}", head.text(row)), re.match(r" *\S+ +", head.text(data))
    return not (head.spaced and indent and first_column and indent.end() >= first_column.end())


def _last_block(head: Head, rows: list[Row]) -> list[Row]:
    block = rows[:1]
    for upper, row in pairwise(rows):
        between = [other for other in head.rows if upper.line < other.line < row.line]
        # Sparse units may stand between the names and a further subheading.
        bridged = len(between) == 1 and not row.cells[0] and not any(map(is_value, between[0].cells))
        apart = row.line - upper.line > head.spacing * (1 + bridged)
        block = [row] if apart or upper.cells[0].endswith(":") else [*block, row]
    return block


def _above_subheadings(head: Head, block: list[Row]) -> list[Row]:
    """Names may look like units (t, h), so the first row always stays."""
    return block[:1] + list(takewhile(lambda row: not head.is_subheading(row), block[1:]))


def _best(head: Head, block: list[Row]) -> Row:
    """The row with the most names, since titles have fewer. Of equals, the one above the units, or else the first."""
    rows = _above_subheadings(head, block)
    if len(rows) < len(block) and head.is_units(block[len(rows)]):
        rows.reverse()
    return max(
        rows, key=lambda row: (len(set(head.words(row.cells)) | {row.cells[0]}), not _is_sentence_case(head, row))
    )


def _count_names(row: Row) -> int:
    return len(set(row.cells) - {""} | {row.cells[0]})


def _numbered_header(head: Head, rows: list[Row]) -> Row | None:
    """Tell names such as "depth,2019,2020" from a first row of data."""
    row = next((row for row in rows if head.is_full(row) and head.opens_data(row)), None)
    if row is None or not fits(row.cells, head.width):
        return None
    cells, body = head.measured(row.cells), [head.measured(other.cells) for other in head.body]
    if _rising(cells) and head.words(cells[:1]):
        return row
    # Chance alone often puts a few numbers in order, so more of them are asked for where no column is text.
    ordered = len(cells) >= (6 if len(cells) == len(head.used) else 3) and not any(map(_rising, body))
    if head.words(cells) or (_rising(cells) and (ordered or _unlike(cells, body))):
        raise OptionNeeded(
            f"{head.word.capitalize()} {row.line} could be names or data: {row.cells[:12]}.",
            Choice({"header": row.line}, "if it holds the names"),
            Choice({"header": False}, "if it is data"),
        )
    return None


def _rising(cells: list[str]) -> bool:
    numbers = [float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell)]
    return len(numbers) > 1 and all(left < right for left, right in pairwise(numbers))


def _unlike(cells: list[str], body: list[list[str]]) -> bool:
    """Whether whole numbers stand above fractions, or years above other things."""
    pairs = [(cell, column) for cell, *column in zip(cells, *body, strict=True) if cell]
    tests = (re.compile(pattern).fullmatch for pattern in (r"\d+", r"(19|20)\d\d"))
    return any(all(alike(cell) and not all(map(alike, column)) for cell, column in pairs) for alike in tests)


def _bare(row: Row, width: int) -> Row:
    """A row without what programs put before the names: a comment mark, or a label such as "Data:"."""
    mark, *rest = cells = row.cells
    if is_comment(mark) and not mark.startswith(("# of ", "% ")):
        if mark.strip("#%!/;"):
            cells = [mark.lstrip("#/").strip(), *rest]
        elif len(cells) != width or any(map(is_value, rest)):  # else "#" names a column of row numbers
            cells = rest or [""]
    if len(cells) > width:  # undo the split of "time (s)" at its space
        cells = re.sub(r"\0(?=[(\[])", " ", "\0".join(cells)).split("\0")
    is_labelled = len(cells) == width + 1 and cells[0].endswith(":") and cells[-1]
    return Row(row.line, cells[1:] if is_labelled else cells)
