"""Shows the package's log: with a live bar on a terminal, and as plain lines without one."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from sparkrules.cli.streams import say

log = logging.getLogger("sparkrules")


class Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.INFO:
            say(record.getMessage())


class Bar(Lines):
    """While the bar is live, Rich moves whatever goes to standard error above it."""

    def __init__(self) -> None:
        super().__init__()
        label = TextColumn("{task.description}", markup=False)
        columns = SpinnerColumn(), label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.display = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=5)
        self.display.add_task("Working", total=None)

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        done, total = getattr(record, "progress", (0, 0))
        task = self.display.tasks[0]
        # Set directly, since `update` can neither take a total away nor restart a finished task.
        task.description, task.completed, task.total = (
            (record.getMessage(), done, total) if done < total else ("Working", 0, None)
        )


@contextmanager
def showing_progress(quiet: bool) -> Iterator[None]:
    with ExitStack() as stack:
        handler = Bar() if sys.stderr.isatty() and not quiet else Lines()
        if isinstance(handler, Bar):
            stack.enter_context(handler.display)
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        log.setLevel(logging.WARNING if quiet else logging.DEBUG)
        log.addHandler(handler)
        yield
