"""The base class of the factorization machines: their parameters, fitted state and saved form."""

import copy
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from inshi import _core
from inshi._utils import (
    FilePath,
    copy_shallow,
    read_locked,
)
from inshi.base import (
    EpochRecord,
    Estimator,
    FMScoreFunction,
    Seed,
    get_epoch_count,
    resolve_objective,
)
from inshi.data import (
    Offsets,
    make_read_only,
)
from inshi.encoding import Encoder
from inshi.fm._parameters import (
    Parameters,
    compute_parameters,
    get_dense_centers,
    get_embeddings,
    is_field_aware,
    is_second_order,
)
from inshi.fm._penalties import Regularization
from inshi.fm._state import (
    EnsembleState,
    FittedState,
    FMState,
    MulticlassState,
    get_members,
    get_probit_calibration,
    get_scoring_members,
    list_class_states,
    read_state,
)
from inshi.serialization import State, write_model


def _for_each_class[Value](
    combine: Callable[[list[Any]], Any],
) -> Callable[[Callable[[Any], Value]], Callable[[Any], Value]]:
    """Decorate a fitted attribute's getter. Above two classes, `combine` joins each one's value."""

    def decorate(getter: Callable[[Any], Value]) -> Callable[[Any], Value]:
        @functools.wraps(getter)
        def get_value(model: BaseFM) -> Any:
            if not isinstance(model.check_fitted()._state, MulticlassState):
                return getter(model)
            return combine(list(map(getter, model._split_classes())))

        return read_locked(get_value)

    return decorate


