import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import inshi
from inshi import _core
from inshi._utils import _progress
from planted import (
    make_events,
    make_fields,
    make_positives,
    make_ratings,
    make_sequences,
    make_tag_assignments,
)

X, Y = make_fields(3000, count=3)
TABLE, RATINGS = make_events(1500)
HELD_OUT = make_fields(500, count=3, seed=1)

FITS = {
    "sgd, searching": (inshi.FMRegressor(4, solver="sgd", max_iter=8), (X, Y), {}),
    "sgd, best epoch": (inshi.FMRegressor(4, solver="sgd"), (X, Y), {"eval_set": HELD_OUT}),
    "degree 3": (inshi.FMRegressor(4, degree=3, max_iter=6, early_stopping=False), (X, Y), {}),
    "fields": (inshi.FFMClassifier(max_iter=6), (X, Y > 0), {}),
    "als": (inshi.FMRegressor(4, solver="als", max_iter=6), (X, Y), {}),
    "gibbs": (inshi.FMClassifier(4, solver="mcmc", max_iter=20), (X, Y > 0), {}),
    "gibbs, held out": (
        inshi.FMRegressor(4, solver="mcmc", max_iter=20, n_draws=4, early_stopping=True),
        (X, Y),
        {"eval_set": HELD_OUT},
    ),
    "a frame": (inshi.FMRegressor(4), (TABLE, RATINGS), {}),
    "ratings": (inshi.BiasedMF(n_factors=4, solver="mcmc", max_iter=20), (make_ratings(1500),), {}),
    "histories": (inshi.SVDpp(n_factors=4, solver="mcmc", max_iter=20), (make_ratings(1500),), {}),
    "long histories": (
        inshi.SVDpp(n_factors=4, solver="mcmc", max_iter=20),
        (make_ratings(1500).assign(user=np.arange(1500) // 50, item=np.arange(1500) % 100),),
        {},
    ),
    "full matrix": (inshi.NMF(n_factors=4, missing="zero", tol=1e-3), (make_ratings(1500),), {}),
    "implicit": (inshi.ImplicitALS(n_factors=20, max_iter=6), (make_positives(),), {}),
    "ranker": (inshi.FMRanker(history=True, max_iter=6), (make_positives(),), {}),
    "baskets": (inshi.FPMC(n_factors=8, max_iter=4, early_stopping=True), (make_sequences(),), {}),
    "tags": (inshi.PITF(n_factors=8, max_iter=6), (make_tag_assignments(),), {}),
}


class InterruptedFitError(Exception):
    pass


@pytest.fixture
def epochs(monkeypatch):
    """Record the epochs of every stage, and interrupt the fit after `limit` of them."""

    class EpochLog(list):
        limit = None

        def record(self, epoch):
            self.append(epoch.train_loss)
            if len(self) == self.limit:
                raise InterruptedFitError

    log = EpochLog()
    monkeypatch.setattr(_progress, "_create_logger", lambda metric: log.record)
    return log


@pytest.mark.parametrize("name", FITS)
def test_repeatedly_interrupted_fit_saves_the_same_file(name, epochs, tmp_path):
    model, data, arguments = FITS[name]
    model = clone(model).set_params(random_state=0, verbose="log")
    model.fit(*data, **arguments).save(tmp_path / "uninterrupted")
    uninterrupted = epochs.copy()

    checkpoint = inshi.Checkpoint(tmp_path / "state", every=0)
    for fraction in (0.35, 0.6, 0.9, 1):
        epochs[:], epochs.limit = [], int(fraction * len(uninterrupted))
        with pytest.raises(InterruptedFitError):
            clone(model).fit(*data, **arguments, callbacks=checkpoint)
    epochs[:], epochs.limit = [], None
    assert (tmp_path / "state").exists()
    with checkpoint:
        clone(model).fit(*data, **arguments, callbacks=checkpoint).save(tmp_path / "resumed")
    assert epochs == uninterrupted
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "uninterrupted").read_bytes()
    assert not (tmp_path / "state").exists()


def test_resumed_fit_continues_from_the_checkpoint(tmp_path):
    model = inshi.FMRegressor(4, solver="sgd", max_iter=6, early_stopping=False, random_state=0)
    checkpoint = inshi.Checkpoint(tmp_path / "state", every=0)
    uninterrupted = model.fit(X, Y, callbacks=checkpoint).factors_
    assert_array_equal(model.fit(X, Y, callbacks=checkpoint).factors_, uninterrupted)

    archive = _core.Archive.load(checkpoint.path, False)
    archive.put("trainer.1", 0 * archive.get_uint8("trainer.1"))
    archive.save(checkpoint.path)
    assert abs(model.fit(X, Y, callbacks=checkpoint).factors_).max() == 0


@pytest.mark.parametrize(
    ("options", "y"),
    [({}, Y + (Y > 3)), ({"random_state": 1}, Y), ({"max_iter": 5}, Y), ({"n_jobs": 3}, Y)],
)
def test_checkpoint_of_another_fit_is_rejected(tmp_path, options, y):
    model = inshi.FMRegressor(4, solver="sgd", max_iter=3, random_state=0, n_jobs=1)
    model.fit(X, Y, callbacks=(checkpoint := inshi.Checkpoint(tmp_path / "state", every=0)))
    with pytest.raises(ValueError, match=r"cannot resume from .*state: it was made with other"):
        model.set_params(**options).fit(X, y, callbacks=checkpoint)


def test_another_file_is_neither_resumed_nor_removed(tmp_path):
    inshi.FMRegressor(max_iter=1).fit(X, Y).save(path := tmp_path / "model")
    with pytest.raises(ValueError, match="cannot resume"):
        inshi.FMRegressor(random_state=0).fit(X, Y, callbacks=inshi.Checkpoint(path))
    with pytest.raises(ValueError, match="not a checkpoint"):
        inshi.Checkpoint(path).discard()
    with pytest.raises(ValueError, match="needs an integer random_state"):
        inshi.FMRegressor().fit(X, Y, callbacks=inshi.Checkpoint(path))
    assert inshi.load(path).n_iter_ == 1
