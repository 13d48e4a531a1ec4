"""What evaluation, Dask and the command line may assume of a recommender. No factors are."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from inshi import _core
from inshi._utils import FilePath
from inshi.base._interaction_schema import InteractionSchema
from inshi.data import FloatArray, IndexArray
from inshi.encoding import Encoder, IdVocabulary

#: Repeat interactions below this fraction of the events are treated as noise in the data.
MIN_REPEAT_FRACTION = _core.MIN_REPEAT_FRACTION


class IdIndex(Protocol):
    """The mapping between the ids of one role, such as the users, and a fitted model's indices."""

    #: "user", "item" or "tag".
    role: str
    #: The name of the column that held these ids during `fit`.
    column: str
    ids: IdVocabulary

    def __len__(self) -> int: ...

    @property
    def labels(self) -> NDArray[Any]:
        """The id at each index. Ids that `fit` read as numbers are numbers."""

    @property
    def is_known(self) -> NDArray[np.bool_]:
        """Whether the model can score each id. An empty row of a matrix is listed, but unknown."""

    def find_column(self, names: Sequence[str], option: str | int) -> str:
        """Return the one of `names` that holds these ids. `option` is the role's parameter."""

    def find_indices(self, ids: Any) -> IndexArray:
        """Return the index of each id in a column, a list or a frame, or -1 if it is unknown."""


class IndexedEvents(Protocol):
    """Events in a fitted recommender's indices. "Item" means its ranked role.

    The methods that take `rows` treat event ``rows[i]`` as query i: its user, in its context.
    """

    #: Shape (events,). A code for each distinct id of the data, whether or not the model knows it.
    user_codes: IndexArray
    item_codes: IndexArray
    #: Shape (events,). The model's index of each id, or -1 if it is unknown.
    user_indices: IndexArray
    item_indices: IndexArray

    @property
    def user_count(self) -> int:
        """The number of users that the model lists."""

    @property
    def is_item_known(self) -> NDArray[np.bool_]:
        """Whether the model can score each of its items."""

    def read_ratings(self) -> FloatArray:
        """Return each event's rating, also for a model that was not fitted on ratings."""

    def find_positives(self) -> NDArray[np.bool_]:
        """Return whether each event is an interaction, and not a negative outcome or a return."""

    def compute_context_keys(self) -> NDArray[Any] | None:
        """Return a number that events of one context share, or None if only the user matters."""

    def get_interactions(self) -> sparse.csr_array:
        """Return a (users, items) matrix with a 1 for each interaction that the model stores."""

    def find_seen_items(self, rows: NDArray[np.intp]) -> sparse.csr_array:
        """Return a (queries, items) matrix with a 1 for each item that `exclude_seen` excludes."""

    def find_top_n(
        self, rows: NDArray[np.intp], n: int, excluded: sparse.csr_array | None
    ) -> tuple[IndexArray, NDArray[np.float64]]:
        """Return the best items and their scores, each of shape (queries, min(n, items)).

        Rows are in descending order of score, and padded with the item -1. The stored cells of
        `excluded`, of shape (queries, items), are left out. An unknown user gets the fallback.
        """

    def score_items(self, rows: NDArray[np.intp]) -> NDArray[np.floating]:
        """Return a new (queries, items) array that ranks each row as `find_top_n` does."""


class Recommender(Protocol):
    """A model of users and items that gives top-N recommendations."""

    #: The role of what is recommended: "item" or "tag".
    ranked_role: ClassVar[str]
    n_jobs: int | None
    #: As in `Estimator`.
    training_schema_: dict[str, Any] | None

    @property
    def accepts_attributes(self) -> bool:
        """Whether `fit` takes `user_features` and `item_features`, with the current parameters."""

    @property
    def has_interactions(self) -> bool:
        """Whether the fitted model stores each user's items."""

    @property
    def encoder_(self) -> Encoder | None:
        """The encoder of the context columns, if the fitted model has any."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def get_interaction_schema(self) -> InteractionSchema:
        """Return the columns that the model reads. It need not be fitted."""

    def get_entity_indexes(self) -> Mapping[str, IdIndex]:
        """Return the index of each role, with the ranked role last. Empty before `fit`."""

    def is_user_column(self, name: str) -> bool:
        """Return whether a column of this name would be read as users."""

    def resolve_exclude_seen(self, exclude_seen: bool | None) -> bool:
        """Validate `exclude_seen`, and replace None with the fitted model's default."""

    def index_pairs(self, pairs: Any) -> tuple[IndexArray, IndexArray]:
        """Return the user and item indices of what `predict` takes. An unknown id has -1."""

    def index_events(self, events: Any) -> IndexedEvents:
        """Look up a frame or a sparse matrix of events. Hold the read lock while using them."""

    def copy_with_interactions(self, user_indices: IndexArray, item_indices: IndexArray) -> Self:
        """Return a read-only copy that treats exactly these pairs as seen.

        It shares the model's arrays and its fallback. A model whose recommendations need more of a
        history than the pairs raises `ValueError`.
        """

    def fit(self, events: Any) -> Self: ...

    def predict(self, pairs: Any) -> NDArray[np.float64]: ...

    def recommend(self, users: Any = None, n: int = 10) -> Any: ...

    def save(self, path: FilePath, *, history: bool = True) -> None: ...
