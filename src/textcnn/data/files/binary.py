"""Excel and Parquet. Their libraries are imported only when such a file is read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from textcnn.data.files.columns import TEXT_NAMES
from textcnn.data.files.header import MAX_TITLE_ROWS, grid_table
from textcnn.data.files.table import ReadOptions, Table, to_records
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.inputs import normalise
from textcnn.runtime.limits import check_unpacked


def excel_table(file: IO[bytes], options: ReadOptions) -> Table:
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if normalise(name) == normalise(options.sheet or name)]
        require(names, f"There is no sheet {options.sheet!r}. The sheets are {listing(book.sheet_names)}.")
        sheets: dict[str, Any] = {name: book.get_sheet_by_name(name) for name in names}
    except calamine.CalamineError as error:
        raise UserError(f"It cannot be read as a workbook ({error}). Save it again, without a password.") from error
    sheets = {name: sheet for name, sheet in sheets.items() if sheet.start}
    require(sheets, "It is empty.")

    # Beside a sheet with a text column, a shorter one without is taken for notes.
    wanted = {*TEXT_NAMES, *map(normalise, (*options.text, *options.label, *options.expected))}
    tops = {name: sheet.to_python(nrows=MAX_TITLE_ROWS) for name, sheet in sheets.items()}
    named = [name for name, rows in tops.items() if any(normalise(str(cell)) in wanted for row in rows for cell in row)]
    likely = [name for name in sheets if not named or name in named or sheets[name].height > sheets[named[0]].height]
    choices = listing(options.override("sheet", name) for name in likely)
    require(len(likely) == 1, f"Several sheets hold rows. Add one of: {choices}")
    sheet = sheets[likely[0]]
    rows = (map(_whole_number, row) for row in sheet.to_python())
    table = grid_table(to_records(rows, sheet.start[0] + 1), options, f"Excel, sheet {likely[0]}")
    return replace(table, unit="row")


def _whole_number(value: Any) -> Any:
    """Excel stores every number as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parquet_table(file: IO[bytes]) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def rows() -> Iterator[Any]:
        """The header, and then each row."""
        try:
            parquet, size = pq.ParquetFile(file), 0
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            check_unpacked(sum(group.total_byte_size for group in groups), "It")
            yield parquet.schema_arrow.names
            for batch in parquet.iter_batches(256):
                size += batch.nbytes  # A value that repeats is stored once, so the metadata may say too little.
                check_unpacked(size, "It")
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except pa.ArrowException as error:
            raise UserError(f"It cannot be read as Parquet ({error}).") from error

    stream = rows()
    return Table(next(stream), to_records(stream), "Parquet", unit="row")
