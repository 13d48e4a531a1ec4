"""A generalized linear model's data in files that every peer's environment can read."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

TWEEDIE_POWER = 1.5


class GlmProblem(NamedTuple):
    family: str
    X: Any
    y: np.ndarray
    weights: np.ndarray | None = None
    events: np.ndarray | None = None
    #: Consecutive columns form groups of this size.
    group_size: int = 1
    #: The pandas frame of which X is the one-hot encoding.
    frame: Any = None

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        arrays = {name: value for name, value in self._asdict().items() if value is not None}
        if sparse.issparse(self.X):
            sparse.save_npz(directory / "X.npz", arrays.pop("X"), compressed=False)
        if self.frame is not None:
            arrays.pop("frame").to_parquet(directory / "frame.parquet")
        np.savez(directory / "arrays.npz", **arrays)

    @classmethod
    def load(cls, directory: Path) -> "GlmProblem":
        arrays = {name: array[()] for name, array in np.load(directory / "arrays.npz").items()}
        if "X" not in arrays:
            arrays["X"] = sparse.load_npz(directory / "X.npz")
        return cls(**arrays)

    def compute_objective(self, alpha: float, coefs: np.ndarray, intercepts: np.ndarray) -> float:
        """`coefs` is (n_outputs, n_features). The loss is the mean, up to a constant."""
        scores = self.X @ coefs.T + intercepts
        norms = np.linalg.norm(coefs.reshape(-1, self.group_size), axis=1)
        loss = np.average(self._compute_losses(scores), weights=self.weights)
        return float(loss + alpha * np.sqrt(self.group_size) * norms.sum())

    def _compute_losses(self, scores: np.ndarray) -> np.ndarray:
        y, score = self.y, scores[:, 0]
        if self.family == "multinomial":
            return special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y.astype(int)]
        if self.family == "binomial":
            return np.logaddexp(0, score) - y * score
        if self.family == "poisson":
            return np.exp(score) - y * score
        if self.family == "tweedie":
            a, b = 2 - TWEEDIE_POWER, 1 - TWEEDIE_POWER
            return np.exp(a * score) / a - y * np.exp(b * score) / b
        # Efron's rule gives the l-th of d tied events the denominator S − (l / d) D.
        losses, risks = np.zeros(len(y)), np.exp(score)
        for time in np.unique(y[self.events == 1]):
            tied = np.flatnonzero((y == time) & (self.events == 1))
            removed = np.arange(len(tied)) / len(tied) * risks[tied].sum()
            losses[tied] = np.log(risks[y >= time].sum() - removed) - score[tied]
        return losses
