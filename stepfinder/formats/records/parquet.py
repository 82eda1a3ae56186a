"""The rows of a Parquet file."""

from collections.abc import Iterator

from stepfinder.errors import import_extra
from stepfinder.formats.limits import check_size
from stepfinder.formats.records.record import Record


def parquet_records(data: bytes) -> Iterator[Record]:
    parquet = import_extra("pyarrow.parquet", extra="parquet", purpose="Reading Parquet")
    import pyarrow

    size = row = 0
    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), unpacked=True)
        for batch in file.iter_batches(batch_size=32, use_threads=False):
            size += batch.nbytes
            check_size(size, unpacked=True)
            for value in batch.to_pylist():
                yield Record(value, f"row {row}")
                row += 1
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        problem = f"the Parquet file is damaged or cut off ({error}). Copy or export it again."
        yield Record(None, "", problem, ends_file=True)
