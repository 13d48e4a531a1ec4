"""Serving from C++: raw rows against encoded ones, model loading, and batches against Python."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn.datasets import dump_svmlight_file

import inshi
import workloads
from harness import THREAD_COUNT, WORK_DIRECTORY, build_cpp_program, print_table
from jobs.job import measure_best_seconds

ROW_COUNT = 100_000
#: A model has about this many bytes for each id, at 64 factors.
BYTES_PER_ID = 300


def _convert_to_strings(columns: np.ndarray) -> pa.Table:
    """Convert column indices to strings of eight hexadecimal digits, as in click logs."""
    strings = pa.array([f"{index * 2654435761 % 2**32:08x}" for index in range(columns.max() + 1)])
    return pa.table(
        {f"field{field}": strings.take(indices) for field, indices in enumerate(columns.T)}
    )


def _save_model_of_size(size: float, path: Path) -> None:
    ids = np.arange(int(size / BYTES_PER_ID))
    features = inshi.Encoder([inshi.OneHot("user"), inshi.OneHot("item")])
    model = inshi.FMRegressor(64, solver="sgd", max_iter=1, early_stopping=False, encoder=features)
    model.fit({"user": pa.array(ids).cast(pa.string()), "item": ids % 100}, ids % 5).save(path)


def main() -> None:
    X, y, X_test, *_ = workloads.make_clicks()
    model = inshi.FMRegressor(
        16, solver="sgd", max_iter=1, early_stopping=False, n_jobs=THREAD_COUNT
    )
    model.fit(_convert_to_strings(X.indices.reshape(len(y), -1)), y).save(
        WORK_DIRECTORY / "clicks.inshi"
    )
    string_rows = _convert_to_strings(X_test[:ROW_COUNT].indices.reshape(ROW_COUNT, -1))
    write_options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    csv.write_csv(string_rows, WORK_DIRECTORY / "rows.tsv", write_options)
    encoded = model.encoder_.transform(string_rows)
    dump_svmlight_file(encoded, np.zeros(ROW_COUNT), str(WORK_DIRECTORY / "rows.libsvm"))
    model_sizes = {WORK_DIRECTORY / "small.inshi": 1e7, WORK_DIRECTORY / "large.inshi": 1e9}
    for path, size in model_sizes.items():
        _save_model_of_size(size, path)

    arguments = [
        "clicks.inshi",
        "rows.tsv",
        "rows.libsvm",
        encoded.shape[1],
        THREAD_COUNT,
        *model_sizes,
    ]
    command = [build_cpp_program("serve"), *map(str, arguments)]
    # The same memory-mapped parameters, in a model that takes the encoded rows.
    mapped = inshi.load(WORK_DIRECTORY / "clicks.inshi", mmap=True)
    mapped.encoder_ = None
    runs = [
        json.loads(subprocess.check_output(command, cwd=WORK_DIRECTORY))
        | {"python": measure_best_seconds(lambda: mapped.predict(encoded), 30)}
        for _ in range(3)
    ]
    best = {name: min(run[name] for run in runs) for name in runs[0]}
    load_seconds = [
        measure_best_seconds(lambda path=path: inshi.load(path, mmap=True), 20)
        for path in model_sizes
    ]

    def format_row(title: str, first: float, second: float, unit: str, scale: float) -> list[str]:
        return [
            title,
            *(f"{seconds * scale:.3g} {unit}" for seconds in (first, second)),
            f"{first / second:.2f}",
        ]

    small, large = (f"{path.stat().st_size / 1e6:,.0f} MB" for path in model_sizes)
    per_row = "ns", 1e9 / ROW_COUNT
    rows = [
        format_row(
            "A row of raw text; an encoded one, in a batch on one thread",
            best["raw"],
            best["one thread"],
            *per_row,
        ),
        format_row(
            "A candidate in a context; a row of raw text", best["candidates"], best["raw"], *per_row
        ),
        format_row(
            "A row of a batch through Python; from C++", best["python"], best["batch"], *per_row
        ),
        format_row(f"Opening {large}; {small}", best["large"], best["small"], "ms", 1e3),
        format_row("… in Python, with mmap=True", *load_seconds[::-1], "ms", 1e3),
    ]
    print_table("39 fields, k=16", ["", "First", "Second", "Ratio"], rows)
    for path in model_sizes:
        path.unlink()
