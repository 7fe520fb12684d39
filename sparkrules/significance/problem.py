"""The options of `mine`, turned into the numbers that the search compares."""

from dataclasses import dataclass
from math import inf, lgamma, log

import numpy as np

from sparkrules.core.arrays import Counts, Flags, Floats
from sparkrules.core.run import Run
from sparkrules.counting.engine import Recoding
from sparkrules.data.dataset import Dataset
from sparkrules.data.item_space import ItemSpace
from sparkrules.errors import InputError
from sparkrules.measures.fisher import log_factorials
from sparkrules.measures.scores import FISHER, Ratio, ratio_of
from sparkrules.options.commands import MEASURES, MineOptions, SearchOptions, limit_of

#: A rule's subsets are named by the bits of one integer. A longer rule has over a billion, all held in memory.
LONGEST = 30
DEFAULT_LENGTH = 4


@dataclass(frozen=True)
class Problem:
    dataset: Dataset
    space: ItemSpace
    #: From the data's items to those of the space.
    recoding: Recoding
    #: For each item of the space: its rows, and whether it may stand on the left.
    counts: Counts
    antecedents: Flags
    #: For each item, whether a rule may conclude it, and whether one may conclude its absence.
    consequents: Flags
    #: How many items and groups there are to make rules of.
    items: int
    redundancy: str
    measure: int
    min_count: int
    min_confidence: Ratio
    min_lift: Ratio
    max_length: int
    #: The longest antecedent that the data has room for.
    room: int
    #: Whether the search may stop short of `max_length` to save work.
    may_shorten: bool
    alpha: float
    #: By antecedent length: the limit on the measure, and the limit on ln p in the tests of `strict`.
    limits: Floats
    test_limits: Floats
    factorials: Floats

    @classmethod
    def of(cls, dataset: Dataset, space: ItemSpace, options: MineOptions, run: Run) -> Problem:
        counts = space.counts(dataset, run)
        present, antecedents, consequents = rule_items(
            space, counts, space.without_groups().counts(dataset, run), options
        )
        negative, items = options.negative or options.only_negative, int(present.sum())
        family = family_limits(options.alpha, items, int(consequents.sum()) * (1 + negative))
        test_limits = family if options.max_ln_p is None else np.full(len(family), options.max_ln_p)
        measure = MEASURES.index(options.measure)
        least_score = inf if options.min_score is None else -options.min_score
        room = 1 if options.per_item else LONGEST + 1
        room = min(room, int(antecedents.sum()), items - 1)
        return cls(
            dataset=dataset,
            space=space,
            recoding=space.recoding(dataset.vocabulary),
            counts=counts,
            antecedents=antecedents,
            consequents=np.column_stack([consequents & (not options.only_negative), consequents & negative]),
            items=items,
            redundancy=options.redundancy,
            measure=measure,
            min_count=options.min_counts(dataset.rows)[0],
            min_confidence=ratio_of(options.min_confidence),
            min_lift=ratio_of(options.min_lift),
            max_length=min(limit_of(options.max_length or DEFAULT_LENGTH) or LONGEST, LONGEST, room),
            room=room,
            may_shorten=options.max_length is None and options.redundancy == "strict",
            alpha=options.alpha,
            limits=test_limits if measure == FISHER else np.full(len(family), least_score),
            test_limits=test_limits,
            factorials=log_factorials(dataset.rows),
        )

    @property
    def negative(self) -> bool:
        return bool(self.consequents[:, 1].any())


def rule_items(
    space: ItemSpace, counts: Counts, own_counts: Counts, options: SearchOptions
) -> tuple[Flags, Flags, Flags]:
    """The items and groups that rules are made of, those of them allowed on the left, and those allowed on the right.

    A group whose rows are just those of its only child is skipped, and the child takes its place. `own_counts` are the
    rows that name an item itself, as some data does a group.
    """
    parents = space.parents[(counts > 0) & (space.parents >= 0)]
    skipped = (np.bincount(parents, minlength=len(space)) == 1) & (own_counts == 0)
    present = (counts > 0) & ~skipped
    antecedents = present & _allowed(space, skipped, options.antecedent, "--antecedent")
    return present, antecedents, present & _allowed(space, skipped, options.consequent, "--consequent")


def _allowed(space: ItemSpace, skipped: Flags, names: tuple[str, ...], option: str) -> Flags:
    allowed = space.allowed(names, option)
    if names and not allowed.any():
        raise InputError(f"--exclude takes out every item that {option} allows.")
    for _ in range(1, space.levels.max(initial=1)):
        allowed |= (space.parents >= 0) & (allowed & skipped)[space.parents]
    return allowed


def family_limits(alpha: float, items: int, consequents: int) -> Floats:
    """For each antecedent length, the ln p that holds the family-wise error at `alpha`.

    Length `j` gets the share `2^−j` of `alpha`, spread over all its possible rules. The limit never loosens with the
    length, which the search's bounds rely on.
    """
    limits, widest = np.zeros(LONGEST + 2), 0.0
    for length in range(1, len(limits)):
        if length < items:
            widest = max(widest, length * log(2) + lgamma(items) - lgamma(length + 1) - lgamma(items - length))
        limits[length] = log(alpha / max(1, consequents)) - widest
    return limits
