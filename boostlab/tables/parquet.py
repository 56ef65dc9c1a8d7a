"""Read a Parquet file, whose columns already have types."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from boostlab.tables.layout import unique_names
from boostlab.tables.options import Options, check_size


def read_parquet(data: bytes, options: Options) -> pd.DataFrame:
    """The file's columns. A stored index is one of them, unless it only numbers the rows."""
    try:
        table, nested = _read_within_limit(data)
        fields = _fields(table)
    except (pa.ArrowException, OSError, KeyError, TypeError) as error:
        raise ValueError(f"The file is not readable as Parquet ({error}). Save it again.") from error
    if not table.num_rows or not fields:
        raise ValueError("The table has no rows of data.")
    names = unique_names("index" if name == "__index_level_0__" else name for name, _ in fields)
    options.check_columns(names)
    columns = {
        name: _series(column, name in options.text_columns) for name, (_, column) in zip(names, fields, strict=True)
    }
    if options.na_values:
        marks = [*options.na_values, *options.missing_numbers]
        columns = {name: column.mask(column.astype(object).isin(marks)) for name, column in columns.items()}
    result = pd.DataFrame(columns)
    result.attrs["notes"] = [f"Left out column {name!r}, whose cells hold lists or records." for name in nested]
    return result


def _fields(table: pa.Table) -> list[tuple[str, pa.ChunkedArray]]:
    fields = [(field.name, column) for field, column in zip(table.schema, table.columns, strict=True)]
    fields = [(name, c) for name, c in fields if not (name == "__index_level_0__" and pa.types.is_integer(c.type))]
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:  # pandas stores an even sequence as its bounds
            steps = range(index["start"], index["stop"], index["step"])[: table.num_rows]
            fields.append((str(index["name"]), pa.chunked_array([steps], pa.int64())))
    return fields


def _read_within_limit(data: bytes) -> tuple[pa.Table, list[str]]:
    """The columns of single values, and the names of the nested ones, whose size cannot be known beforehand."""
    meta = pq.read_metadata(pa.BufferReader(data))
    # Not the column chunks' own metadata: where that is damaged, asking for it aborts the process.
    groups = [meta.row_group(index) for index in range(meta.num_row_groups)]
    leaves = [meta.schema.column(index) for index in range(meta.num_columns)]
    size = sum(group.num_rows for group in groups) * sum(max(leaf.length, 8) for leaf in leaves)
    check_size(max(size, sum(group.total_byte_size for group in groups)))
    # A long text that repeats is stored once, so it is measured before it is written out for each row.
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts)
    nested = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
    flat = [name for name in file.schema_arrow.names if name not in nested]
    table = file.read(flat if nested else None, use_threads=False)
    table.validate(full=True)
    repeated = [chunk for column in table.columns for chunk in column.chunks if pa.types.is_dictionary(chunk.type)]
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in repeated if _is_text(chunk))
    check_size(size + sum(pc.sum(length).as_py() or 0 for length in lengths))
    return table, nested


def _is_text(chunk: pa.DictionaryArray) -> bool:
    return chunk.dictionary.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _series(column: pa.ChunkedArray, as_text: bool) -> pd.Series:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if as_text:
        column = column.cast(pa.string())
    elif pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # the direct cast can miss the nearest float
    elif pa.types.is_null(column.type) or (pa.types.is_boolean(column.type) and column.null_count):
        column = column.cast(pa.float64())
    elif pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # in UTC, like times read from text
    return column.to_pandas(date_as_object=False)
