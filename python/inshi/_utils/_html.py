"""Tables for a notebook. Every cell is escaped, so a user's text is never markup."""

import html
from collections.abc import Sequence

#: A longer result shows only its first rows.
MAX_HTML_ROWS = 30
#: MathJax 2 and 3 would typeset the text between two dollar signs, outside these classes.
_NO_MATH_CLASSES = "tex2jax_ignore mathjax_ignore"


def format_html(tables: Sequence[Sequence[Sequence[str]]], notes: Sequence[str] = ()) -> str:
    """Return `tables`, each with its header as the first row, and then a paragraph of `notes`."""
    parts = [_format_html_table(rows) for rows in tables]
    if notes:
        parts.append(f"<p>{html.escape(' '.join(notes))}</p>")
    return f'<div class="{_NO_MATH_CLASSES}">{"".join(parts)}</div>'


def _format_html_table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    head_html = _format_html_row(header, "th")
    body_html = "".join(_format_html_row(row, "td") for row in body)
    return f"<table><thead>{head_html}</thead><tbody>{body_html}</tbody></table>"


def _format_html_row(cells: Sequence[str], tag: str) -> str:
    """As in `format_table`, only the first column is left-aligned."""
    formatted = (
        f'<{tag} style="text-align: {"right" if index else "left"}; white-space: pre-wrap">'
        f"{html.escape(cell)}</{tag}>"
        for index, cell in enumerate(cells)
    )
    return f"<tr>{''.join(formatted)}</tr>"
