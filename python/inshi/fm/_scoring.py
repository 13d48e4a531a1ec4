"""The scores of a fitted factorization machine, and their decomposition."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import (
    check_integer,
    read_locked,
    resolve_thread_count,
)
from inshi.base import (
    Explanation,
    check_has_draws,
)
from inshi.fm._base import MixinBase
from inshi.fm._explain import explain_row
from inshi.fm._interactions import Interaction, rank_interactions
from inshi.fm._parameters import (
    is_second_order,
)
from inshi.fm._rows import EncodedRows, RowEncoder
from inshi.fm._state import (
    EnsembleState,
    MulticlassState,
    get_scoring_members,
    list_class_states,
)

type Scores = NDArray[np.float64]


class FMScoringMixin(MixinBase):
    """Scores and explains rows with a fitted `BaseFM`."""

    def _get_group_labels(self) -> ArrayLike | None:
        """Return the parameter by which `interactions` groups a matrix's columns."""
        return self.feature_groups

    def _encode_rows(self, X: Any, thread_count: int) -> EncodedRows:
        row_encoder = RowEncoder(self.check_fitted().encoder_, self._get_normalize())
        return row_encoder.encode(X, thread_count)

    def _build_scoring_matrix(self, X: Any, thread_count: int) -> _core.BlockMatrix:
        if (encoder := self.check_fitted().encoder_) is not None:
            small_batch = encoder.try_encode_small_batch(X, self._get_normalize())
            if small_batch is not None:
                return small_batch
        rows = self._encode_rows(X, thread_count)
        is_ensemble = isinstance(self._get_first_state(), EnsembleState)
        use_blocks = is_ensemble or is_second_order(self._get_first_member())
        matrix = rows.build_scoring_blocks() if use_blocks else rows.flat_matrix
        self._check_column_count(matrix.columns)
        return matrix

    @read_locked
    def _compute_scores(self, X: Any) -> Scores:
        """Return the scores before the objective's inverse link, in a new array."""
        thread_count = resolve_thread_count(self.n_jobs)
        matrix = self._build_scoring_matrix(X, thread_count)
        state = self._state
        if isinstance(state, MulticlassState):
            margins = state.compute_margins(matrix, thread_count)
            return state.layer.compute_scores(margins, thread_count)
        return state.model.predict(matrix, thread_count)

    @read_locked
    def _compute_scores_and_std(self, X: Any) -> tuple[Scores, Scores]:
        check_has_draws(self.check_fitted().solver_)
        if isinstance(self._state, MulticlassState):
            count = len(self._state.class_states)
            raise ValueError(f"return_std is for two classes, but the model has {count}")
        if not isinstance(self._state, EnsembleState):
            raise ValueError("return_std needs MCMC's draws, which compress has removed")
        thread_count = resolve_thread_count(self.n_jobs)
        matrix = self._build_scoring_matrix(X, thread_count)
        return self._get_draws().predict_with_std(matrix, thread_count)

    @read_locked
    def explain(self, X: Any) -> Explanation:
        """Decompose one row's score into the intercept, each feature's term and each pair's.

        A column that was centered in training, such as a price, contributes in proportion to its
        distance from that center.

        Parameters
        ----------
        X : sparse matrix, array or frame
            Exactly one row.

        Returns
        -------
        Explanation
            A dict of the terms by name. They sum to the prediction; with a log link, to its
            logarithm; and for a classifier, to `decision_function`.
        """
        row = self._encode_rows(X, 1).to_matrix()
        terms = explain_row(self._get_first_state(), self.encoder_, row)
        if (offsets := self._get_offset_columns().read(X, (1,))) is not None:
            terms["(offset)"] = float(offsets[0])
        return Explanation(terms)

    @read_locked
    def interactions(self, X: Any, n: int = 10) -> list[Interaction]:
        """Rank pairs of columns by how strongly they interact on the rows of X.

        The columns are a frame's. For a matrix they are the fields, or `feature_groups`, or else
        its 256 densest columns.

        Parameters
        ----------
        X : sparse matrix, array or frame
            At least two rows.
        n : int, default=10
            The number of pairs to return.

        Returns
        -------
        list of (first, second, strength)
            The strength is the root mean square of the pair's term in the score, net of what
            each column explains alone. Above two classes, the mean is also over the classes.
        """
        rows = self._encode_rows(X, resolve_thread_count(self.n_jobs))
        self._check_column_count(rows.column_count)
        return rank_interactions(
            [get_scoring_members(state) for state in list_class_states(self._state)],
            self.encoder_,
            self._get_group_labels(),
            sparse.csr_array(rows.to_matrix()),
            check_integer("n", n, 1),
        )
