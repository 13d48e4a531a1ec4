"""Threads for the stages of a stream of blocks. Arrow and the core release the GIL."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

#: One thread reads or writes the blocks. More than it can keep busy would only hold more memory.
_MAX_THREADS = 16


class ThreadPool:
    """Up to `thread_count` threads, which start when they are first needed."""

    def __init__(self, thread_count: int) -> None:
        self._thread_count = min(thread_count, _MAX_THREADS)
        self._executor = ThreadPoolExecutor(self._thread_count)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def map[Block, Result](
        self, function: Callable[[Block], Result], blocks: Iterable[Block]
    ) -> Iterator[Result]:
        """Return the results in order, reading ahead by a block for each thread.

        A sole block runs on the calling thread.
        """
        blocks = iter(blocks)
        first_blocks = list(itertools.islice(blocks, min(self._thread_count, 2)))
        blocks = itertools.chain(first_blocks, blocks)
        if len(first_blocks) < 2:
            return map(function, blocks)
        return self._executor.map(function, blocks, buffersize=self._thread_count)
