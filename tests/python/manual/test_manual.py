"""The manual's code runs, its links resolve, and its chart shows its table.

What happens to a fenced block depends on its language:

- `python` blocks run in their page's order, in one namespace and one directory. Pages under docs/
  start with what `manual_data` gives. The README starts with nothing, as a new user does.
- In `sh` blocks, lines that start with `inshi` run, in turn with the Python. Any other line
  installs or builds something, and does not.
- `cpp` blocks are compiled, each as the body of a function.
- Any other block is a diagram, output or build script, and must not call inshi. Other tools' calls
  appear only inside sentences and tables.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import chart
import manual_data
from inshi.cli import main

ROOT = Path(__file__).parents[3]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
# The Dask tests run that page, since it needs a cluster.
PAGES_TO_RUN = [page for page in PAGES if page.name != "dask.md"]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMPILER = shutil.which(os.environ.get("CXX", "c++"))


class Block(NamedTuple):
    language: str
    code: str
    lines_above: int


def find_code_blocks(page):
    text = page.read_text("utf-8")
    return [
        Block(match[1], match[2], text.count("\n", 0, match.start(2)))
        for match in FENCE.finditer(text)
    ]


def read_prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def run_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        arguments = shlex.split(line, comments=True)
        if arguments[:1] != ["inshi"]:
            continue
        end = arguments.index(">") if ">" in arguments else len(arguments)
        result = CliRunner().invoke(main, arguments[1:end], catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.stderr}"
        if end < len(arguments):
            Path(arguments[end + 1]).write_text(result.stdout, "utf-8")


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("manual")
    manual_data.write_files(directory)
    return directory


@pytest.mark.parametrize(
    "page", [page for page in PAGES_TO_RUN if find_code_blocks(page)], ids=lambda page: page.name
)
def test_page_code_runs(page, input_directory, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    request.addfinalizer(lambda: pyplot.close("all"))
    namespace = {}
    if page != README:
        namespace = manual_data.make_variables()
        shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)

    for language, code, lines_above in find_code_blocks(page):
        if language == "python":
            exec(compile("\n" * lines_above + code, page, "exec"), namespace)
        elif language == "sh":
            run_commands(code)
        elif language != "cpp":
            calls = re.findall(r"(?m)^inshi .*|\binshi(?:\.|::)\w+\(", code)
            assert not calls, f"the block at line {lines_above} needs a language that is tested"


@pytest.mark.skipif(COMPILER is None, reason="there is no C++ compiler")
def test_the_cpp_compiles():
    functions = [
        f"void block_{number}_{lines_above}({manual_data.CPP_VARIABLES}) {{\n"
        f'#line {lines_above + 1} "{page.name}"\n{code}}}'
        for number, page in enumerate(PAGES_TO_RUN)
        for language, code, lines_above in find_code_blocks(page)
        if language == "cpp"
    ]
    assert functions
    result = subprocess.run(
        [COMPILER, "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'cpp/include'}", "-xc++", "-"],
        input="\n".join(["#include <inshi/inshi.hpp>", *functions]),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def find_links(page):
    """The file and the anchor of each link within the repository."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def find_anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in find_links(page)
        if not target.exists() or (anchor and anchor not in find_anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(PAGES) - {target for target, _ in find_links(README)} <= {README}


def test_the_chart_shows_the_readmes_table():
    races = chart.read_speedups(README.read_text("utf-8"))
    assert chart.CHART.read_text("utf-8") == chart.render_svg(races), "run benchmarks/chart.py"

    _title, *parts = ElementTree.parse(chart.CHART).getroot()
    jobs, bars, labels = parts[::3], parts[1::3], parts[2::3]
    unit = float(bars[0].get("width")) / max(race.ratio for race in races)
    shown = {
        job.text: (float(bar.get("width")) / unit, "".join(label.itertext()))
        for job, bar, label in zip(jobs, bars, labels, strict=True)
    }
    assert shown == {
        job: (pytest.approx(ratio, rel=0.02), f"{ratio:g}× {peer}") for job, peer, ratio in races
    }
