"""Estimates for searches too large to run, from a weighted sample of the search itself.

This is Knuth's estimator of a search tree's size (1975), with many paths at once. At each level, every known itemset is
kept as a prefix with a chance that follows the likely size of its subtree, and the kept ones have their extensions
counted on the real data. The draws are independent, so the sample also estimates its own variance. Rules come from
random splits of random itemsets.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import exp, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from sparkrules.core.arrays import Counts, Floats, Ids, Lists, as_counts, offsets_of, spans
from sparkrules.core.budget import Budget
from sparkrules.core.jit import kernel
from sparkrules.counting.engine import Candidates, Engine
from sparkrules.counting.itemsets import count_lists
from sparkrules.itemset_search.frequent_items import FrequentItems
from sparkrules.measures.scores import flag_meeting

#: The extensions that a round counts, with a prefix costing as much as `_PREFIX_COST` of them.
_ROUND, _PREFIX_COST, _PAIR_ROUNDS = 1_000_000, 30, 20
#: All pairs are counted if no more than this many can be frequent.
_MOST_PAIRS = 5_000_000
#: A subtree is guessed from the extensions of these lengths, as its largest terms decide.
_GUESSED_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 24)
#: The splits drawn in each level.
_SPLITS = 4000
#: Sampling stops here, and larger numbers are reported as this.
CEILING = 1e18
#: The normal quantile of a 90% interval.
_Z = 1.645


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Stage(NamedTuple):
    """The sampled prefixes of one length."""

    prefixes: Ids
    #: Each prefix's place among the itemsets of the stage before, its chance there, and how many it stands for.
    places: Counts
    chances: Floats
    weights: Floats
    #: The items that extend each prefix to a frequent itemset, and the counts of those.
    extensions: Lists
    counts: Counts

    def prefix_of(self, places: Counts) -> Counts:
        return np.searchsorted(self.extensions.offsets, places, "right") - 1

    def itemsets(self, places: Counts) -> Ids:
        return np.column_stack([self.prefixes[self.prefix_of(places)], self.extensions.values[places]])

    def extended(self, places: Counts, chances: Floats, extensions: Lists, counts: Counts) -> Stage:
        weights = self.weights[self.prefix_of(places)] / chances
        return Stage(self.itemsets(places), places, chances, weights, extensions, counts)


class Splits(NamedTuple):
    """The rules drawn from the itemsets of one stage."""

    #: For each rule: its itemset's prefix, how many rules it stands for, and the counts of it and of its two sides.
    prefixes: Counts
    weights: Floats
    both: Counts
    left: Counts
    right: Counts


@dataclass
class Sample:
    rows: int
    stages: list[Stage]
    splits: list[Splits]
    #: False if it stopped at the ceiling, so that its estimates are too low.
    complete: bool

    def itemsets(self) -> Estimate:
        totals = [stage.weights * stage.extensions.lengths for stage in self.stages]
        return self._estimate(totals, 0.0, 0.0)

    def rules(self, confidence: Fraction, lift: Fraction | None) -> Estimate:
        totals: list[np.ndarray] = [np.zeros(1)]
        variance = unseen = 0.0
        for stage, splits in zip(self.stages[1:], self.splits, strict=True):
            weights = self._passing(splits, confidence, lift)
            totals.append(np.bincount(splits.prefixes, weights, len(stage.weights)))
            variance += float((weights**2 / stage.weights[splits.prefixes]).sum())
            unseen = max(unseen, float(splits.weights.mean()) if len(weights) else 0.0)
        return self._estimate(totals, variance, unseen)

    def count_giving(self, rules: int, confidence: Fraction, lift: Fraction) -> tuple[int, float] | None:
        """The highest minimum count that is likely to give so many rules, and how many it gives."""
        counts = np.concatenate([[0], *(splits.both for splits in self.splits)])
        weights = np.concatenate([[0], *(self._passing(splits, confidence, lift) for splits in self.splits)])
        order = np.argsort(-counts)
        place = np.searchsorted(np.cumsum(weights[order]), rules)
        if place >= len(order):
            return None
        return int(counts[order[place]]), float(weights[counts >= counts[order[place]]].sum())

    def _passing(self, splits: Splits, confidence: Fraction, lift: Fraction | None) -> Floats:
        return splits.weights * flag_meeting(self.rows, splits.left, splits.right, splits.both, confidence, lift)

    def _estimate(self, totals: list[Floats], variance: float, unseen: float) -> Estimate:
        """Adds each stage's totals up the tree, with the variance of multi-stage Poisson sampling."""
        below: np.ndarray = np.zeros(1)
        for number in range(len(totals) - 1, 0, -1):
            stage, before, subtrees = self.stages[number], self.stages[number - 1], totals[number] + below
            variance += float(((1 - stage.chances) / (stage.weights * stage.chances) * subtrees**2).sum())
            below = np.bincount(before.prefix_of(stage.places), subtrees, len(before.weights))
        value = float(totals[0][0] + below[0])
        if not value:
            # With no draw passing, the true mean is under 2.3 draws nine times in ten.
            return Estimate(0, 0, 2.3 * unseen if self.complete else inf)
        spread = exp(_Z * sqrt(variance) / value)
        return Estimate(value, value / spread, value * spread if self.complete else inf)


