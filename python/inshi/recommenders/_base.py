"""The base class of every recommender. It serves from `Components`, and assumes no factors."""

import abc
import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from numpy.typing import DTypeLike, NDArray

from inshi import _core
from inshi._utils import (
    FilePath,
    Parameter,
    ParameterError,
    copy_shallow,
    get_undo_log,
    read_locked,
    resolve_thread_count,
    write_locked,
)
from inshi.base import Estimator, IndexedEvents, InteractionSchema, ValueTransform, score_rankings
from inshi.data import Frame, IndexArray, find_column, is_frame
from inshi.encoding import Encoder
from inshi.recommenders._indexed_events import ComponentEvents
from inshi.recommenders._serving import ServingMixin
from inshi.recommenders._updates import apply_update, fit_dislikes, forget_users
from inshi.recommenders.components._components import Components, index_pairs
from inshi.recommenders.components._decay import format_half_life
from inshi.recommenders.components._entity_index import EntityIndex
from inshi.recommenders.components._interaction_data import InteractionData
from inshi.recommenders.components._interaction_store import UNIT_VALUES, InteractionStore
from inshi.recommenders.training._interaction_matrix import (
    InteractionMatrix,
    read_interaction_matrix,
)
from inshi.serialization import State, write_model

#: The stored keys that only a model of `inshi fit` has.
INPUT_KEYS = ("source_", "file_fingerprints_")
#: The parameters that weight events by time and mark dislikes, and the keys of their results. The
#: files of the first release have none.
FEEDBACK_PARAMETERS = ("half_life", "dislike")
FEEDBACK_KEYS = ("decay_", "dislikes_")


