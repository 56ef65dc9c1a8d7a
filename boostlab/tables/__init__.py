"""Read CSV, TSV, whitespace-separated text, xlsx and Parquet files as people save them."""

from boostlab.tables.advice import Choice, OptionNeeded
from boostlab.tables.options import MAX_EXPANDED_BYTES, MAX_FILE_BYTES, MAX_SHEET_CELLS
from boostlab.tables.reader import read_like, read_table

__all__ = [
    "MAX_EXPANDED_BYTES",
    "MAX_FILE_BYTES",
    "MAX_SHEET_CELLS",
    "Choice",
    "OptionNeeded",
    "read_like",
    "read_table",
]
