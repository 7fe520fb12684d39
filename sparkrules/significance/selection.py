"""From the search's candidates to the rules that the user gets: redundancy, then the best k."""

from dataclasses import dataclass
from math import inf

import numpy as np

from sparkrules.core.arrays import Flags, Floats
from sparkrules.core.run import Run, log
from sparkrules.errors import MemoryLimitError
from sparkrules.measures.scores import loosened
from sparkrules.significance.notes import refusal_advice
from sparkrules.significance.problem import Problem
from sparkrules.significance.search import Search
from sparkrules.significance.strict.adjustment import Adjustment
from sparkrules.significance.tree import Found
lazy from sparkrules.significance.published.search import PublishedSearch
lazy from sparkrules.significance.strict.search import StrictSearch


@dataclass
class Selection:
    search: Search
    found: Found
    chosen: Flags
    #: How many rules each step removed, in the order of the steps.
    removed: dict[str, int]
    cut_by_top: bool
    counted: int
    #: If the allowance stopped the search, about how much work the next length is.
    next_work: float | None


def select(problem: Problem, adjustment: Adjustment, top: int | None, run: Run) -> Selection:
    """The pool starts at twice `top` in the modes that prune it, and doubles until enough of it survives."""
    pool = first_pool = 2 * top if top and problem.redundancy in ("robust", "strict") else top
    cutoff, counted, next_work = inf, 0, None
    while True:
        search = _search(problem, adjustment, run, pool, cutoff)
        try:
            found = search.find()
        except MemoryLimitError as error:
            raise MemoryLimitError(f"{error} {refusal_advice(search, top)}") from None
        counted += search.counted
        if search.problem.max_length < problem.max_length:
            problem, next_work = search.problem, search.next_work
            if pool != first_pool:  # The result must be that of the shorter length, for which a smaller pool may do.
                pool = first_pool
                continue
        # Past the cutoff, the search met some candidates and not others.
        kept = search.candidates(found, found.scores <= loosened(search.cutoff, ties=50))
        while True:
            pooled = _best(found.scores, kept, pool)
            survivors, removed = search.survivors(found, pooled)
            more = search.cutoff < inf or bool((kept & ~pooled).any())
            if not (top and pool and more) or survivors.sum() >= top:
                chosen = _best(found.scores, survivors, top)
                worst = loosened(found.scores[pooled].max()) if more and pooled.any() else inf
                runners_up = int((survivors & ~chosen).sum())
                removed = search.dropped(worst) | removed | ({"top": runners_up} if more or runners_up else {})
                return Selection(search, found, chosen, removed, "top" in removed, counted, next_work)
            pool *= 2
            if search.cutoff < inf and (kept & (found.scores <= search.cutoff)).sum() < pool:
                break
        log.info(f"Too few rules survived, so the search widens to the best {pool:,}.")
        # A rule that beat all its subsets is kept whatever the cutoff, so those found give the next search a start.
        cutoff = _kth(found.scores[found.sure | kept], pool)


def best_for_each_item(found: Found, among: Flags, k: int) -> Flags:
    """The best `k` rules of each antecedent, with ties. Antecedents have one item."""
    rules = np.flatnonzero(among)
    rules = rules[np.lexsort((found.scores[rules], found.antecedents.values[rules]))]
    items, scores = found.antecedents.values[rules], found.scores[rules]
    kth = scores[np.minimum(np.searchsorted(items, items) + k, np.searchsorted(items, items, "right")) - 1]
    best = np.zeros(len(among), np.bool_)
    best[rules[scores <= loosened(kth)]] = True
    return best


def _search(problem: Problem, adjustment: Adjustment, run: Run, pool: int | None, cutoff: float) -> Search:
    """A mode loads no other's kernels."""
    if problem.redundancy == "strict":
        # It takes no cutoff: which rules an earlier search met past its own depends on the threads, and the allowance
        # must not.
        return StrictSearch(problem, run, pool, adjustment)
    return PublishedSearch(problem, run, pool, cutoff)


def _kth(scores: Floats, k: int) -> float:
    return float(np.partition(scores, k - 1)[k - 1]) if len(scores) >= k else inf


def _best(scores: Floats, among: Flags, k: int | None) -> Flags:
    return among if k is None else among & (scores <= loosened(_kth(scores[among], k)))
