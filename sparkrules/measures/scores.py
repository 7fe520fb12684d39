"""The measures of a rule. Inside the search less is better, so all but Fisher's are negated there."""

from fractions import Fraction
from math import ceil, inf

import numpy as np
from numpy.typing import ArrayLike

from sparkrules.core.arrays import Counts, Flags, Floats, as_counts, equal_cuts
from sparkrules.core.intrinsics import product_gap, product_reaches
from sparkrules.core.jit import helper, inlined, kernel
from sparkrules.core.run import Run
from sparkrules.measures.fisher import ln_p, ln_p_floor, perfect_floor
from sparkrules.options.commands import MEASURES

FISHER, CONFIDENCE, LIFT, LEVERAGE, CHI2 = range(len(MEASURES))
TIE = 1e-9

Ratio = tuple[int, int]


def ratio_of(threshold: Fraction | None) -> Ratio:
    """A minimum as two 64-bit integers. One with too many digits for that is rounded up at the 18th."""
    threshold = min(threshold or Fraction(0), Fraction(2**62))
    if max(threshold.numerator, threshold.denominator) > 2**62:
        denominator = 2**62 // ceil(threshold)
        return ceil(threshold * denominator), denominator
    return threshold.numerator, threshold.denominator


def loosened[Limit: (float, Floats)](limit: Limit, ties: float = 1) -> Limit:
    """The worst score that ties with `limit`, or with each of an array's."""
    return limit + ties * TIE * np.maximum(1.0, abs(limit))


def tie_ranks(scores: Floats) -> Counts:
    """Numbers that order the scores, and are equal for those that tie."""
    order, numbers = np.argsort(scores), np.zeros(len(scores), np.int64)
    numbers[order[1:]] = np.cumsum(scores[order[1:]] > loosened(scores[order[:-1]]))
    return numbers


@inlined
def at_most(score: float, other: float) -> bool:
    return score <= other + TIE * max(1.0, abs(other))


@inlined
def meets(rows: int, left: int, right: int, both: int, confidence: Ratio, lift: Ratio) -> bool:
    """Whether a rule has at least this confidence and lift, exactly."""
    return product_reaches((both, confidence[1]), (left, confidence[0])) and product_reaches(
        (rows, both, lift[1]), (left, right, lift[0])
    )


@helper
def score(measure: int, rows: int, left: int, right: int, both: int) -> float:
    return ln_p(rows, left, right, both) if measure == FISHER else _plain_score(measure, rows, left, right, both)


@inlined
def score_floor(measure: int, factorials: Floats, rows: int, left: int, right: int, both: int) -> float:
    """A cheap bound for the tables with lift above 1 and at most `both` rows in common."""
    if product_gap(rows, both, left, right) <= 0:
        return inf
    if measure == FISHER:
        return ln_p_floor(factorials, rows, left, right, both)
    return _plain_score(measure, rows, left, right, both)


@inlined
def conditional_floor(measure: int, factorials: Floats, hits: int, neither: int) -> float:
    """The best score of any table with at most `hits` rows that have both sides, and `neither` that have none."""
    if measure == FISHER:
        return perfect_floor(factorials, hits, neither)
    if measure == CONFIDENCE:
        return -1.0
    return -0.25 if measure == LEVERAGE else -1.0 - neither if measure == LIFT else -1.0 * (hits + neither)


@helper
def _plain_score(measure: int, rows: int, left: int, right: int, both: int) -> float:
    if measure == CHI2 and product_gap(rows, both, left, right) < 0:
        return 0.0
    value = _value(measure, rows, left, right, both)
    return -value if value == value else inf


@helper
def _value(measure: int, rows: int, left: int, right: int, both: int) -> float:
    """A zero denominator always meets a zero numerator here, and gives NaN."""
    if measure == CONFIDENCE:
        return both / left
    if measure == LIFT:
        return float(rows) * both / (float(left) * right)
    gap = product_gap(rows, both, left, right)
    if measure == LEVERAGE:
        return gap / (float(rows) * rows)
    return rows * gap * gap / (float(left) * (rows - left) * right * (rows - right))


def measure_all(rows: int, left: Counts, right: Counts, both: Counts, run: Run) -> dict[str, Floats]:
    """Every measure of each table, by name. `fisher` is ln p, and NaN stands for an undefined value."""
    values, counts = np.empty((len(MEASURES), len(both))), (as_counts(left), as_counts(right), as_counts(both))
    cuts = equal_cuts(len(both), run.parts(len(both), 5000))
    run.map(lambda cut: _measure_all(int(rows), *counts, *cut, values), cuts)
    return dict(zip(MEASURES, values, strict=True))


@kernel
def _measure_all(rows: int, left: Counts, right: Counts, both: Counts, start: int, stop: int, values: Floats) -> None:
    for rule in range(start, stop):
        values[FISHER, rule] = ln_p(rows, left[rule], right[rule], both[rule])
        for measure in range(CONFIDENCE, len(values)):
            values[measure, rule] = _value(measure, rows, left[rule], right[rule], both[rule])


def flag_meeting(
    rows: int, left: Counts, right: Counts, both: Counts, confidence: Fraction | None, lift: Fraction | None
) -> Flags:
    """`meets`, for each table."""
    flags = np.empty(len(both), np.bool_)
    _flag_meeting(int(rows), left, right, both, ratio_of(confidence), ratio_of(lift), flags)
    return flags


@kernel
def _flag_meeting(
    rows: int, left: Counts, right: Counts, both: Counts, confidence: Ratio, lift: Ratio, flags: Flags
) -> None:
    for rule in range(len(flags)):
        flags[rule] = meets(rows, left[rule], right[rule], both[rule], confidence, lift)


def fisher_scores(rows: ArrayLike, left: ArrayLike, right: ArrayLike, both: ArrayLike) -> Floats:
    """The ln p of each table. Unlike rules, tests differ in their `rows`."""
    tables = np.array(np.broadcast_arrays(rows, left, right, both), np.int64)
    scores = np.empty(tables.shape[1])
    _fisher_scores(tables[0], tables[1], tables[2], tables[3], scores)
    return scores


@kernel
def _fisher_scores(rows: Counts, left: Counts, right: Counts, both: Counts, scores: Floats) -> None:
    for table in range(len(scores)):
        scores[table] = ln_p(rows[table], left[table], right[table], both[table])
