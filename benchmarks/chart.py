"""Draws the README's chart from its table of ratios. Run it after changing that table."""

import re
from html import escape
from pathlib import Path
from typing import NamedTuple

README = Path(__file__).parents[1] / "README.md"
CHART = README.parent / "docs" / "speed.svg"
TITLE = "Times as fast as the peer, on two cores"

# In pixels.
ROW_HEIGHT = 20
BAR_HEIGHT = 13
MAX_BAR_WIDTH = 340
MARGIN = 8
CHARACTER_WIDTH = 7.5  # An overestimate of the mean, since the reader's font is unknown.
# The page's theme is unknown, so each color has a contrast ratio of about 4 with white and black.
TEXT_COLOR = "#747c85"
BAR_COLOR = "#2f81d7"


class Speedup(NamedTuple):
    job: str
    peer: str
    ratio: float


def read_speedups(markdown: str) -> list[Speedup]:
    table = re.search(r"\| Times as fast \|\n.*\n((?:\|.*\n)+)", markdown)
    if table is None:
        raise ValueError("there is no table whose last column is 'Times as fast'")
    rows = (line.strip("|").split("|") for line in table[1].splitlines())
    return [Speedup(job.strip(), peer.strip(), float(ratio)) for job, peer, ratio in rows]


def render_svg(speedups: list[Speedup]) -> str:
    pixels_per_unit = MAX_BAR_WIDTH / max(speedup.ratio for speedup in speedups)
    height = ROW_HEIGHT * (len(speedups) + 2)
    bar_start = round(CHARACTER_WIDTH * max(len(speedup.job) for speedup in speedups))
    label_ends = (
        speedup.ratio * pixels_per_unit
        + CHARACTER_WIDTH * len(f"{speedup.ratio:g}× {speedup.peer}")
        for speedup in speedups
    )
    width = round(bar_start + max(label_ends)) + 4 * MARGIN
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="13" fill="{TEXT_COLOR}">',
        f'<text x="{bar_start}" y="{BAR_HEIGHT + 2}" font-weight="bold">{TITLE}</text>',
    ]
    for row, (job, peer, ratio) in enumerate(sorted(speedups, key=lambda speedup: -speedup.ratio)):
        top = ROW_HEIGHT * (row + 1) + MARGIN
        length = round(ratio * pixels_per_unit, 1)
        baseline = top + BAR_HEIGHT - 2
        elements += [
            f'<text x="{bar_start - MARGIN}" y="{baseline}" text-anchor="end">{escape(job)}</text>',
            f'<rect x="{bar_start}" y="{top}" width="{length}" height="{BAR_HEIGHT}" rx="2" '
            f'fill="{BAR_COLOR}"/>',
            f'<text x="{bar_start + length + MARGIN:.1f}" y="{baseline}">'
            f'<tspan font-weight="bold">{ratio:g}×</tspan> {escape(peer)}</text>',
        ]
    return "\n".join([*elements, "</svg>\n"])


if __name__ == "__main__":
    CHART.write_text(render_svg(read_speedups(README.read_text("utf-8"))), "utf-8")