def sample_search(frequent: FrequentItems, min_count: int, seed: int, budget: Budget) -> Sample:
    """Samples the itemsets with `min_count` rows, until they are estimated to pass `CEILING`."""
    rng, engine = np.random.default_rng(seed), frequent.engine
    first = int(np.searchsorted(frequent.counts, min_count))
    items = Lists.from_lists([range(first, len(frequent.counts))])
    stage = Stage(np.empty((1, 0), np.int32), as_counts([0]), np.ones(1), np.ones(1), items, frequent.counts[first:])
    stages, drawn, total = [stage], [], float(len(items.values))
    while total <= CEILING and (stage.extensions.lengths > 1).any():
        if len(stages) == 1 and min(len(items.values) ** 2, frequent.pair_work / min_count) <= 2 * _MOST_PAIRS:
            partners, counts = engine.pairs(min_count)
            everything = np.arange(len(items.values))
            stage = stage.extended(everything, np.ones(len(everything)), partners.part(first, partners.size), counts)
        else:
            known, most_joins = len(stage.counts), int(stage.extensions.lengths @ stage.extensions.lengths) // 2
            budget.require(70 * known + 20 * min(_ROUND, most_joins), "Sampling the search")
            prefix_counts = stages[-2].counts[stage.places] if len(stages) > 1 else as_counts([engine.rows])
            stage = _next_stage(stage, prefix_counts, engine, min_count, rng)
        stages.append(stage)
        total += float(stage.weights @ stage.extensions.lengths)
        drawn.append(_draw_splits(stage, rng))
    sides = [side for _, *pair in drawn for side in pair]
    counts = count_lists(engine, Lists.concatenate(sides), frequent.counts)
    counted = iter(np.split(counts, offsets_of([side.size for side in sides])[1:]))
    tables = [draw._replace(left=next(counted), right=next(counted)) for draw, _, _ in drawn]
    return Sample(engine.rows, stages, tables, total <= CEILING)


def _next_stage(stage: Stage, prefix_counts: Counts, engine: Engine, min_count: int, rng: np.random.Generator) -> Stage:
    """Priority sampling (Duffield, Lund and Thorup 2007): extends itemsets in a random order that favours the large."""
    offsets, items = stage.extensions
    owners = stage.extensions.owners()
    later = offsets[1:][owners] - np.arange(len(owners)) - 1
    sizes = _sizes(stage, prefix_counts, min_count, later)
    priorities = rng.random(len(sizes)) / np.where(later > 0, sizes, np.nan)
    order = np.argsort(priorities)[: np.count_nonzero(later)]
    work = np.cumsum(later[order] + _PREFIX_COST)
    rounds, done = [], 0
    # Pairs say little about their subtrees, so far more of them are extended.
    most_rounds = _PAIR_ROUNDS if stage.prefixes.shape[1] <= 1 else 1
    for _ in range(most_rounds):
        stop = min(len(order), int(np.searchsorted(work, work[done] + _ROUND, "right")))
        kept, done = np.sort(order[done:stop]), stop
        tails = Lists(offsets_of(later[kept]), items[spans(kept + 1, later[kept])])
        (counts,) = engine.count([Candidates(stage.itemsets(kept), tails)])
        rounds.append((kept, tails.keep(counts >= min_count), counts[counts >= min_count]))
        if done == len(order) or sum(len(counts) for _, _, counts in rounds) > _ROUND // 2:
            break
    kept, counts = (np.concatenate([each[column] for each in rounds]) for column in (0, 2))
    extensions, ascending = Lists.concatenate([found for _, found, _ in rounds]), np.argsort(kept)
    chances = np.minimum(1, sizes[kept] * (priorities[order[done]] if done < len(order) else inf))
    counts = counts[spans(extensions.offsets[ascending], extensions.lengths[ascending])]
    return stage.extended(kept[ascending], chances[ascending], extensions.take(ascending), counts)


