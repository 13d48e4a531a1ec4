"""The base class of every model: scikit-learn's parameter handling, and saving."""

import abc
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from inshi import _core
from inshi._utils import FilePath, read_locked
from inshi.serialization import Serializable, State, write_model

#: The attributes that describe the training files, by stored key. A file omits those that are None.
_PROVENANCE_NAMES = {"source_": "training_schema_", "file_fingerprints_": "file_fingerprints_"}


class Estimator(Serializable, BaseEstimator, abc.ABC):
    """A scikit-learn estimator that can be saved to a model file.

    Attributes
    ----------
    training_schema_ : dict or None
        The column names and roles of the training file, if the command line fitted the model.
    file_fingerprints_ : ndarray of shape (n_files, 2) or None
        Fingerprints of the files that the command line has trained the model on.
    """

    training_schema_: dict[str, Any] | None = None
    file_fingerprints_: NDArray[np.int64] | None = None

    def _set_parameters(self, arguments: dict[str, Any]) -> None:
        """Store `__init__`'s `locals()`. scikit-learn needs each signature to list them all."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    @abc.abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    def check_fitted(self) -> Self:
        """Return the model if it is fitted, and raise `NotFittedError` otherwise."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self

    @read_locked
    def save(self, path: FilePath) -> None:
        """Write the model, with its ids and encoder, to one file that `inshi.load` opens.

        Parameters
        ----------
        path : str or path
            An existing file is replaced atomically.
        """
        write_model(self.check_fitted(), path)

    def to_state(self) -> State:
        """Return the values to store. A random generator is stored as ``random_state=None``."""
        state = super().to_state()
        if isinstance(state.get("random_state"), np.random.RandomState | np.random.Generator):
            state["random_state"] = None
        for key, name in _PROVENANCE_NAMES.items():
            state[key] = getattr(self, name)
            if state[key] is None:
                del state[key]
        return state

    @classmethod
    def from_state(cls, state: State, archive: _core.Archive) -> Self:
        """Create the model from the values that `to_state` returned."""
        other_state = {key: value for key, value in state.items() if key not in _PROVENANCE_NAMES}
        model = super().from_state(other_state, archive)
        for key, name in _PROVENANCE_NAMES.items():
            if key in state:
                setattr(model, name, state[key])
        return model
