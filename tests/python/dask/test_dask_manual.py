import re
import shlex
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

import inshi
import planted
from inshi.cli import main

PAGE = Path(__file__).parents[3] / "docs/dask.md"


def test_manual_page_runs(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = planted.make_regression(300, 4)
    for directory, table in (
        ("events", planted.make_ratings(400)),
        ("table", pd.DataFrame(X).add_prefix("x").assign(price=y)),
    ):
        Path(directory).mkdir()
        table.to_parquet(f"{directory}/0.parquet")

    namespace = {"inshi": inshi, "address": client.scheduler.address}
    blocks = re.findall(r"```(python|sh)\n(.*?)```", PAGE.read_text(), re.DOTALL)
    try:
        for language, code in blocks:
            if language == "python":
                exec(code, namespace)
                continue
            words = shlex.split(code.replace("$ADDRESS", namespace["address"]))
            assert CliRunner().invoke(main, words[1:], catch_exceptions=False).exit_code == 0
        assert len(pd.read_parquet("predictions")) == 400
        assert len(namespace["lists"].compute()) == len(pd.read_parquet("lists")) == 300
    finally:
        namespace["client"].close()
