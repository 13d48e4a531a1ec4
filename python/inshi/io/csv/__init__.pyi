from ._options import CsvOptions
from ._plain import PlainTable, read_plain_table
from ._source import open_csv

__all__ = ["CsvOptions", "PlainTable", "open_csv", "read_plain_table"]