class BaseRecommender(ServingMixin, Estimator):
    """Fitted attributes, updating and saving, for any `Components`.

    A model implements `get_interaction_schema`, `_restore_components`, and a `fit` that sets
    `_components`.
    """

    #: The role of what is recommended.
    ranked_role: ClassVar[str] = "item"
    #: The keys of `schema` that the components store.
    _component_keys: ClassVar[tuple[str, ...]] = InteractionData.KEYS

    #: Named like outcomes, but not binary during `fit`: a later batch of 0s and 1s is no outcome.
    non_outcome_columns_: Sequence[str] = ()

    @abc.abstractmethod
    def _restore_components(self, data: InteractionData, state: State) -> Components:
        """Rebuild the components from their stored keys and the result of `_read_arrays`."""

    @classmethod
    def _read_arrays(cls, state: State, archive: _core.Archive) -> State:
        """Read what the scorer's `get_arrays` wrote to `archive`."""
        return {}

    @property
    def accepts_attributes(self) -> bool:
        """Whether `fit` takes `user_features` and `item_features`, with the current parameters."""
        return False

    @property
    @read_locked
    def user_ids_(self) -> NDArray[Any]:
        """The id of each user."""
        return self._get_components().data.users.labels

    @property
    @read_locked
    def item_ids_(self) -> NDArray[Any]:
        """The id of each item that can be recommended."""
        return self._get_components().data.items.labels

    @property
    def interactions_(self) -> InteractionStore | None:
        """Each user's items, or None if the model was saved without histories."""
        return self._get_components().data.interactions

    @property
    def has_interactions(self) -> bool:
        """Whether the fitted model stores each user's items."""
        return self.interactions_ is not None

    @property
    def encoder_(self) -> Encoder | None:
        """The encoder of the context columns, if there are any."""
        context = self._get_components().context
        return None if context is None else context.encoder

    @property
    def user_encoder_(self) -> Encoder | None:
        """The encoder of `user_features`, if `fit` had a frame of them."""
        regressor = self._get_components().data.users.cold_start
        return None if regressor is None else regressor.encoder

    @property
    def item_encoder_(self) -> Encoder | None:
        """The encoder of `item_features`, if `fit` had a frame of them."""
        regressor = self._get_components().data.items.cold_start
        return None if regressor is None else regressor.encoder

    @write_locked
    def update(
        self, events: Any = None, user_features: Any = None, item_features: Any = None
    ) -> Self:
        """Add events to the histories in place, and fold them into their users' factors.

        A new item gets its factors from its users, or from its attributes. Events do not move the
        items that `fit` saw, so fit again from time to time.

        The change is atomic: bad input changes nothing, and an interrupt or another thread sees
        the model as it was before the call or after it.

        Parameters
        ----------
        events : frame, or sparse matrix of users × items, optional
            Only the new events.
        user_features, item_features : frame, optional
            Attributes like those that `fit` had. An id without events is embedded from them, and
            any other moves by the effect of those that have changed.

        Returns
        -------
        self
        """
        apply_update(
            self._get_components(),
            events,
            (user_features, item_features),
            self.get_interaction_schema(),
            self._check_values,
            get_undo_log(self),
            resolve_thread_count(self.n_jobs),
        )
        return self

    @write_locked
    def forget(self, users: Any) -> Self:
        """Remove the users' ids, factors and histories, and the attributes that only they had.

        What the items learned from them stays. The change is atomic.

        Parameters
        ----------
        users : one id, a collection of ids, or a frame with a user column

        Returns
        -------
        self
        """
        thread_count = resolve_thread_count(self.n_jobs)
        forget_users(self._get_components(), users, self.user, get_undo_log(self), thread_count)
        return self

    @read_locked
    def score(self, events: Any, y: None = None) -> float:
        """Return the nDCG@10 of held-out `events`, for scikit-learn's searches."""
        exclude_seen = self.resolve_exclude_seen(None)
        return score_rankings(self.index_events(events), exclude_seen=exclude_seen)

    @read_locked
    def save(self, path: FilePath, *, history: bool = True, dtype: DTypeLike = "float32") -> None:
        """Write the model to one file, atomically. `inshi.load` opens it.

        Parameters
        ----------
        path : str or path
        history : bool
            Whether the file lists each user's items with their values, and the categories of each
            user's attributes.
        dtype : {"float32", "float16"}, default="float32"
            How the file stores the factors. "float16" halves their size, and rounds them.
        """
        components = self._get_components()
        model = copy_shallow(self)
        if not history:
            state = components.to_state(include_history=False)
            model._set_components(state | components.scorer.get_arrays(copy=False))
        write_model(model, path, dtype)

    def get_entity_indexes(self) -> dict[str, EntityIndex]:
        """Return the index of each role, with the ranked role last. Empty before `fit`."""
        if not self.__sklearn_is_fitted__():
            return {}
        data, _, _, context = self._components
        indexes = data.users, None if context is None else context.items, data.items
        return {index.role: index for index in indexes if index is not None}

    @read_locked
    def index_pairs(self, pairs: Any) -> tuple[IndexArray, IndexArray]:
        """Return the user and item indices of what `predict` takes. An unknown id has -1."""
        data = self._get_components().data
        schema = self.get_interaction_schema()
        thread_count = resolve_thread_count(self.n_jobs)
        return index_pairs(pairs, data.users, data.items, schema, thread_count)[:2]

    def index_events(self, events: Any) -> IndexedEvents:
        """Look up a frame or a sparse matrix of events. Hold the read lock while using them."""
        thread_count = resolve_thread_count(self.n_jobs)
        schema = self.get_interaction_schema()
        return ComponentEvents(self._get_components(), events, schema, thread_count)

    def copy_with_interactions(self, user_indices: IndexArray, item_indices: IndexArray) -> Self:
        """Return a read-only copy that treats exactly these pairs as seen."""
        data, scorer, _, context = components = self._get_components()
        if context is not None and context.stores_history:
            raise ValueError(f"{type(self).__name__} needs more of a history than seen= can give")
        store = InteractionStore.from_events(
            user_indices, item_indices, UNIT_VALUES, data.shape, averages_duplicates=False
        )
        # The scorer keeps the original data, so its fallback still reflects all of the users.
        duplicate = copy_shallow(self)
        seen_data = InteractionData(data.users, data.items, store)
        seen_data.dislikes = data.dislikes
        duplicate._components = components._replace(
            data=seen_data, scorer=scorer.fill_missing_histories(store)
        )
        return duplicate

    def to_state(self) -> State:
        state = super().to_state() | self._components.to_state(include_history=True)
        if "half_life" in state:
            state["half_life"] = format_half_life(state["half_life"])
        return state

    def write_arrays(self, archive: _core.Archive) -> None:
        for parameters in self._components.scorer.get_arrays(copy=False).values():
            parameters.write(archive)

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        component_keys = *cls._component_keys, *InteractionData.OPTIONAL_KEYS
        own_state = {key: value for key, value in state.items() if key not in component_keys}
        model = super().from_state(own_state, archive)
        model._set_components(state | cls._read_arrays(state, archive))
        return model

    @read_locked
    def __getstate__(self) -> dict[str, Any]:
        """Return a snapshot, since `pickle` and `copy` read it after the lock is released."""
        attributes = copy_shallow(self).__dict__
        if self.__sklearn_is_fitted__():
            state = self._components.to_state(include_history=True)
            snapshot = {key: copy.copy(value) for key, value in state.items()}
            attributes["_components"] = snapshot | self._components.scorer.get_arrays(copy=True)
        return attributes

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        if self.__sklearn_is_fitted__():
            self._set_components(attributes["_components"])

    def __sklearn_is_fitted__(self) -> bool:
        return "_components" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags

    def _set_components(self, state: State) -> None:
        self._components = self._restore_components(InteractionData.from_state(state), state)

    def _fit_schema(self, events: Any) -> InteractionSchema:
        """Record the candidate outcome columns that are not binary, and return the schema."""
        self.__dict__.pop("non_outcome_columns_", None)
        schema = self.get_interaction_schema()
        if is_frame(events):
            frame = Frame(events, resolve_thread_count(self.n_jobs))
            if schema.dislike is not None:
                find_column(str(schema.dislike), frame.names)
            if names := schema.find_non_outcome_columns(frame):
                self.non_outcome_columns_ = names
        elif schema.half_life is not None or schema.dislike is not None:
            name = "dislike" if schema.half_life is None else "half_life"
            raise ParameterError(t"{Parameter(name)} needs the events as a frame in memory")
        return self.get_interaction_schema()

    def _fit_dislikes(self, events: Any) -> None:
        """The last step of a `fit` that takes dislikes."""
        schema = self.get_interaction_schema()
        if schema.dislike is not None:
            fit_dislikes(self._components, Frame(events, resolve_thread_count(self.n_jobs)), schema)

    def _read_interaction_matrix(
        self, events: Any, transform: ValueTransform | None = None
    ) -> InteractionMatrix:
        """Read training `events`, in memory or distributed, as a matrix of summed values."""
        schema = self._fit_schema(events)
        matrix = read_interaction_matrix(
            events, schema, transform, resolve_thread_count(self.n_jobs)
        )
        if matrix.non_outcome_columns:
            self.non_outcome_columns_ = list(matrix.non_outcome_columns)
        return matrix
