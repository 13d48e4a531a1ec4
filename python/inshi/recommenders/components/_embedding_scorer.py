"""The scorer of factor models: a bias and a vector of factors for each user and each item."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inshi import _core
from inshi._utils import UndoLog
from inshi.data import NO_INDEX, IndexArray, make_read_only
from inshi.recommenders.components._derived_cache import BOTH_SIDES, Side
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._scorer import Factors, Queries, Scorer
from inshi.recommenders.components._undo import log_attributes
from inshi.serialization import State

#: A row for each entity: its factors, and then its bias.
type Parameters = NDArray[np.float32]
type _Rows = slice | NDArray[np.intp]

#: When the user table grows, it gets this fraction more rows, so a new user seldom causes a copy.
_SPARE_USER_FRACTION = 0.125


class EmbeddingScorer(Scorer):
    """score = intercept + user bias + item bias + <user factors + context offset, item factors>.

    Parameters
    ----------
    data : InteractionData
    model : _core.FmModel
        Its features are the users, any spare capacity for more, and then the items.
    draws : _core.FmEnsemble, optional
        After MCMC, the draws that `model` is the mean of.
    """

    def __init__(
        self, data: InteractionData, model: _core.FmModel, draws: _core.FmEnsemble | None = None
    ) -> None:
        super().__init__(data)
        self._set_model(model, draws, len(data.users))

    @classmethod
    def from_state(cls, data: InteractionData, state: State) -> Self:
        """`state` includes the result of `get_arrays` or `read_arrays`."""
        model = state["fm"]
        draws = state.get("ensemble")
        for table in filter(None, (model, draws)):
            if table.feature_count != sum(data.shape):
                raise ValueError(
                    f"it has {sum(data.shape)} ids, but {table.feature_count} embeddings"
                )
        return cls(data, model, draws)

    @staticmethod
    def read_arrays(archive: _core.Archive, *, has_draws: bool) -> State:
        arrays: State = {"fm": _core.FmModel.read(archive)}
        if has_draws:
            arrays["ensemble"] = _core.FmEnsemble.read(archive)
        return arrays

    def get_arrays(self, *, copy: bool) -> State:
        model, draws = self.model, self.draws
        if copy or self.first_item > len(self.data.users):
            model, draws = self._copy_users(np.arange(len(self.data.users)))
        return {"fm": model} if draws is None else {"fm": model, "ensemble": draws}

    def get_factors(self, side: Side) -> Factors:
        """Return a read-only view of shape (entities, n_factors)."""
        return make_read_only(self._factors[self._get_side_rows(side)])

    def get_biases(self, side: Side) -> NDArray[np.float32]:
        """Return a read-only view of shape (entities,)."""
        return make_read_only(self._biases[self._get_side_rows(side)])

    def get_core(self) -> _core.EmbeddingScorer:
        return self.data.cache.get("embeddings", BOTH_SIDES, self._build_core)

    def compute_query_factors(self, queries: Queries) -> Factors:
        """Return each query's user factors plus its context offset. An unknown user has zeros."""
        return self.get_core().compute_query_factors(*queries)

    def score_all_items(self, queries: Queries) -> NDArray[np.floating]:
        factors = self.compute_query_factors(queries)
        scores = factors @ self.get_factors(Side.ITEMS).T + self.get_biases(Side.ITEMS)
        if (is_unknown := queries.users == NO_INDEX).any():
            scores[is_unknown] = self.data.get_popularity()
        return np.asarray(scores)

    def gather_parameters(self, side: Side, indices: NDArray[Any]) -> Parameters:
        """Return a copy of the entities' parameters."""
        rows = self._get_rows(side, indices)
        return np.concatenate([self._factors[rows], self._biases[rows, None]], axis=1)

    def set_parameters(
        self,
        side: Side,
        indices: IndexArray,
        parameters: Parameters,
        previous: Parameters,
        undo_log: UndoLog,
    ) -> None:
        """Overwrite the entities' parameters, after any change to their statuses.

        `previous` is their `gather_parameters`.
        """
        rows = self._get_rows(side, indices)
        undo_log.append((self._write_rows, rows, previous))
        self._write_rows(rows, parameters)
        if self.draws is not None:
            # Each draw moves by the same step, and so keeps its deviation from the mean.
            steps = parameters - previous
            factor_steps = steps[:, :-1]
            bias_steps = steps[:, -1]
            for draw in self.draws.members:
                for table, step in ((draw.factors, factor_steps), (draw.weights, bias_steps)):
                    values = table[rows].copy()
                    undo_log.append((table.__setitem__, rows, values))
                    table[rows] = values + step
        self.data.cache.invalidate(side)
        if side is Side.ITEMS and (item_table := self.data.cache.find("item table")) is not None:
            item_table.refresh(indices)

    def reserve(self, users: EntityIndex, items: EntityIndex, undo_log: UndoLog) -> None:
        user_count, item_count = self.data.shape
        capacity = self.first_item
        if len(users) <= capacity and len(items) == item_count:
            return
        if len(users) > capacity:
            capacity = len(users) + int(_SPARE_USER_FRACTION * len(users))
        features = np.full(capacity + len(items), NO_INDEX, np.int32)
        features[:user_count] = np.arange(user_count)
        features[capacity : capacity + item_count] = self.first_item + np.arange(item_count)
        log_attributes(undo_log, self)
        self._set_model(*self._copy_features(features), capacity)
        self.data.cache.clear()

    def select_users(self, is_kept: NDArray[np.bool_], undo_log: UndoLog) -> None:
        users = np.flatnonzero(is_kept)
        log_attributes(undo_log, self)
        self._set_model(*self._copy_users(users), len(users))

    def _set_model(
        self, model: _core.FmModel, draws: _core.FmEnsemble | None, first_item: int
    ) -> None:
        self.model = model
        self.draws = draws
        #: The feature of item 0.
        self.first_item = first_item
        # Each access to the model's properties would create a new view.
        self._factors = model.factors
        self._biases = model.weights

    def _copy_users(self, users: NDArray[np.intp]) -> tuple[_core.FmModel, _core.FmEnsemble | None]:
        items = self.first_item + np.arange(len(self.data.items))
        return self._copy_features(np.append(users, items))

    def _copy_features(
        self, features: NDArray[Any]
    ) -> tuple[_core.FmModel, _core.FmEnsemble | None]:
        return self.model.select(features), self.draws and self.draws.select(features)

    def _get_side_rows(self, side: Side) -> slice:
        return slice(self.first_item, None) if side else slice(len(self.data.users))

    def _get_rows(self, side: Side, indices: NDArray[Any]) -> _Rows:
        first = self.first_item if side else 0
        if len(indices) == 1:  # one user's update must be fast, and a slice is the fastest index
            start = first + indices.item()
            return slice(start, start + 1)
        return np.add(indices, first, dtype=np.intp)

    def _write_rows(self, rows: _Rows, parameters: Parameters) -> None:
        self._factors[rows] = parameters[:, :-1]
        self._biases[rows] = parameters[:, -1]

    def _build_table(self, side: Side) -> _core.EmbeddingTable:
        index = self.data.get_index(side)
        first = self.first_item if side else 0
        return _core.EmbeddingTable(self.model, first, index.status, index.mean_weights)

    def _build_core(self) -> _core.EmbeddingScorer:
        cache = self.data.cache
        users = cache.get("user table", (Side.USERS,), lambda: self._build_table(Side.USERS))
        # The item table holds the search index, so `set_parameters` refreshes it in place.
        items = cache.get("item table", (), lambda: self._build_table(Side.ITEMS))
        return _core.EmbeddingScorer(users, items)
