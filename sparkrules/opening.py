"""Chooses the engine and reads the input with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sparkrules.counting.dataset import Dataset
from sparkrules.options.common import InputOptions
from sparkrules.running import Run


def read_dataset(data: Any, options: InputOptions, run: Run) -> Dataset:
    """The input as a data set, which the caller closes."""
    from sparkrules.reading.transactions import read_transactions

    return read_transactions(data, options, run)


@contextmanager
def opened(data: Any, options: InputOptions, run: Run) -> Iterator[Dataset]:
    """The input for the length of one call. A data set from `sparkrules.read` stays open."""
    if isinstance(data, Dataset):
        yield data
    else:
        with read_dataset(data, options, run) as dataset:
            yield dataset
