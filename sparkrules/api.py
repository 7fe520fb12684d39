"""The commands, as Python functions. Each takes the options of its command as keyword arguments."""

from collections.abc import Callable
from typing import Any, TypeVar

from sparkrules.counting.dataset import Dataset
from sparkrules.errors import MemoryLimitError
from sparkrules.opening import opened, read_dataset
from sparkrules.options.commands import BasisOptions, ForecastOptions, FrequentOptions, ItemsetOptions, MineOptions
from sparkrules.options.common import InputOptions
from sparkrules.results.result import Forecast, Itemsets, Rules
from sparkrules.running import Run

Chosen = TypeVar("Chosen", bound=InputOptions)
Answer = TypeVar("Answer")

# Each function imports its own algorithm, so that a command loads no other's kernels.


def read(data: Any, **options: Any) -> Dataset:
    """Read and encode `data` once, to mine it many times. On Spark, `close()` releases the cached rows."""
    parsed = InputOptions.parse(options)
    return data if isinstance(data, Dataset) else read_dataset(data, parsed, Run(parsed.threads, parsed.memory))


def mine(data: Any, **options: Any) -> Rules:
    """Significant, non-redundant rules: by default the best 100, with up to 4 items on the left."""
    parsed = MineOptions.parse(options)
    from sparkrules.significance.mining import mine_dataset

    return _run(mine_dataset, data, parsed)


def itemsets(data: Any, **options: Any) -> Itemsets:
    """Frequent, closed or maximal itemsets, or generators. Needs `min_support` or `min_count`."""
    parsed = ItemsetOptions.parse(options)
    from sparkrules.bases.itemsets import find_itemsets

    return _run(find_itemsets, data, parsed)


def basis(data: Any, **options: Any) -> Rules:
    """A lossless rule basis, or with `basis="all"` every rule. Needs `min_support` or `min_count`."""
    parsed = BasisOptions.parse(options)
    from sparkrules.bases.basis import find_basis

    return _run(find_basis, data, parsed)


def forecast(data: Any, **options: Any) -> Forecast:
    """How many rules each support and confidence will give."""
    parsed = ForecastOptions.parse(options)
    from sparkrules.forecasting.forecast import make_forecast

    return _run(make_forecast, data, parsed)


def _run(command: Callable[[Dataset, Chosen, Run], Answer], data: Any, options: Chosen) -> Answer:
    run = Run(options.threads, options.memory)
    with opened(data, options, run) as dataset:
        try:
            return command(dataset, options, run)
        except MemoryLimitError as error:
            if not isinstance(options, FrequentOptions):
                raise
            refusal = str(error)
        # Out here the failed search's memory is free again.
        from sparkrules.forecasting.advice import advise

        raise MemoryLimitError(f"{refusal} {advise(dataset, options, run.budget.limit)}")
