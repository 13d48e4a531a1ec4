"""The settings of a run with libFM's conventions."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LibfmConfig:
    """The values of libFM's flags. ``inshi libfm -help`` describes each."""

    is_classification: bool
    #: "mcmc", "als", "sgd" or "sgda".
    method: str
    has_intercept: bool
    has_linear_weights: bool
    rank: int
    iteration_count: int
    initial_stddev: float
    regularization: list[float]
    learning_rate: float | None
    seed: int
    train_path: str
    test_path: str
    validation_path: str | None
    groups_path: str | None
    predictions_path: str | None
    log_path: str | None
    save_model_path: str | None
    load_model_path: str | None

    @property
    def uses_block_solver(self) -> bool:
        return self.method in ("als", "mcmc")

    def get_group_penalties(self, group_count: int) -> list[tuple[float, float]]:
        """Return each group's penalties on w and on V. The intercept's is ignored."""
        values = self.regularization
        if len(values) == 1:
            return [(values[0], values[0])] * group_count
        if len(values) == 3:
            return [(values[1], values[2])] * group_count
        if len(values) != 1 + 2 * group_count:
            raise ValueError(
                f"-regular takes 1 value, 3, or 1 + 2 × {group_count} groups, not {len(values)}"
            )
        return list(zip(values[1 : 1 + group_count], values[1 + group_count :], strict=True))
