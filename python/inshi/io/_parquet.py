"""Reads Parquet files, whose columns keep the types of the stored Arrow schema."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self

import pyarrow as pa

from inshi._utils import FilePath
from inshi.io._common_types import cast_exactly, list_candidate_types, normalize_type
from inshi.io._files import add_path_to_errors, format_paths
from inshi.io._names import check_name_count, check_same_columns
from inshi.io._source import BatchReader, merge_batches

_CELLS_PER_READ = 1 << 19
#: A read has a fixed cost for each column.
_MIN_ROWS_PER_READ = 256
_COLUMN_BUFFER_BYTES = 1 << 18
_SAMPLE_ROWS = 100


class ParquetSource:
    """A `TableSource` of Parquet files. `names` replace the first file's, by position."""

    has_header = True
    separator: str | None = None

    def __init__(self, paths: list[str], names: Sequence[str] | None, thread_count: int) -> None:
        self._schemas = {path: _read_schema(path) for path in paths}
        check_same_columns({path: schema.names for path, schema in self._schemas.items()})
        stored_names = self._schemas[paths[0]].names
        self.names = list(names or stored_names)
        with add_path_to_errors(format_paths(paths)):
            check_name_count(self.names, len(stored_names))
        self._stored_names = dict(zip(self.names, stored_names, strict=True))
        self._thread_count = thread_count

    def find_common_schema(self, columns: Sequence[str]) -> pa.Schema:
        """Return the stored names of `columns`, with types that hold all files' values exactly."""
        fields = []
        for name in map(self._stored_names.__getitem__, columns):
            types = {path: _get_type(schema.field(name)) for path, schema in self._schemas.items()}
            first_type, *other_types = dict.fromkeys(types.values())
            fields.append((name, _find_common_type(name, types) if other_types else first_type))
        return pa.schema(fields)

    def read_sample(self, name: str) -> list[str]:
        for table in filter(len, self._read_tables([name])):
            return list(map(str, table[name].drop_null()[:_SAMPLE_ROWS]))
        return []

    def read_batches(self, columns: list[str], text: Collection[str]) -> list[pa.Table]:
        return list(self._read_tables(columns))

    def open_batches(
        self, columns: list[str], text: Collection[str], scratch_directory: FilePath | None
    ) -> contextlib.AbstractContextManager[BatchReader]:
        return contextlib.nullcontext(lambda: merge_batches(self._read_tables(columns)))

    def _read_tables(self, columns: list[str]) -> Iterator[pa.Table]:
        schema = self.find_common_schema(columns)
        is_empty = True
        for path in self._schemas:
            for table in filter(len, read_parquet(path, schema, self._thread_count)):
                is_empty = False
                yield table if schema.names == columns else table.rename_columns(columns)
        if is_empty:
            yield schema.empty_table().rename_columns(columns)


def is_parquet(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(5) == b"PAR1\x15"  # a text file's header may start with PAR1 too


@contextlib.contextmanager
def open_parquet(path: str) -> Iterator[Any]:
    """Open a `pyarrow.parquet.ParquetFile`. A corrupt one raises a `ValueError` naming `path`."""
    import pyarrow.parquet as pq

    with add_path_to_errors(path), pa.OSFile(os.fsencode(path)) as source:
        try:
            yield pq.ParquetFile(
                source,
                buffer_size=_COLUMN_BUFFER_BYTES,
                pre_buffer=False,  # which would hold all the row groups in memory
                coerce_int96_timestamp_unit="us",  # nanoseconds overflow after the year 2262
                page_checksum_verification=True,
            )
        except (OSError, pa.ArrowNotImplementedError) as error:
            if getattr(error, "errno", None):
                raise
            raise ValueError(f"invalid Parquet file: {str(error).splitlines()[0]}") from None


def read_parquet(
    path: str, schema: pa.Schema, thread_count: int = 1, row_groups: Sequence[int] | None = None
) -> Iterator[pa.Table]:
    """Yield batches of the columns in `schema`, cast to its types."""
    with open_parquet(path) as file:
        for batch in file.iter_batches(
            max(_CELLS_PER_READ // len(schema), _MIN_ROWS_PER_READ),
            row_groups,
            schema.names,
            use_threads=thread_count >= pa.cpu_count(),  # Arrow has one pool, of a fixed size
        ):
            batch.validate(full=True)  # the reader does not check that strings are UTF-8
            if batch.schema == schema:
                yield pa.Table.from_batches([batch], schema)
            else:
                columns = [cast_exactly(batch[field.name], field.type) for field in schema]
                yield pa.table(columns, schema=schema)


def _read_schema(path: str) -> pa.Schema:
    with open_parquet(path) as file:
        schema = file.schema_arrow
        if duplicates := [name for name in schema.names if schema.get_field_index(name) < 0]:
            raise ValueError(f"more than one column is named {duplicates[0]!r}")
        return schema


class _PeriodType(pa.ExtensionType):
    """pandas' period. Unless pandas has registered its type, Arrow reads only the ordinals."""

    NAME = "pandas.period"

    def __init__(self, parameters: bytes) -> None:
        self._parameters = parameters
        super().__init__(pa.int64(), self.NAME)

    def __arrow_ext_serialize__(self) -> bytes:
        return self._parameters

    @classmethod
    def __arrow_ext_deserialize__(cls, _storage_type: pa.DataType, parameters: bytes) -> Self:
        return cls(parameters)

    def __hash__(self) -> int:
        return hash(self._parameters)


def _get_type(field: pa.Field) -> pa.DataType:
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == _PeriodType.NAME.encode():
        return _PeriodType(metadata[b"ARROW:extension:metadata"])
    return normalize_type(field.type)


def _find_common_type(name: str, types: dict[str, pa.DataType]) -> pa.DataType:
    """Return a type that holds every value of column `name`. `types` has its type by path."""

    def read_column(path: str) -> Iterator[pa.Array]:
        for batch in read_parquet(path, pa.schema([(name, types[path])])):
            yield batch[name].chunk(0)

    def has_values(path: str) -> bool:
        return any(values.null_count < len(values) for values in read_column(path))

    def is_exact(path: str, candidate: pa.DataType) -> bool:
        if types[path] == candidate:
            return True
        for values in read_column(path):
            try:
                cast_exactly(values, candidate)
            except pa.ArrowInvalid, pa.ArrowNotImplementedError:
                return False
        return True

    # Writers give an arbitrary type to a column that is empty or all null.
    paths = list(filter(has_values, types))
    paths_by_type = {types[path]: path for path in paths or list(types)[:1]}
    for candidate in list_candidate_types(list(paths_by_type)):
        if all(is_exact(path, candidate) for path in paths):
            return candidate
    found = " and ".join(f"{data_type} in {path}" for data_type, path in paths_by_type.items())
    raise ValueError(
        f"column {name!r} is {found}, and no type holds all of its values exactly: "
        "write the files with one type"
    )
