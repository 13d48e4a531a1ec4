"""Replaces MCMC's draws by one factorization machine."""

from typing import Self

from inshi import _core
from inshi._utils import (
    check_integer,
    copy_shallow,
    read_locked,
    resolve_thread_count,
    with_thread_team,
)
from inshi.fm._base import MixinBase
from inshi.fm._state import compress_state, map_class_states


class FMCompressionMixin(MixinBase):
    """Adds `compress` to a `BaseFM` that is not field-aware."""

    @read_locked
    @with_thread_team
    def compress(self, n_factors: int = 64) -> Self:
        """Return a smaller and faster model, with one FM in place of MCMC's draws.

        The FM is the best approximation of that rank to the draws' mean score. It needs no data. A
        model from another solver is reduced in the same way. This model is not modified.

        Parameters
        ----------
        n_factors : int, default=64
            The rank of the result, up to 1,024. It is lowered to the total rank of the draws.

        Returns
        -------
        model : fitted estimator of this class
            Its `intercept_`, `coef_` and `factors_` give its scores exactly, and a classifier's are
            calibrated log odds. It has no `draws_`, and so no ``return_std``.
        """
        rank = check_integer("n_factors", n_factors, 0, _core.MAX_COMPRESSED_RANK)
        compressed = copy_shallow(self.check_fitted())
        thread_count = resolve_thread_count(self.n_jobs)
        compressed._state = map_class_states(
            lambda state: compress_state(state, rank, thread_count), self._state
        )
        compressed.n_factors = compressed._get_first_member().rank
        return compressed
