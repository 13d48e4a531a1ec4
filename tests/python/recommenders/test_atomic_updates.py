"""A call that modifies a recommender leaves the old model or the new one, for every reader."""

import copy
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import inshi
from families import make_log, make_model, make_small_log
from inshi._utils._locking import read_locked, write_locked

TIMEOUT_SECONDS = 30
PACKAGE_DIRECTORY = os.path.dirname(inshi.__file__)
OLD_EVENTS = make_small_log()
NEW_EVENTS = make_log([0, 1, 20, 20, 21], [3, 30, 4, 30, 30]).assign(time=100, page=[0, 1, 1, 0, 0])
PAIRS = pd.concat([OLD_EVENTS, NEW_EVENTS])
WRITES = {
    "new ids": lambda model: model.update(NEW_EVENTS),
    "known ids": lambda model: model.update(NEW_EVENTS[:1]),
    "forget": lambda model: model.forget([0, 5]),
    "fit": lambda model: model.fit(PAIRS),
}


def fit_model(name):
    return make_model(name, max_iter=2, n_jobs=1).fit(OLD_EVENTS)


def get_state(model):
    """Everything that is pickled, and the results that caches could make stale."""
    top = model.recommend([0, 1, 20, 99], 20)
    arrays = [model.predict(PAIRS), top.item, top.score]
    if hasattr(model, "similar_users"):
        arrays.append(model.similar_users(1).score)
    buffers = []
    pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    if model.get_params().get("solver") == "mcmc":
        arrays += [draw.factors for draw in model._components.scorer.draws.members]
    return [array.tobytes() for array in arrays] + [bytes(buffer) for buffer in buffers]


def interrupt_at_line(call, model, line_index):
    """Raises KeyboardInterrupt at that executed line. Returns the file of each executed line."""
    files = []

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE_DIRECTORY):
            return None
        if event == "line":
            files.append(os.path.basename(frame.f_code.co_filename))
            if len(files) - 1 == line_index:
                raise KeyboardInterrupt
        return trace

    previous_trace = sys.gettrace()
    sys.settrace(trace)
    try:
        call(model)
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(previous_trace)
    return files


def run_in_thread(call, *arguments):
    """A leaked lock then fails the test, and does not hang it."""
    results = []
    thread = threading.Thread(target=lambda: results.append(call(*arguments)), daemon=True)
    thread.start()
    thread.join(TIMEOUT_SECONDS)
    return results.pop()


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("name", ["biased-mf-mcmc", "implicit-als", "fpmc", "pitf", "popularity"])
def test_an_interrupted_write_leaves_the_old_or_the_new_model(name, write):
    original = fit_model(name)
    completed = copy.deepcopy(original)
    line_count = len(interrupt_at_line(WRITES[write], completed, None))
    old_state = get_state(copy.deepcopy(original))
    new_state = get_state(completed)
    assert old_state != new_state
    for line_index in np.linspace(0, line_count - 6, 12 if write.endswith("ids") else 5).astype(
        int
    ):
        model = copy.deepcopy(original)
        interrupt_at_line(WRITES[write], model, line_index)
        if (state := run_in_thread(get_state, model)) != new_state:
            assert state == old_state
            assert get_state(WRITES[write](model)) == new_state


@pytest.mark.parametrize("call", [WRITES["known ids"], lambda model: model.recommend(0)])
def test_an_interrupt_inside_the_lock_does_not_leak_it(call):
    model = fit_model("implicit-als")
    call(model)
    files = interrupt_at_line(call, model, None)
    for line_index in np.flatnonzero(np.array(files) == "_locking.py"):
        interrupt_at_line(call, model, line_index)
        assert run_in_thread(WRITES["known ids"], model) is model


@pytest.mark.parametrize("name", ["biased-mf-mcmc", "fpmc", "pitf"])
def test_a_copy_and_a_state_for_pickling_are_snapshots(name):
    model = fit_model(name).update(make_log([40], [41]))  # which leaves both ids unknown
    duplicate = copy.copy(model)
    state = model.__getstate__()
    expected = get_state(duplicate), pickle.dumps(state)
    model.update(make_log([0, 40, 1], [7, 8, 41]).assign(time=100))
    assert (get_state(duplicate), pickle.dumps(state)) == expected