def _sizes(stage: Stage, prefix_counts: Counts, min_count: int, later: Counts) -> Floats:
    """What each itemset is worth extending, for its cost: a third each for itemsets, rules, and bad guesses."""
    guesses, factorials = np.zeros((2, len(later))), np.cumsum(np.log(np.arange(later.max() + 1).clip(1)))
    _guess_subtrees(stage.extensions.offsets, stage.counts, prefix_counts, min_count, factorials, guesses)
    weights = stage.weights[stage.extensions.owners()] * (later > 0)
    shares = [weights * guess / (weights @ guess) for guess in (*(guesses + 1e-3), np.sqrt(later))]
    return np.sum(shares, axis=0) / np.sqrt(later + _PREFIX_COST)


@kernel
def _guess_subtrees(
    offsets: Counts, counts: Counts, prefix_counts: Counts, min_count: int, factorials: Floats, guesses: Floats
) -> None:
    """The itemsets and the splits below each itemset, if its later siblings cut its rows independently.

    Each sibling costs the log of the share of rows that it loses. A set of them stays frequent while its costs, taken
    as normal, fit in the itemset's slack: the log of its count over the minimum. Items of one pattern overlap, so the
    slack is taken generously. `factorials` holds logs, and `guesses` gets a row of itemsets and a row of splits.
    """
    for prefix in range(len(prefix_counts)):
        total = squares = 0.0
        for siblings in range(offsets[prefix + 1] - offsets[prefix]):
            at = offsets[prefix + 1] - 1 - siblings
            slack, mean = 1.3 * log((counts[at] + 0.5) / min_count), total / max(1, siblings)
            variance = max(0.0, squares / max(1, siblings) - mean * mean) + 0.1 * mean * mean + 1e-9
            for size in _GUESSED_SIZES:
                excess = (size * mean - slack) / sqrt(size * variance)
                if size > siblings or excess > 8:
                    break
                ways = exp(factorials[siblings] - factorials[size] - factorials[siblings - size])
                likely = ways / (1 + exp(1.7 * excess + max(0.0, excess) ** 2 / 3))
                guesses[0, at] += likely
                guesses[1, at] += likely * (1 << size)
            cost = log(prefix_counts[prefix] / counts[at])
            total, squares = total + cost, squares + cost * cost


def _draw_splits(stage: Stage, rng: np.random.Generator) -> tuple[Splits, Lists, Lists]:
    """Random rules of the stage's itemsets, whose antecedents and consequents are yet to be counted."""
    length, sizes = stage.prefixes.shape[1] + 1, stage.weights * stage.extensions.lengths
    draws = rng.poisson(_SPLITS) if sizes.any() else 0
    owners = np.searchsorted(np.cumsum(sizes), rng.random(draws) * sizes.sum(), "right").clip(max=len(sizes) - 1)
    places = stage.extensions.offsets[owners] + (rng.random(draws) * stage.extensions.lengths[owners]).astype(np.int64)
    # Most splits are even, but the confident ones have short consequents, so both get their share of the draws.
    widths = np.arange(1, length)
    ways = np.cumprod((length - widths + 1) / widths)
    odds = (ways / ways.sum() + (1 / widths) / (1 / widths).sum()) / 2
    chosen = rng.choice(length - 1, draws, p=odds)
    right = rng.permuted(np.arange(length) <= chosen[:, None], axis=1).reshape(-1)
    itemsets, counts = Lists.from_matrix(stage.itemsets(places)), stage.counts[places]
    weights = sizes.sum() / _SPLITS * (ways / odds)[chosen]
    return Splits(owners, weights, counts, counts, counts), itemsets.keep(~right), itemsets.keep(right)
