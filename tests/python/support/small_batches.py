"""Makes the readers split small files into many batches."""


def use_small_table_batches(monkeypatch, block_bytes):
    """Make each `block_bytes` of delimited text, and each Parquet read, a separate batch."""
    monkeypatch.setattr("inshi.io._source._BATCH_BYTES", 1)
    monkeypatch.setattr("inshi.io.csv._file._BLOCK_BYTES", block_bytes)
