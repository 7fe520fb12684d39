"""What one call has to work with: threads, a memory budget and a record of its progress."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from sparkrules.core.budget import Budget
from sparkrules.core.disk import Disk
from sparkrules.core.machine import usable_cores
from sparkrules.core.scrubbing import scrubbed_log
from sparkrules.core.signals import checkpoint

#: INFO records are lines to keep. A record with `progress=(done, total)` is at DEBUG, for a progress bar.
log = scrubbed_log("sparkrules")


class Run:
    def __init__(self, threads: int | None = None, memory: int | None = None) -> None:
        self.threads = threads or usable_cores()
        self.budget = Budget(memory)
        #: Set when the result goes to a file or folder, so that it need not fit the budget.
        self.disk: Disk | None = None
        self.levels: list[dict[str, Any]] = []
        self._started = self._level_started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def map[Part, Outcome](self, function: Callable[[Part], Outcome], parts: Sequence[Part]) -> list[Outcome]:
        """`function` of each part, in threads."""
        checkpoint()
        if self.threads == 1 or len(parts) < 2:
            return [function(part) for part in parts]
        waiting = deque(enumerate(parts))
        outcomes: list[Any] = [None] * len(parts)

        def work() -> None:
            try:
                for number, part in iter(lambda: _next(waiting), None):
                    outcomes[number] = function(part)
            finally:
                waiting.clear()

        # This thread works too, and each thread is woken once: a future for each part costs more than a small part.
        others = [_pool(os.getpid(), self.threads - 1).submit(work) for _ in range(min(self.threads, len(parts)) - 1)]
        work()
        for other in others:
            if not other.cancel():
                other.result()
        return outcomes

    def parts(self, work: float, worthwhile: float) -> int:
        """Into how many parts to cut `work` for `map`, when less than `worthwhile` does not pay for a thread."""
        return 1 if self.threads == 1 else max(1, min(4 * self.threads, int(work / worthwhile)))

    def start_levels(self) -> None:
        self._level_started = time.perf_counter()

    def progress(self, task: str, done: int, total: int) -> None:
        checkpoint()
        log.debug(task, extra={"progress": (done, total)})

    def end_level(self, level: int, **counts: int) -> None:
        now = time.perf_counter()
        seconds, self._level_started = now - self._level_started, now
        self.levels.append(
            {"level": level, **{name: int(n) for name, n in counts.items()}, "seconds": round(seconds, 4)}
        )
        if log.isEnabledFor(logging.INFO):
            log.info(f"Level {level}: {', '.join(f'{n:,} {name}' for name, n in counts.items())} ({seconds:.2f} s)")


def _next[Part](waiting: deque[Part]) -> Part | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Shared by all runs. A forked child has no threads, so each process gets its own."""
    return ThreadPoolExecutor(threads, "sparkrules")
