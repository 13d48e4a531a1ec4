"""Reads delimited text: any file by `open_csv`, or a simple one by `read_plain_table`.

Every file, and the sample at its start, takes the same path:

1. `_decoding` turns bytes into blocks of lines.
2. `_dialect` rewrites non-standard quoting and spacing as RFC 4180. Standard text is unchanged.
3. `_splitting` has Arrow split a block into columns of strings. The sample's rows may differ in
   length, so `_rows` has Python's `csv` module split those.

From the cells of the sample, `_separator` and `_layout` infer where the table is. `_file` then
reads its rows, and `_source` combines the files. `_cell_parsing` converts each block of a column,
and `_column_types` finds the type that fits all the blocks.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