def test_concurrent_writers_lose_no_user_and_readers_see_no_partial_update(tmp_path):
    model = fit_model("fpmc")
    finished = threading.Event()

    def write(first_id):
        for new_id in range(first_id, first_id + 15):
            model.update(make_log([0, new_id], [new_id, 1]))

    def read():
        while not finished.is_set():
            model.save(tmp_path / "model")
            for snapshot in (inshi.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
                assert list(snapshot.user_ids_[12:]) == list(snapshot.item_ids_[15:])
                assert not snapshot.recommend(snapshot.user_ids_).fallback.any()
            model.recommend(1)

    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read)
        try:
            list(pool.map(write, [100, 200], timeout=TIMEOUT_SECONDS))
        finally:
            finished.set()
        reader.result()
    assert set(model.user_ids_[12:]) == {*range(100, 115), *range(200, 215)}
    assert get_state(model) == get_state(copy.deepcopy(model))


def test_during_a_refit_readers_use_the_old_model_and_an_update_waits():
    model = fit_model("implicit-als")
    old_state = get_state(model)
    updates = []
    with ThreadPoolExecutor() as pool:

        def check_during_epoch(_):
            updates.append(pool.submit(model.update, make_log([77], [1])))
            assert run_in_thread(get_state, model) == old_state

        model.fit(PAIRS, callbacks=check_during_epoch)
    assert all(update.result() is model for update in updates)
    assert {20, 77} <= set(model.user_ids_)


def test_evaluate_holds_the_read_lock_throughout(monkeypatch):
    model = fit_model("implicit-als")
    scorer = model._components.scorer
    find_top_n = scorer.find_top_n

    def update_then_rank(*arguments):
        model.update(NEW_EVENTS)
        return find_top_n(*arguments)

    monkeypatch.setattr(scorer, "find_top_n", update_then_rank)
    with pytest.raises(RuntimeError, match="cannot be modified"):
        inshi.evaluate(model, NEW_EVENTS)


def test_a_waiting_writer_precedes_later_readers():
    model = fit_model("implicit-als")
    entry_mutex = inshi._utils._locking._get_lock(model).entry_mutex

    @read_locked
    def start_writer_then_reader(model, pool):
        assert run_in_thread(lambda: 20 not in model.user_ids_)
        pool.submit(model.update, NEW_EVENTS)
        while entry_mutex.acquire(blocking=False):
            entry_mutex.release()
        later_reader = pool.submit(lambda: model.user_ids_)
        assert 20 not in model.user_ids_
        return later_reader

    with ThreadPoolExecutor() as pool:
        assert 20 in start_writer_then_reader(model, pool).result(TIMEOUT_SECONDS)


def test_a_call_from_inside_another_raises_instead_of_deadlocking(tmp_path):
    model = fit_model("implicit-als")
    with pytest.raises(RuntimeError, match="cannot be modified"):
        model.recommend(model.forget(user) for user in [0])
    with pytest.raises(RuntimeError, match="cannot be copied or saved"):
        model.forget(model.save(tmp_path / "model") for _ in [0])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_an_update_has_the_old_model_and_a_free_lock():
    model = fit_model("implicit-als")
    old_state = get_state(model)
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)

    @write_locked
    def pause_before_commit(model):
        type(model).update.__wrapped__(model, NEW_EVENTS)
        barrier.wait()
        barrier.wait()

    with ThreadPoolExecutor() as pool:
        pool.submit(pause_before_commit, model)
        barrier.wait()
        if (child := os.fork()) == 0:
            exit_code = 1
            try:
                signal.alarm(TIMEOUT_SECONDS)
                is_old = get_state(model) == old_state
                exit_code = int(not (is_old and 20 in model.update(NEW_EVENTS).user_ids_))
            finally:
                os._exit(exit_code)
        barrier.wait()
    assert os.waitpid(child, 0)[1] == 0
    assert 20 in model.user_ids_
