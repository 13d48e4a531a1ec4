from ._columns import ColumnSelection, Examples
from ._files import Paths, add_path_to_errors, expand_paths, format_paths, open_data
from ._formulas import unescape_formulas
from ._libfm_model import is_libfm_model, read_libfm_model, write_libfm_model
from ._libsvm import (
    BATCH_BYTES,
    SparseRows,
    iter_sparse_batches,
    read_libffm,
    read_libsvm,
    resize_columns,
)
from ._mixed_types import check_mixed_type_columns
from ._output_files import (
    check_output_path,
    copy_atomic,
    is_special_file,
    open_atomic,
    open_in_place,
)
from ._parquet import ParquetSource, is_parquet, open_parquet, read_parquet
from ._plain_writer import write_plain_table
from ._sparse_format import detect_sparse_format
from ._spill import add_directory_to_errors
from ._table import TableFiles, read_table
from ._table_writer import write_tables
from .csv import PlainTable, read_plain_table
from .csv._unsupported import format_item_lists_remedy

__all__ = [
    "BATCH_BYTES",
    "ColumnSelection",
    "Examples",
    "ParquetSource",
    "Paths",
    "PlainTable",
    "SparseRows",
    "TableFiles",
    "add_directory_to_errors",
    "add_path_to_errors",
    "check_mixed_type_columns",
    "check_output_path",
    "copy_atomic",
    "detect_sparse_format",
    "expand_paths",
    "format_item_lists_remedy",
    "format_paths",
    "is_libfm_model",
    "is_parquet",
    "is_special_file",
    "iter_sparse_batches",
    "open_atomic",
    "open_data",
    "open_in_place",
    "open_parquet",
    "read_libffm",
    "read_libfm_model",
    "read_libsvm",
    "read_parquet",
    "read_plain_table",
    "read_table",
    "resize_columns",
    "unescape_formulas",
    "write_libfm_model",
    "write_plain_table",
    "write_tables",
]
