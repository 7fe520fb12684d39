"""One call, from checked options to a result: it starts the run, opens the data and hands both to an algorithm."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from sparkrules.api.destination import NOWHERE, Destination
from sparkrules.api.engine_choice import fetched, opened
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import Vocabulary
from sparkrules.data.dataset import Dataset
from sparkrules.data.item_space import ItemSpace
from sparkrules.errors import InputError, MemoryLimitError
from sparkrules.options.commands import ExplainOptions, FrequentOptions, RecommendOptions
from sparkrules.options.common import InputOptions
from sparkrules.results.labels import labelled
from sparkrules.results.record import ResultRecord
lazy from sparkrules.forecasting.advice import advise
lazy from sparkrules.reading.taxonomy import read_taxonomy


@contextmanager
def started[Chosen: InputOptions](data: Any, options: Chosen) -> Iterator[tuple[Dataset, Chosen, Run]]:
    """The open data, the options with those that it was read with, and the run."""
    if isinstance(data, Dataset):
        options = data.reading.complete(options)
    elif not isinstance(options, RecommendOptions | ExplainOptions):  # Only these show keys.
        options = replace(options, keep_keys=False)
    run = Run(options.threads, options.memory)
    with opened(data, options, run) as dataset:
        yield dataset, options, run


def item_space(dataset: Dataset, options: Any, vocabulary: Vocabulary | None = None) -> ItemSpace:
    """From the `exclude` of the options, and their `taxonomy` if they have one.

    `vocabulary` stands in for the data set's where several are mined together.
    """
    vocabulary = vocabulary or dataset.vocabulary
    if (source := getattr(options, "taxonomy", None)) is None:
        return ItemSpace.of(vocabulary, options.exclude)
    taxonomy = read_taxonomy(fetched(source), vocabulary, dataset.reading.encoding)
    return ItemSpace.of(vocabulary, options.exclude, taxonomy)


def search[Chosen: InputOptions](
    algorithm: Callable[[Dataset, ItemSpace, Chosen, Run], ResultRecord],
    data: Any,
    options: Chosen,
    destination: Destination = NOWHERE,
) -> ResultRecord:
    with started(data, options) as (dataset, options, run):
        destination.open(run)
        space = item_space(dataset, options)
        try:
            return destination.deliver(labelled(algorithm(dataset, space, options, run), dataset.labels), run, dataset)
        except MemoryLimitError as error:
            if not isinstance(options, FrequentOptions):
                raise
            refusal = str(error)
        # Out here the failed search's memory is free again.
        raise MemoryLimitError(f"{refusal} {advise(partial(algorithm, dataset, space), dataset, options, run)}")


def apply[Chosen: InputOptions](
    algorithm: Callable[[ResultRecord, Dataset, Chosen, Run], ResultRecord],
    rules: ResultRecord,
    data: Any,
    options: Chosen,
    destination: Destination = NOWHERE,
) -> ResultRecord:
    """Put rules to work on other data. A table's numbers go into the ranges that were mined."""
    ranges = rules.origin.reading.ranges
    if rules.origin.reading.ignore_case and not isinstance(data, Dataset):
        options = replace(options, ignore_case=True)
    with started(data, replace(options, ranges=ranges)) as (dataset, options, run):
        if ranges is not None and dataset.reading.ranges not in (None, ranges):
            raise InputError("This data set has other ranges than the rules. Pass the table itself, not read(table).")
        destination.open(run)
        result = labelled(algorithm(rules, dataset, options, run), dataset.labels, rules.extras.get("labels"))
        return destination.deliver(result, run, dataset)