class BaseFM(Estimator):
    """A factorization machine. Mixins add training, scoring, the task and fields."""

    _task: ClassVar[_core.TaskType]

    n_factors: int
    loss: str
    power: float = 1.5
    degree: int
    solver: str
    max_iter: int | None
    regularization: Regularization
    linear_regularization: Regularization | None
    early_stopping: bool | str
    n_iter_no_change: int
    validation_fraction: float
    learning_rate: float | str
    n_draws: int | None
    feature_groups: ArrayLike | None
    encoder: Encoder | None
    n_jobs: int | None
    random_state: Seed
    verbose: bool | str

    encoder_: Encoder | None
    n_features_in_: int
    solver_: str
    regularization_: dict[str, float]
    history_: list[EpochRecord]
    best_iteration_: int
    _state: FittedState
    offset_column_: str | None = None
    exposure_column_: str | None = None
    _fitted_objective: _core.Objective

    def _get_normalize(self) -> bool:
        """Return whether each row is scaled to unit length."""
        return False

    def _resolve_objective(self) -> _core.Objective:
        return resolve_objective(self.loss, self._task, self.power)

    def _get_offset_columns(self) -> Offsets:
        return Offsets(self.offset_column_, self.exposure_column_)

    def _check_column_count(self, column_count: int) -> None:
        expected = self._get_first_state().model.feature_count
        if column_count != expected:
            raise ValueError(
                f"X has {column_count} features, but {type(self).__name__} is expecting "
                f"{expected} features as input"
            )

    # Fitted attributes

    def __sklearn_is_fitted__(self) -> bool:
        return "history_" in vars(self)

    @property
    def objective(self) -> _core.Objective:
        """The objective that the model was fitted with or, before `fit`, that `loss` names."""
        if not self.__sklearn_is_fitted__():
            return self._resolve_objective()
        if layer := self.get_softmax_layer():
            return _core.create_objective("multinomial", class_count=layer.class_count)
        return self._fitted_objective

    @read_locked
    def save(self, path: FilePath, *, dtype: DTypeLike = "float32") -> None:
        """Write the model, with its encoder, to one file that `inshi.load` opens.

        Parameters
        ----------
        path : str or path
            An existing file is replaced atomically.
        dtype : {"float32", "float16"}, default="float32"
            How the file stores the factors. "float16" halves their size, and rounds them.
        """
        write_model(self.check_fitted(), path, dtype)

    @read_locked
    def get_score_functions(self) -> list[FMScoreFunction]:
        """Return the core's models and their link, for exporters. They are not copies."""
        functions = []
        for state in list_class_states(self.check_fitted()._state):
            calibration = get_probit_calibration(state)
            link = self._fitted_objective.link if calibration is None else _core.Link.probit
            members = get_scoring_members(state)
            functions.append(FMScoreFunction(members, link, self._get_normalize(), calibration))
        return functions

    def get_softmax_layer(self) -> _core.SoftmaxLayer | None:
        """Return the layer that combines the classes' margins, if there are more than two."""
        state = self._state
        return state.layer if isinstance(state, MulticlassState) else None

    @property
    def n_iter_(self) -> int:
        return get_epoch_count(self.check_fitted().history_)

    @property
    @_for_each_class(np.stack)
    def intercept_(self) -> np.float64:
        return np.float64(self._compute_mean_parameters().intercept)

    @property
    @_for_each_class(np.stack)
    def coef_(self) -> NDArray[np.float64]:
        return self._compute_mean_parameters().coef

    @property
    @_for_each_class(np.stack)
    def factors_(self) -> NDArray[np.float32]:
        model = self._get_first_member()
        if is_field_aware(model):
            return get_embeddings(model, slice(None))
        return self._compute_mean_parameters().factors

    @property
    @_for_each_class(np.stack)
    def higher_factors_(self) -> NDArray[np.float32]:
        model = self._get_first_member()
        if is_field_aware(model):
            raise AttributeError("a field-aware model has no higher_factors_")
        return make_read_only(model.embeddings[:, 1:].swapaxes(0, 1))

    @property
    @_for_each_class(np.stack)
    def centres_(self) -> NDArray[np.float64]:
        model = self._get_first_member()
        return np.zeros(model.feature_count) if is_second_order(model) else get_dense_centers(model)

    @property
    @_for_each_class(list)
    def draws_(self) -> list[Parameters]:
        return [compute_parameters(member) for member in self._get_draws().members]

    @read_locked
    def _split_classes(self) -> list[Self]:
        """Return a shallow copy for each of `list_class_states`, which has only that state."""
        models = []
        for state in list_class_states(self._state):
            model = object.__new__(type(self))
            model.__dict__ = vars(self) | {"_state": state}
            models.append(model)
        return models

    def _get_first_state(self) -> FMState:
        """Return the only state, or the first class's. All classes have the same shape."""
        return list_class_states(self.check_fitted()._state)[0]

    def _get_first_member(self) -> _core.FmModel:
        return get_members(self._get_first_state())[0]

    def _get_draws(self) -> _core.FmEnsemble:
        if self.check_fitted().solver_ != "mcmc" or not isinstance(self._state, EnsembleState):
            raise AttributeError(
                "only a model fitted with solver='mcmc' has draws_ and noise_, until compress"
            )
        return self._state.model

    def _compute_mean_parameters(self) -> Parameters:
        state = self._get_first_state()
        return compute_parameters(
            state.model.mean() if isinstance(state, EnsembleState) else state.model
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    # Serialization

    @read_locked
    def __getstate__(self) -> dict[str, Any]:
        """Return a snapshot, because `pickle` and `copy` read it after the lock is released."""
        snapshot = copy_shallow(self)
        if self.__sklearn_is_fitted__():
            snapshot._state = copy.deepcopy(self._state)
        state: dict[str, Any] = super(BaseFM, snapshot).__getstate__()
        return state

    def to_state(self) -> State:
        """Return the values to store. The loss is the fitted one, whatever `set_params` has set."""
        return super().to_state() | {"loss": self._fitted_objective.name}

    def write_arrays(self, archive: _core.Archive) -> None:
        """Add the parameters and any optimizer state to `archive`."""
        self._state.write(archive)

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        """Create the model from `state` and the arrays in `archive`."""
        model = super().from_state(state, archive)
        model._state = read_state(archive)
        model._fitted_objective = model._resolve_objective()
        encoder = model.encoder_
        column_count = model.n_features_in_ if encoder is None else encoder.n_features_out_
        for class_state in list_class_states(model._state):
            if column_count != (feature_count := class_state.model.feature_count):
                raise ValueError(f"its input has {column_count} columns, its model {feature_count}")
        return model


#: The base of a mixin of `BaseFM`. Type checkers see the methods that the mixin calls.
if TYPE_CHECKING:
    MixinBase = BaseFM
else:
    MixinBase = object
