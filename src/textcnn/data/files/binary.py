"""Excel and Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from textcnn.data.files.columns import TEXT_NAMES, plain_name
from textcnn.data.files.header import grid_table
from textcnn.data.files.table import Hints, Table, to_records
from textcnn.runtime.errors import UserError, listing, require
from textcnn.runtime.limits import check_unpacked


def excel_table(path: Path, hints: Hints) -> Table:
    import python_calamine as calamine

    sheet = hints.sheet
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
            names = [name for name in book.sheet_names if sheet is None or plain_name(name) == plain_name(sheet)]
            require(names, f"There is no sheet {sheet!r}. The sheets are {listing(book.sheet_names)}.")
            grids = {name: book.get_sheet_by_name(name) for name in names}
    except calamine.CalamineError as error:
        raise UserError(f"It cannot be read as a workbook ({error}). Save it again, without a password.") from error

    tables = {}
    for name, grid in grids.items():
        if grid.start:
            numbered = (
                record._replace(line=record.line + grid.start[0]) for record in list(to_records(grid.to_python()))
            )
            tables[name] = grid_table(
                iter([r for r in numbered if any(map(str.strip, r.cells))]), hints, f"Excel, sheet {name}"
            )
    wanted = {*TEXT_NAMES, *map(plain_name, hints.columns)}
    likely = [name for name, table in tables.items() if wanted & set(map(plain_name, table.columns))] or list(tables)
    require(likely, "It is empty.")
    likely += [name for name in tables if name not in likely and grids[name].height > grids[likely[0]].height]
    require(
        len(likely) == 1, f"Several sheets hold rows: {listing(likely)}. Name one: dataset.sheet=NAME, or --sheet NAME."
    )
    return tables[likely[0]]


def parquet_table(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def rows() -> Iterator[Any]:
        try:
            with path.open("rb") as file:
                parquet = pq.ParquetFile(file)
                groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
                check_unpacked(sum(group.total_byte_size for group in groups), "It")
                yield parquet.schema_arrow.names
                size = 0
                for batch in parquet.iter_batches(256):
                    size += batch.nbytes  # A value that repeats is stored once, so the metadata may tell too little.
                    check_unpacked(size, "It")
                    yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except pa.ArrowException as error:
            raise UserError(f"It cannot be read as Parquet ({error}).") from error

    stream = rows()
    return Table(next(stream), to_records(stream), "Parquet")
