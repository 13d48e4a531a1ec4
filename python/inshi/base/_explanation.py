"""The additive terms of one score."""

from typing import Any

from inshi._utils import MAX_HTML_ROWS, format_cell, format_html


class Explanation(dict[str, float]):
    """The terms of a score by name, in descending order of value.

    Attributes
    ----------
    history : dict
        A recommender's terms for the items that the user has interacted with, by item id. The
        explanation itself also has them, as ``"had <item>"``.
    score : float
        The sum of the terms.
    """

    def __init__(self, terms: dict[str, float], history: dict[Any, float] | None = None) -> None:
        self.history = _sort_descending(history or {})
        history_terms = {f"had {item}": value for item, value in self.history.items()}
        super().__init__(_sort_descending(terms | history_terms))

    @property
    def score(self) -> float:
        return sum(self.values())

    def list_largest_terms(self, term_count: int) -> list[tuple[str, float]]:
        """Return the `term_count` terms of largest magnitude, in order, and then the rest's sum."""
        names = sorted(self, key=lambda name: -abs(self[name]))
        kept, others = set(names[:term_count]), names[term_count:]
        terms = [(name, value) for name, value in self.items() if name in kept]
        if others:
            label = others[0] if len(others) == 1 else f"{len(others):,} other terms"
            terms.append((label, sum(self[name] for name in others)))
        return terms

    def _repr_html_(self) -> str:
        rows = [
            [str(name), format_cell(value)]
            for name, value in self.list_largest_terms(MAX_HTML_ROWS)
        ]
        return format_html(
            [[["term", "value"], *rows]], [f"The score is {format_cell(self.score)}."]
        )


def _sort_descending(terms: dict[Any, float]) -> dict[Any, float]:
    return dict(sorted(terms.items(), key=lambda term: -term[1]))
