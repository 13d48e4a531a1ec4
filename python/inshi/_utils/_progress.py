"""Progress over epochs, on standard error or in a notebook: a bar, or lines for a log."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterator

from inshi import _core
from inshi._utils._validation import check_choice

_STAGE_LABELS = {
    _core.Stage.search: "choosing penalties",
    _core.Stage.train: "training",
    _core.Stage.refit: "training on all rows",
}
_BAR_DELAY_SECONDS = 1
_SECONDS_BETWEEN_LINES = 5


def _format_metrics(epoch: _core.Epoch, metric: str) -> dict[str, str]:
    metrics = {"loss": epoch.train_loss, metric: epoch.validation}
    return {name: f"{value:.4g}" for name, value in metrics.items() if value is not None}


def _create_logger(metric: str) -> Callable[[_core.Epoch], None]:
    last_time = -math.inf

    def report_epoch(epoch: _core.Epoch) -> None:
        nonlocal last_time
        if time.monotonic() >= last_time + _SECONDS_BETWEEN_LINES:
            last_time = time.monotonic()
            metrics = ", ".join(map(" ".join, _format_metrics(epoch, metric).items()))
            print(f"{_STAGE_LABELS[epoch.stage]}: epoch {epoch.number}, {metrics}", file=sys.stderr)

    return report_epoch


def _is_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel.")


def is_verbose(verbose: bool | str) -> bool:
    """Return whether to write to standard error. ``"auto"`` does if a person is watching it."""
    if verbose == "auto":
        return _is_notebook() or (sys.stderr is not None and sys.stderr.isatty())
    return bool(verbose)


@contextlib.contextmanager
def track_epochs(verbose: bool | str, metric: str) -> Iterator[Callable[[_core.Epoch], None]]:
    """Yield a function that reports an epoch. ``"auto"`` shows a delayed bar, if `is_verbose`."""
    check_choice("verbose", verbose, ("auto", True, False, "log"))
    if verbose == "log":
        yield _create_logger(metric)
        return
    if not is_verbose(verbose):
        yield lambda epoch: None
        return

    from tqdm import tqdm

    def report_epoch(epoch: _core.Epoch) -> None:
        # Early stopping makes the epoch count of a stage with validation unknown.
        has_known_end = epoch.validation is None
        bar.total = bar.n + epoch.max_epochs - epoch.number + 1 if has_known_end else None
        bar.set_description(_STAGE_LABELS[epoch.stage], refresh=False)
        bar.set_postfix(_format_metrics(epoch, metric), refresh=False)
        bar.update()

    stream = sys.stdout if _is_notebook() else sys.stderr  # a notebook shows errors in red
    delay = _BAR_DELAY_SECONDS if verbose == "auto" else 0
    with tqdm(unit=" epochs", delay=delay, file=stream) as bar:
        yield report_epoch
