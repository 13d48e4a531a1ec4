"""Method decorators that make changes to a model atomic, across threads, exceptions and forks.

Each model has a reentrant readers-writer lock and an undo log. They are stored outside the model,
so they are never saved, pickled or copied with it.

KeyboardInterrupt can be raised between any two statements, also inside a `finally` block. So each
release is repeated in an exception handler, and the next holder completes an unfinished rollback.
"""

import contextlib
import functools
import os
import weakref
from _thread import RLock, get_ident
from collections.abc import Callable
from typing import Any, cast

#: Each entry is a function followed by its arguments, and must be safe to call twice.
type UndoLog = list[tuple[Any, ...]]

_NESTED_WRITE = "a model cannot be modified from inside another of its own calls"


class _ModelLock:
    def __init__(self) -> None:
        self.writer_mutex = RLock()
        #: Readers hold it only to register. A writer keeps it, so new readers cannot starve it.
        self.entry_mutex = RLock()
        #: By thread id, a mutex that is held until that thread's outermost call returns.
        self.holders: dict[int, RLock] = {}
        self.undo_log: UndoLog = []

    def roll_back(self) -> None:
        while self.undo_log:
            function, *arguments = self.undo_log[-1]
            function(*arguments)
            self.undo_log.pop()

    def reset_after_fork(self) -> None:
        """Only the forking thread survives. The next holder rolls back another thread's write."""
        self.writer_mutex = RLock()
        self.entry_mutex = RLock()
        for thread_id in self.holders.keys() - {get_ident()}:
            del self.holders[thread_id]


#: By the id of the model. A WeakKeyDictionary's lookup would be several times slower.
_LOCKS: dict[int, _ModelLock] = {}


def _get_lock(model: object) -> _ModelLock:
    if (lock := _LOCKS.get(id(model))) is None:
        weakref.finalize(model, _LOCKS.pop, id(model), None)
        lock = _LOCKS.setdefault(id(model), _ModelLock())
    return lock


def _release_if_owned(*mutexes: RLock) -> None:
    for mutex in mutexes:
        with contextlib.suppress(RuntimeError):
            mutex.release()


def _reset_locks_after_fork() -> None:
    for lock in list(_LOCKS.values()):
        lock.reset_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_locks_after_fork)


def get_undo_log(model: object) -> UndoLog:
    """A `write_locked` method appends the inverse of each in-place change before it makes it."""
    return _get_lock(model).undo_log


def read_locked[Method: Callable[..., Any]](method: Method) -> Method:
    """Runs `method` concurrently with other readers of its first argument, but with no writer."""

    @functools.wraps(method)
    def call_as_reader(model: object, *args: Any, **kwargs: Any) -> Any:
        lock = _get_lock(model)
        thread_id = get_ident()
        if thread_id in lock.holders:
            return method(model, *args, **kwargs)
        running = RLock()
        try:
            running.acquire()
            lock.entry_mutex.acquire()
            if lock.undo_log:
                lock.roll_back()
            lock.holders[thread_id] = running
            lock.entry_mutex.release()
            result = method(model, *args, **kwargs)
            del lock.holders[thread_id]
            running.release()
        except BaseException:
            lock.holders.pop(thread_id, None)
            _release_if_owned(running, lock.entry_mutex)
            raise
        return result

    return cast(Method, call_as_reader)


def write_locked[Method: Callable[..., Any]](method: Method) -> Method:
    """Runs `method` with exclusive access to its first argument. It may call `read_locked` methods.

    If it raises, the model's attributes are rebound to their previous values, and the entries that
    it added to `get_undo_log(model)` are called in reverse order.
    """

    @functools.wraps(method)
    def call_as_writer(model: object, *args: Any, **kwargs: Any) -> Any:
        lock = _get_lock(model)
        thread_id = get_ident()
        if thread_id in lock.holders:
            raise RuntimeError(_NESTED_WRITE)
        writer_mutex = lock.writer_mutex
        entry_mutex = lock.entry_mutex
        try:
            writer_mutex.acquire()
            entry_mutex.acquire()
            for running in lock.holders.copy().values():
                with running:
                    pass
            if lock.undo_log:
                lock.roll_back()
            lock.holders[thread_id] = entry_mutex
            lock.undo_log.append((setattr, model, "__dict__", vars(model).copy()))
            result = method(model, *args, **kwargs)
            lock.undo_log.clear()
            del lock.holders[thread_id]
            entry_mutex.release()
            writer_mutex.release()
        except BaseException:
            try:
                if thread_id in lock.holders:
                    lock.roll_back()
            finally:
                lock.holders.pop(thread_id, None)
                _release_if_owned(entry_mutex, writer_mutex)
            raise
        return result

    return cast(Method, call_as_writer)


@read_locked
def copy_shallow[Model](model: Model) -> Model:
    """A new model with the same attribute values. It shares every array with `model`."""
    if get_undo_log(model):  # a signal handler has interrupted this thread's own write
        raise RuntimeError("a model cannot be copied or saved while this thread is modifying it")
    duplicate = object.__new__(type(model))
    duplicate.__dict__ = vars(model).copy()
    return duplicate


@write_locked
def _replace_attributes(model: object, source: object) -> None:
    model.__dict__ = vars(source)


def copy_on_write[Method: Callable[..., Any]](method: Method) -> Method:
    """For a long `method`, such as `fit`, that rebinds attributes and changes nothing in place.

    It runs on a shallow copy of its first argument, whose attributes then replace the model's in
    one step. Meanwhile readers use the previous model, and other writers wait. Returns the model.
    """

    @functools.wraps(method)
    def call_on_copy(model: object, *args: Any, **kwargs: Any) -> Any:
        lock = _get_lock(model)
        if get_ident() in lock.holders:
            raise RuntimeError(_NESTED_WRITE)
        writer_mutex = lock.writer_mutex
        try:
            writer_mutex.acquire()
            draft = copy_shallow(model)
            method(draft, *args, **kwargs)
            _replace_attributes(model, draft)
            writer_mutex.release()
        except BaseException:
            _release_if_owned(writer_mutex)
            raise
        return model

    return cast(Method, call_on_copy)
