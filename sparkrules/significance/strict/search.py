"""The search in `strict`.

Fisher's tests need only the counts that the search has. The rules that pass them wait, and are then tested by strata,
best first, so that the pool's cutoff spares most of them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from sparkrules.core.arrays import Counts, Flags, Floats, Ids, Lists, as_ids
from sparkrules.core.run import Run, log
from sparkrules.lattice.level import Level
from sparkrules.measures.scores import FISHER, loosened
from sparkrules.significance.criteria import NEVER, Criteria, raise_least
from sparkrules.significance.problem import Problem
from sparkrules.significance.search import Proposal, Search
from sparkrules.significance.strict import bounds
from sparkrules.significance.strict.adjustment import Adjustment
from sparkrules.significance.strict.bounds import Limits
from sparkrules.significance.strict.pruning import Pool, narrower_pairs, without_echoes, without_particulars
from sparkrules.significance.strict.tester import Tables, Tester, single_items
from sparkrules.significance.tree import Found, Tree

#: With no --max-length, a length is left out if it has more joins and prospects than this. The limit is on counts
#: alone, so that every machine and engine stops at the same length.
ALLOWANCE = 20_000_000
#: The most rules that wait for their tests, and what one takes while it is tested.
_WAITING, _TESTED_BYTES = 1 << 20, 400
_WORTH_BOUNDING = 1024
_NOTHING = np.empty(0), as_ids([]), as_ids([])


class _TreeTooLargeError(Exception):
    """The live prospects will not fit, unless the consequents are searched in `args[0]` groups."""


class StrictSearch(Search):
    _round_factor = 2

    def __init__(self, problem: Problem, run: Run, pool: int | None, adjustment: Adjustment) -> None:
        self.adjustment = adjustment
        self._waiting: list[Found] = []
        #: The scores, by Fisher's tests alone, of the rules that the strata explain.
        self._explained: list[Floats] = []
        #: When the consequents are searched in groups, the lengths up to this one have their rules already.
        self._settled = 0
        super().__init__(problem, run, pool)

    @cached_property
    def tester(self) -> Tester:
        counts = self.problem.counts[self.items]
        return Tester(self.problem.dataset, self.engine, self.recoding, counts, self.adjustment, self.run)

    def candidates(self, found: Found, among: Flags) -> Flags:
        return among

    def survivors(self, found: Found, pool: Flags) -> tuple[Flags, dict[str, int]]:
        problem, codes, survivors = self.problem, found.consequents[pool], pool.copy()
        rules = Pool(found.antecedents.take(pool), codes >> 1, codes & 1 > 0, self.lineages)
        kept = general = np.ones(len(codes), np.bool_)
        if len(codes):
            pairs = narrower_pairs(rules, self.run)
            kept = without_echoes(rules, pairs, problem.test_limits, self.tester, self.run)
            general = without_particulars(rules, pairs, kept, math.log(problem.alpha / problem.items), self.tester)
        survivors[pool] = general
        particulars = {"particulars": int((kept & ~general).sum())} if problem.space.taxonomy else {}
        return survivors, {"echoes": int((~kept).sum()), **particulars}

    def dropped(self, worst: float) -> dict[str, int]:
        explained = sum(int(np.count_nonzero(scores <= worst)) for scores in self._explained)
        return {"adjustment": explained} if self.adjustment.stratified else {}

    def _scouting(self, problem: Problem) -> Self:
        return type(self)(problem, self.run, self.pool, self.adjustment)

    def _search_levels(self, least: Counts, record: bool) -> None:
        """Rules of different consequents share only the cutoff. So a tree that will not fit is searched in parts."""
        try:
            super()._search_levels(least, record)
            return
        except _TreeTooLargeError as error:
            (groups,) = error.args
        settled = max(self._settled, self.length - 1)
        self._forget_level()
        del self.tree
        log.info(f"To stay within the memory budget, the search goes on in {groups} groups of consequents.")
        for group in np.array_split(np.flatnonzero(least < NEVER), groups):
            own = np.full(len(least), NEVER)
            own[group], self._settled = least[group], settled
            self._search_levels(own, record=False)

    def _forget_level(self) -> None:
        """Its rules will be found again. The cutoff that they gave still holds."""
        found, explained, best_scores = self._level_start
        del self.found[found:], self._explained[explained:], self._waiting[:]
        self.rules, self._best_scores = self.earlier_rules, best_scores

    def _search_level(self, rounds: Iterator[list[Proposal]]) -> Level | None:
        self._level_start = len(self.found), len(self._explained), self._best_scores
        return super()._search_level(rounds)

    def _check_memory(self, live_bytes: int) -> None:
        room, consequents = self.run.budget.limit / 4, int(self.tree.prospect_offsets[1])
        foreseen = self.tree.nbytes + live_bytes / max(self.done, 1e-9)
        if live_bytes > room / 16 and foreseen > room and consequents > 1 and not self.problem.may_shorten:
            raise _TreeTooLargeError(min(consequents, math.ceil(2 * foreseen / room)))
        super()._check_memory(live_bytes if self.problem.may_shorten or consequents == 1 else 0)

    def _test_limit(self, length: int) -> float:
        """Only a cutoff in ln p can tighten the tests."""
        return self._limit(length) if self.problem.measure == FISHER else loosened(self.problem.test_limits[length])

    def _test_limits(self) -> Limits:
        return Limits(float(self._test_limit(self.length)), float(self._test_limit(self.length + 1)), _WORTH_BOUNDING)

    def _least_hits(self, length: int) -> Counts:
        problem, least = self.problem, super()._least_hits(length)
        if problem.measure != FISHER:
            raise_least(FISHER, problem.factorials, problem.dataset.rows, self._test_limit(length), self.totals, least)
        return least

    def _antecedents(self, level: Level) -> Iterator[tuple[Level, Counts, float]]:
        """Under the allowance, all are listed before any is judged, since judging moves the cutoff."""
        batches = super()._antecedents(level)
        if not self.problem.may_shorten:
            return batches
        siblings = np.bincount(level.links[:, -1]).astype(np.float64)
        joins = float(siblings @ (siblings - 1) / 2) if level.length > 1 else 0
        listed, prospects, done = list[tuple[Level, Counts, float]](), 0, 1.0
        while joins + prospects <= ALLOWANCE:
            if (batch := next(batches, None)) is None:
                return iter(listed)
            listed.append(batch)
            prospects, done = prospects + int(batch[1].sum()), batch[2]
        self.next_work = joins + prospects / done
        self.problem = replace(self.problem, max_length=level.length)
        return iter(())

    def _propose(self, nodes: Level, links: Ids, criteria: Criteria, room: Lists, promising: Flags) -> None:
        scratch = np.empty(len(self.totals) + 1, np.int64)
        bounds.propose(self.tree, links, nodes.counts, criteria, self._test_limits(), scratch, room, promising)

    def _judge(self, proposals: list[Proposal], criteria: Criteria) -> list[tuple[Level, Tree]]:
        limits = self._test_limits()

        def judge(proposal: Proposal) -> list[tuple[Level, Tree]]:
            nodes, codes, hits = proposal
            links, item_floors = Lists.from_matrix(self._links(nodes)), np.empty(0 if criteria.last else len(hits))
            branch = Tree(nodes.counts, *links, *codes, hits, item_floors, *_NOTHING[1:])
            hopeful, floors = np.empty(len(hits), np.int64), np.empty(len(hits))
            size = bounds.judge(self.tree, branch, criteria, limits, np.empty(self.length, np.int64), hopeful, floors)
            if self.length > self._settled:
                found = self._found_among(proposal, hopeful[:size], floors[:size].copy(), np.ones(size, np.bool_))
                self._waiting.append(found)
            if criteria.last:
                return []
            branch, live = branch.keep(item_floors <= limits.next)
            return [(nodes.keep(live), branch)]

        live = [*part for part in self.run.map(judge, proposals)]
        # Tests without strata are cheap, and the cutoff that they give spares the next round's counting.
        if not self.adjustment.stratified or sum(found.size for found in self._waiting) >= self._most_waiting:
            self._finish_level()
        return live

    @property
    def _most_waiting(self) -> int:
        return min(_WAITING, self.run.budget.limit // (8 * _TESTED_BYTES * self.length))

    def _still_live(self, branch: Tree, least: Counts) -> tuple[Tree, Flags]:
        live = (branch.hits >= least[branch.consequents]) & (branch.best <= self._test_limit(self.length + 1))
        return branch._replace(best=_NOTHING[0]).keep(live)

    def _finish_level(self) -> None:
        """Tests the waiting rules in growing batches, until the rest cannot reach the pool."""
        waiting, self._waiting = Found.concatenate(self._waiting), []
        order = np.argsort(waiting.scores)
        size, growth = (2 * self.pool, 4) if self.pool else (self._most_waiting, 1)
        if self.engine.lookahead:  # Each batch is a job.
            size, growth = 16 * size, 16
        while len(order := order[waiting.scores[order] <= self._limit(self.length)]):
            batch, order = np.split(order, [min(size, self._most_waiting)])
            self.run.budget.require(len(batch) * _TESTED_BYTES * self.length, self._purpose)
            self._test(waiting.take(batch))
            size *= growth

    def _test(self, found: Found) -> None:
        """Records the rules that pass all their tests."""
        problem, owners, totals = self.problem, found.links.owners(), self.totals[found.consequents]
        among, known = np.empty((2, len(owners)), np.int64)
        bounds.look_up_subsets(self.tree, found, among, known)
        tables = Tables(np.full(found.size, problem.dataset.rows), found.counts, totals, found.hits)
        fisher, weakest, expected = self.tester.test_rules(
            found.antecedents,
            single_items(found.consequents >> 1),
            found.consequents & 1 > 0,
            limits=self._test_limit(self.length),
            known=(tables, Tables(among, found.counts[owners], known, found.hits[owners])),
        ).weakest
        # With another measure, the floor that the rule waited by is its exact score.
        unadjusted, scores = (fisher, weakest) if problem.measure == FISHER else (found.scores, found.scores)
        significant = loosened(problem.test_limits[self.length])
        self._explained.append(unadjusted[(fisher <= significant) & (weakest > significant)])
        passed = (weakest <= significant) & (scores <= self._limit(self.length))
        self._record(found._replace(scores=scores, weakest=weakest, expected=expected).take(passed))
