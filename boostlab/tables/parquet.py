"""Read a Parquet file, whose columns already have types."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from boostlab.tables.layout import unique_names
from boostlab.tables.options import Options, check_expanded


def read_parquet(data: bytes, options: Options) -> pd.DataFrame:
    """The file's columns. A stored index is one of them, unless it only numbers the rows."""
    try:
        table = _read_within_limit(data)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"The file is not readable as Parquet ({error}). Save it again.") from error
    fields = [(field.name, column) for field, column in zip(table.schema, table.columns, strict=True)]
    fields = [(name, c) for name, c in fields if not (name == "__index_level_0__" and pa.types.is_integer(c.type))]
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:  # pandas stores an even sequence as its bounds
            steps = range(index["start"], index["stop"], index["step"])[: table.num_rows]
            fields.append((str(index["name"]), pa.chunked_array([steps], pa.int64())))
    if not table.num_rows or not fields:
        raise ValueError("The table has no rows of data.")
    names = unique_names("index" if name == "__index_level_0__" else name for name, _ in fields)
    options.check_columns(names)
    columns = {
        name: _series(column, name in options.text_columns) for name, (_, column) in zip(names, fields, strict=True)
    }
    if options.na_values:
        marks = [*options.na_values, *pd.to_numeric(pd.Series(options.missing), errors="coerce").dropna()]
        columns = {name: column.mask(column.astype(object).isin(marks)) for name, column in columns.items()}
    return pd.DataFrame(columns)


def _read_within_limit(data: bytes) -> pa.Table:
    meta = pq.read_metadata(pa.BufferReader(data))
    chunks = [meta.row_group(i).column(j) for i in range(meta.num_row_groups) for j in range(meta.num_columns)]
    size = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
    check_expanded(size)
    # A long text that repeats is stored once, so it is measured before it is written out for each row.
    texts = sorted({chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"})
    table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read(use_threads=False)
    repeated = [chunk for column in table.columns for chunk in column.chunks if pa.types.is_dictionary(chunk.type)]
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in repeated if _is_text(chunk))
    check_expanded(sum(pc.sum(length).as_py() or 0 for length in lengths) + 8 * table.num_rows * table.num_columns)
    return table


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
