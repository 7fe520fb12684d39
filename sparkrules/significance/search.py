"""The level-wise search for candidate rules, after Kingfisher (Hämäläinen 2012). It needs no minimum support.

Each level joins the live antecedents as Apriori does and counts them, proposes the consequents that all their subsets
leave open, counts those, and judges them. A pair of an antecedent and a consequent is a *prospect*, and it is *live*
while a longer antecedent could still make a rule of it. With a pool size, the limit tightens to the pool's worst score
as rules are found. How a prospect is bounded and judged is left to the modes.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple, Self

import numpy as np

from sparkrules.core.arrays import (
    Counts,
    Flags,
    Floats,
    Ids,
    Lists,
    as_counts,
    as_ids,
    even_cuts,
    offsets_of,
    related,
    spans,
)
from sparkrules.core.run import Run
from sparkrules.counting.engine import Candidates, Pairs
from sparkrules.counting.itemsets import rarest_first
from sparkrules.lattice.join import grow, join, join_pairs
from sparkrules.lattice.level import Level, both_ways
from sparkrules.measures.scores import loosened
from sparkrules.significance.criteria import NEVER, Criteria, raise_least
from sparkrules.significance.problem import Problem
from sparkrules.significance.tree import Found, Tree

#: Prospects in one round. Small rounds tighten the limit early; an engine with costly calls gets larger ones.
_ROUND, _COSTLY_ROUND = 1 << 19, 1 << 23
#: With more useful items than twice this, the pairs of this many give a first limit.
_SCOUTED_ITEMS = 500
#: A found rule ends as a row of the result, with copies on the way.
RULE_BYTES = 400
#: So many promising antecedents at the length limit are taken to mean that longer rules may exist.
_PLENTY = 20_000


class Proposal(NamedTuple):
    nodes: Level
    consequents: Lists
    #: The rows that hold the antecedent and the consequent.
    hits: Counts


class Search(ABC):
    #: A mode that pays more for each round takes longer ones.
    _round_factor = 1

    def __init__(self, problem: Problem, run: Run, pool: int | None, cutoff: float = inf) -> None:
        """Finds all that the best `pool` rules need. `cutoff` is a score that so many rules are known to reach."""
        self.problem, self.run, self.pool, self.cutoff = problem, run, pool, cutoff
        self.length = self.counted = 0
        #: The rules so far, how many there were before this level, and the share of the level that is done.
        self.found: list[Found] = []
        self.rules = self.earlier_rules = 0
        self.done = 0.0
        #: If the search stopped short to save work: about how many joins and prospects the next length has.
        self.next_work: float | None = None
        #: The antecedents at the length limit that might have grown, until there are too many to doubt it.
        self._promising: list[Level] = []
        self._longer_possible = False
        #: The best `pool` scores among the rules that are sure to stay in the pool.
        self._best_scores: Floats = np.empty(0)
        self._choose_items()
        if pool and len(self.items) > 2 * _SCOUTED_ITEMS:
            self._scout()
            self._choose_items()
        self.recoding = problem.recoding.then_choosing(self.items)
        self.engine = problem.dataset.engine(self.recoding, run)
        places = np.full(len(problem.space), -1, np.int32)
        places[self.items] = np.arange(len(self.items))
        lineages = problem.space.lineages.take(self.items)
        #: For each item of the search, itself and then those of its ancestors that the search has.
        self.lineages = Lists(lineages.offsets, places[lineages.values]).keep(places[lineages.values] >= 0)

    def find(self, *, record: bool = True) -> Found:
        self._search_levels(self._first_least, record)
        return Found.concatenate(self.found)

    def cut_short(self) -> bool:
        """Whether an antecedent beyond the length limit might have given a rule."""
        if self.problem.max_length == self.problem.room:
            return False
        if self._longer_possible or not (parts := [nodes for nodes in self._promising if nodes.size]):
            return self._longer_possible
        nodes = Level.concatenate(sorted(parts, key=lambda nodes: nodes.items[0].tolist()))
        return any(part.candidates.size for parts, _ in join(nodes, self.run, subsets=True) for part in parts)

    @abstractmethod
    def candidates(self, found: Found, among: Flags) -> Flags:
        """Those of the found rules from which the pool is drawn."""

    @abstractmethod
    def survivors(self, found: Found, pool: Flags) -> tuple[Flags, dict[str, int]]:
        """The rules of the pool that stay, and how many each step removed."""

    @abstractmethod
    def dropped(self, worst: float) -> dict[str, int]:
        """How many rules that scored `worst` or better each step removed before the pool was drawn."""

    @abstractmethod
    def _propose(self, nodes: Level, links: Ids, criteria: Criteria, room: Lists, promising: Flags) -> None:
        """Writes the consequents worth counting for each node to `room`. `links` are nodes of the tree.

        `promising` gets a flag for each node from which a longer antecedent might reach a consequent.
        """

    @abstractmethod
    def _judge(self, proposals: list[Proposal], criteria: Criteria) -> list[tuple[Level, Tree]]:
        """Records the rules among the proposals, and gives the antecedents and prospects that stay live."""

    def _scouting(self, problem: Problem) -> Self:
        return type(self)(problem, self.run, self.pool, self.cutoff)

    def _search_levels(self, least: Counts, record: bool) -> None:
        """Searches for the consequents whose `least` hits are not NEVER."""
        possible = as_ids(np.flatnonzero(least < NEVER))
        self.tree = Tree.rooted(self.problem.dataset.rows, possible, self.totals[possible])
        self._least, self.length, level = least, 0, None
        #: The tree's node for the first antecedent of the newest level.
        self._first_node = 0
        while len(self.tree.hits) and self.length < self.problem.max_length:
            self.length += 1
            counted, self.earlier_rules, self.done = self.counted, self.rules, 0.0
            level = self._search_level(self._first_proposals() if level is None else self._proposals(level))
            if record and self.length <= self.problem.max_length:
                found, live = self.rules - self.earlier_rules, 0 if level is None else level.size
                self.run.end_level(self.length, counted=self.counted - counted, found=found, live=live)
            if level is None or level.size < 2:
                break

    def _choose_items(self) -> None:
        """Keeps the items that are common enough to be in a rule."""
        problem, counts = self.problem, self.problem.counts
        totals = np.column_stack([counts, problem.dataset.rows - counts])
        self.totals, self._least = totals.ravel(), np.where(problem.consequents, problem.min_count, NEVER).ravel()
        least = self._least_hits(1).reshape(-1, 2)
        useful = (least.min(axis=1) < NEVER) | (problem.antecedents & (counts >= least.min(initial=NEVER)))
        self.items = rarest_first(as_ids(np.flatnonzero(useful)), counts)
        self.totals, self._first_least = totals[self.items].ravel(), least[self.items].ravel()

    def _scout(self) -> None:
        common = np.zeros(len(self.problem.antecedents), np.bool_)
        common[self.items[-_SCOUTED_ITEMS:]] = True
        sides = self.problem.antecedents & common, self.problem.consequents & common[:, None]
        scout = self._scouting(replace(self.problem, antecedents=sides[0], consequents=sides[1], max_length=1))
        scout.find(record=False)
        self.cutoff = scout.cutoff

    def _limit(self, length: int) -> float:
        # The wide margin keeps all that could tie with the pool's worst rule, or remove one that does.
        return float(min(loosened(self.problem.limits[length]), loosened(self.cutoff, ties=100)))

    def _least_hits(self, length: int) -> Counts:
        problem, least = self.problem, self._least.copy()
        raise_least(problem.measure, problem.factorials, problem.dataset.rows, self._limit(length), self.totals, least)
        return least

    def _criteria(self) -> Criteria:
        problem, length = self.problem, self.length
        self._least = self._least_hits(length)
        return Criteria(
            rows=problem.dataset.rows,
            measure=problem.measure,
            factorials=problem.factorials,
            totals=self.totals,
            least=self._least,
            next_least=self._least_hits(length + 1),
            limit=self._limit(length),
            min_confidence=problem.min_confidence,
            min_lift=problem.min_lift,
            last=length == problem.max_length,
        )

    def _record(self, found: Found) -> None:
        self.found.append(found)
        self.rules += found.size
        if self.pool and found.sure.any():
            self._best_scores = np.concatenate([self._best_scores, found.scores[found.sure]])
            if len(self._best_scores) >= self.pool:
                self._best_scores = np.partition(self._best_scores, self.pool - 1)[: self.pool]
                self.cutoff = min(self.cutoff, float(self._best_scores[-1]))

    def _search_level(self, rounds: Iterator[list[Proposal]]) -> Level | None:
        """Judges every round, and adds what stays live to the tree."""
        grown: list[tuple[Level, Tree]] = []
        live_bytes = 0
        for proposals in rounds:
            live = self._judge(proposals, self._criteria())
            grown += live
            live_bytes += sum(nodes.nbytes + branch.nbytes for nodes, branch in live)
            self._check_memory(live_bytes)
            self.run.progress(f"Level {self.length}", int(1000 * self.done), 1000)
        self._finish_level()
        if not grown or self.length >= self.problem.max_length:
            return None
        least = self._least_hits(self.length + 1)

        def narrow(part: int) -> None:
            nodes, branch = grown[part]
            branch, kept = self._still_live(branch, least)
            grown[part] = nodes.keep(kept), branch

        self.run.map(narrow, range(len(grown)))
        self._first_node = len(self.tree.node_counts)
        self.tree = Tree.concatenate([self.tree, *(branch for _, branch in grown)])
        return Level.concatenate([nodes for nodes, _ in grown])

    def _finish_level(self) -> None:  # noqa: B027
        """Settles whatever `_judge` has put off."""

    def _still_live(self, branch: Tree, least: Counts) -> tuple[Tree, Flags]:
        """The limit may have tightened since the branch was judged."""
        return branch.keep(branch.hits >= least[branch.consequents])

    @property
    def _purpose(self) -> str:
        return f"Searching antecedents of {self.length} item{'s' * (self.length > 1)}"

    def _check_memory(self, live_bytes: int) -> None:
        """The tree is copied when a level joins it."""
        self.run.budget.require(self.tree.nbytes + live_bytes + self.rules * RULE_BYTES, self._purpose)
        if not self.pool:
            new_bytes = live_bytes + (self.rules - self.earlier_rules) * RULE_BYTES
            self.run.budget.foresee(2 * new_bytes, self.done, self._purpose)

    def _first_proposals(self) -> Iterator[list[Proposal]]:
        """Single items, whose rules the pair counts settle."""
        fewest = int(self._least.min())
        self._pairs = self._unrelated(self.engine.pairs(1 if self.problem.negative else fewest))
        self.counted += len(self.items) + len(self._pairs.counts)
        pairs, counts = both_ways(self._pairs, self.run.budget), self.totals[::2]
        chosen = as_ids(np.flatnonzero(self.problem.antecedents[self.items] & (counts >= fewest)))
        singles = Level.of_items(chosen, counts[chosen])
        sizes = np.full(singles.size, 2 * len(self.items)) if self.problem.negative else pairs.partners.lengths[chosen]
        for cuts, self.done in self._rounds(sizes, self._round_factor * _ROUND):  # noqa: B020
            yield self.run.map(lambda cut: self._propose_pairs(singles.part(*cut), pairs), cuts)

    def _unrelated(self, pairs: Pairs) -> Pairs:
        """No rule names an item and a group above it."""
        if not self.problem.space.taxonomy:
            return pairs
        wanted = ~related(self.lineages, pairs.partners.owners(), pairs.partners.values)
        return Pairs(pairs.partners.keep(wanted), pairs.counts[wanted])

    def _propose_pairs(self, nodes: Level, pairs: Pairs) -> Proposal:
        items = nodes.items[:, 0]
        partners = pairs.partners.take(items)
        joint = pairs.counts[spans(pairs.partners.offsets[items], partners.lengths)]
        if not self.problem.negative:
            return Proposal(nodes, Lists(partners.offsets, 2 * partners.values), joint)
        # An absence is likeliest of all when the pair never occurs, so every item is a partner.
        table = np.zeros((nodes.size, len(self.items)), np.int64)
        table[partners.owners(), partners.values] = joint
        wanted = nodes.counts[:, None] >= self._least
        wanted[np.arange(nodes.size), 2 * items] = False
        # In a table, one value of a column rules out its others by design. Any other item is a column of its own.
        known, own = self.problem.space.vocabulary.columns, -1 - np.arange(len(self.items))
        columns = own if known is None else np.where(known[self.items] < 0, own, known[self.items])
        wanted[:, 1::2] &= columns[items, None] != columns
        if self.problem.space.taxonomy:
            wanted &= ~related(self.lineages, items[:, None], np.arange(2 * len(self.items)) >> 1)
        owners, consequents = np.nonzero(wanted)
        codes = Lists.of(offsets_of(wanted.sum(axis=1)), consequents)
        return self._proposal(nodes, codes, table[owners, consequents >> 1])

    def _proposal(self, nodes: Level, codes: Lists, joint: Counts) -> Proposal:
        """`joint` counts the rows with each consequent's item, which are the misses of a negated one."""
        if self.problem.negative:
            joint = as_counts(np.where(codes.values & 1, nodes.counts[codes.owners()] - joint, joint))
        return Proposal(nodes, codes, joint)

    def _proposals(self, level: Level) -> Iterator[list[Proposal]]:
        before, limit = 0.0, _COSTLY_ROUND if self.engine.lookahead else self._round_factor * _ROUND
        for nodes, most, after in self._antecedents(level):
            for cuts, done in self._rounds(most, limit):
                self.done = before + done * (after - before)
                yield self._count([(nodes.part(*cut), int(most[cut[0] : cut[1]].sum())) for cut in cuts])
            before = after

    def _antecedents(self, level: Level) -> Iterator[tuple[Level, Counts, float]]:
        """Batches of the next level's antecedents, with the most prospects that each can have and the share done."""
        sizes = np.diff(self.tree.prospect_offsets[self._first_node :])
        for nodes, done in self._frequent_joins(level):
            most = sizes[nodes.links[:, 0]]
            for position in range(1, self.length):
                np.minimum(most, sizes[nodes.links[:, position]], out=most)
            yield nodes, most, done

    def _frequent_joins(self, level: Level) -> Iterator[tuple[Level, float]]:
        """Those that have enough rows for some consequent."""
        if level.length == 1:
            joined, counts = join_pairs(level, self._pairs, subsets=True)
            del self._pairs
            yield grow(level, [joined], [counts], int(self._least_hits(2).min()), self.run), 1.0
            return
        for parts, done in join(level, self.run, subsets=True):
            if size := sum(part.candidates.size for part in parts):
                self.counted += size
                answers = self.engine.count([part.candidates for part in parts])
                yield grow(level, parts, answers, int(self._least_hits(self.length).min()), self.run), done

    def _rounds(self, sizes: Counts, limit: int) -> Iterator[tuple[list[tuple[int, int]], float]]:
        """Ranges of nodes for the threads, a round at a time, each with the share done."""
        work = offsets_of(sizes)
        limit = min(limit, self.run.budget.limit // 400)
        for start, stop in even_cuts(work, -(-int(work[-1]) // limit)):
            own = work[start : stop + 1] - work[start]
            self.run.budget.require(100 * own[-1], self._purpose)
            cuts = even_cuts(own, min(2 * self.run.threads, self.run.parts(own[-1], 10_000)))
            yield [(start + first, start + last) for first, last in cuts], work[stop] / max(1, work[-1])

    def _count(self, parts: list[tuple[Level, int]]) -> list[Proposal]:
        """Proposes consequents for each part's nodes, which have at most so many prospects, and counts them."""
        criteria = self._criteria()

        def propose(part: tuple[Level, int]) -> tuple[Level, Lists, Candidates]:
            nodes, most = part
            room = Lists(np.zeros(nodes.size + 1, np.int64), np.empty(most + 1, np.int32))
            promising = np.full(nodes.size, self._longer_possible)
            self._propose(nodes, self._links(nodes), criteria, room, promising)
            if criteria.last and not self._longer_possible:
                self._promising.append(nodes.keep(promising))
            codes = room.values[: room.offsets[-1]]
            return nodes, Lists(room.offsets, codes), Candidates(nodes.items, Lists(room.offsets, codes >> 1))

        proposed = [each for each in self.run.map(propose, parts) if each[2].size]
        self._longer_possible |= sum(nodes.size for nodes in self._promising) > _PLENTY
        self.counted += sum(batch.size for _, _, batch in proposed)
        answers = self.engine.count([batch for _, _, batch in proposed]) if proposed else []
        return [self._proposal(nodes, codes, joint) for (nodes, codes, _), joint in zip(proposed, answers, strict=True)]

    def _links(self, nodes: Level) -> Ids:
        """The tree's nodes for the subsets of each antecedent."""
        return nodes.links + np.int32(self._first_node)

    def _found_among(self, proposal: Proposal, prospects: Counts, scores: Floats, sure: Flags) -> Found:
        nodes, codes, hits = proposal
        if self.problem.max_length == 1 and not self._longer_possible:
            self._longer_possible = bool((hits >= self._least_hits(2)[codes.values]).any())
        owners, untested = np.searchsorted(codes.offsets, prospects, "right") - 1, np.full(len(prospects), np.nan)
        lists = Lists.from_matrix(nodes.items[owners]), Lists.from_matrix(nodes.links[owners] + self._first_node)
        counts = nodes.counts[owners], hits[prospects]
        return Found(*lists, codes.values[prospects], *counts, scores, sure, untested, untested)
