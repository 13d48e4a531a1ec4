"""Times one of inshi's fits in a process of its own, as the peers' fits are timed."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

import inshi
from harness import WORK_DIRECTORY, run_job


def time_fit(model: Any, *arguments: Any, **job_options: Any) -> tuple[dict[str, float], Any]:
    """Return the metrics of a few repeated fits, and the fitted model.

    `seconds` and `sweep` (the mean time of one) are the best; `memory` is that of the first fit.
    """
    (WORK_DIRECTORY / "inshi.pickle").write_bytes(pickle.dumps((model, arguments)))
    return run_job("fit_inshi", **{"repeats": 3, **job_options}).metrics, inshi.load(
        WORK_DIRECTORY / "fitted.inshi"
    )


def find_min_sweeps(
    model: Any,
    reaches_target: Callable[[Any], bool],
    *arguments: Any,
    max_sweeps: int,
    step: int = 1,
) -> Any:
    """Return the model fitted with the smallest `max_iter` that reaches the target, or None."""
    for sweeps in range(step, max_sweeps + 1, step):
        model.set_params(max_iter=sweeps, early_stopping=False, random_state=0, verbose=False)
        if reaches_target(model.fit(*arguments)):
            return model
    return None


def load_peer_scores() -> np.ndarray:
    return np.loadtxt(WORK_DIRECTORY / "scores.txt")
