"""A block of rows that can be counted. Both engines count through this."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from sparkrules.core.arrays import Counts, Ids, Lists, as_counts, as_ids, even_cuts, offsets_of, spans
from sparkrules.core.run import Run
from sparkrules.counting.engine import Candidates, Pairs, Projections, Recoding, SizeRule, StratumCounts
from sparkrules.counting.index import Census, Index, build_index, take_census
from sparkrules.counting.kept_bitmaps import KeptBitmaps
from sparkrules.counting.kernels import TILE_WORDS, PairScratch, Scratch, count_candidates, count_pairs
from sparkrules.counting.merged_rows import MergedRows, count_merged, merge_rows
from sparkrules.counting.projection import count_projected
from sparkrules.counting.strata import StratifiedRows

_SQUEEZED_WORDS = 1 << 18
_PAIR_BUFFER = 1 << 18


class Block:
    def __init__(
        self, baskets: Lists, recoding: Recoding, run: Run, keys: Ids | None = None, *, lasting: bool = False
    ) -> None:
        """`keys` numbers the `within` values of each row. A `lasting` block will be asked several questions."""
        self._lasting = lasting
        self._keys, self._stratified = keys, list[StratifiedRows]()
        self._baskets, self._run = Lists.of(*baskets), run
        self._recoding = Recoding(Lists.of(*recoding.targets), recoding.items)

    @cached_property
    def item_counts(self) -> Counts:
        return self._census.item_counts.sum(axis=0)

    @cached_property
    def _census(self) -> Census:
        return take_census(self._baskets, self._recoding, self._run)

    @cached_property
    def _merged(self) -> MergedRows | None:
        return merge_rows(self._baskets, self._recoding, self._run)

    @cached_property
    def _index(self) -> Index:
        return build_index(self._baskets, self._recoding, self._census, self._run)

    @cached_property
    def _kept(self) -> KeptBitmaps:
        # As many bytes as the index has for its cells. The system lends a page only when it is written.
        words = min(max(len(self._index.row_items), _SQUEEZED_WORDS), self._run.budget.limit // 256)
        words = words if self._lasting else 0
        self._run.budget.require(8 * words, "Indexing the rows")
        return KeptBitmaps.of(self._recoding.items, words)

    def pairs(self, min_count: int | Counts, first: int = 0, last: int | None = None) -> Pairs:
        """The lists of `Engine.pairs` for the items `first … last`."""
        items = self._recoding.items
        last, minimums = items if last is None else last, np.broadcast_to(min_count, items)
        if self._merged:
            later = Lists.from_lists(range(item + 1, items) for item in range(first, last))
            counts = self.count(Candidates(np.arange(first, last, dtype=np.int32)[:, None].copy(), later))
            frequent = counts >= minimums[later.values]
            return Pairs(later.keep(frequent), counts[frequent])
        index, lengths = self._index, np.zeros(items, np.int64)

        def count(cut: tuple[int, int]) -> list[tuple[Ids, Counts]]:
            tally, touched = np.zeros(items, np.int64), np.zeros(-(-items // 64), np.uint64)
            partners, counts = np.empty(_PAIR_BUFFER + items, np.int32), np.empty(_PAIR_BUFFER + items, np.int64)
            scratch = PairScratch(tally, touched, partners, counts)
            start, stop, found = first + cut[0], first + cut[1], []
            while start < stop:
                begun, least = start, int(minimums[start:].min())
                start, size = count_pairs(index, start, stop, least, scratch, lengths)
                if isinstance(min_count, np.ndarray):
                    wanted = counts[:size] >= minimums[partners[:size]]
                    lengths[begun:start] = np.diff(offsets_of(wanted)[offsets_of(lengths[begun:start])])
                    found.append((partners[:size][wanted], counts[:size][wanted]))
                else:
                    found.append((partners[:size].copy(), counts[:size].copy()))
                # Each pair is held twice while the parts are joined.
                self._run.budget.require(12 * int(lengths.sum()) if start < stop else 24 * size, "Counting pairs")
            return found

        work = index.item_offsets[first : last + 1] - index.item_offsets[first]
        cuts = even_cuts(work, self._run.parts(work[-1], 100_000))
        found = [(as_ids([]), as_counts([])), *(piece for part in self._run.map(count, cuts) for piece in part)]
        partners, counts = (np.concatenate(column) for column in zip(*found, strict=True))
        return Pairs(Lists(offsets_of(lengths[first:last]), partners), counts)

    def projected_pairs(self, projections: Projections, min_count: int) -> Pairs:
        return count_projected(self._index, projections, min_count, self._run)

    def count_by_stratum(self, itemsets: Lists, size_rule: SizeRule | None) -> StratumCounts:
        if not self._stratified or self._stratified[0].size_rule is not size_rule:
            self._stratified = [StratifiedRows(self._baskets, self._keys, self._recoding, size_rule, self._run)]
        return self._stratified[0].count(self._index, Lists.of(*itemsets))

    def count(self, candidates: Candidates) -> Counts:
        return self.count_all([candidates])[0]

    def count_all(self, batches: Sequence[Candidates]) -> list[Counts]:
        if self._merged:
            return self._count(batches)
        index, sizes = self._index, [batch.size for batch in batches]
        lengths, kinds = {batch.prefixes.shape[1] for batch in batches}, {batch.misses for batch in batches}
        sparse = 10 * index.first_dense > 9 * self._recoding.items and 2 * sum(sizes) < len(index.row_items)
        if not (sparse and len(lengths) > 1 and len(kinds) == 1):
            return self._count(batches)
        # With no bitmaps, reading an item's rows is the cost. As one batch, all lengths share that reading.
        # A short prefix repeats its last item, which changes no count.
        columns = np.arange(max(lengths))
        prefixes = np.concatenate([batch.prefixes.take(columns, axis=1, mode="clip") for batch in batches])
        extensions = Lists.concatenate([batch.extensions for batch in batches])
        order = np.argsort(prefixes[:, 0], kind="stable")
        answers = np.empty(sum(sizes), np.int64)
        merged = Candidates(prefixes[order], extensions.take(order), *kinds)
        (answers[spans(extensions.offsets[order], extensions.lengths[order])],) = self._count([merged])
        return np.split(answers, np.cumsum(sizes)[:-1])

    def _count(self, batches: Sequence[Candidates]) -> list[Counts]:
        items, merged = self._recoding.items, self._merged
        if merged:
            words, kernel = len(merged.powers), partial(count_merged, merged)
        else:
            words, kernel = self._index.words, partial(count_candidates, self._index, self._kept)
        answers = [np.empty(batch.size, np.int64) for batch in batches]
        total = sum(batch.size for batch in batches)
        parts = self._run.parts(total * (words + 50), 500_000)
        tasks = [
            (number, cut)
            for number, batch in enumerate(batches)
            if batch.size
            for cut in even_cuts(batch.extensions.offsets, round(parts * batch.size / total))
        ]

        def count(task: tuple[int, tuple[int, int]]) -> None:
            number, cut = task
            prefixes, extensions, misses = batches[number]
            scratch = Scratch.of(items, max(_SQUEEZED_WORDS, 4 * items), prefixes.shape[1] * TILE_WORDS)
            kernel(as_ids(prefixes), Lists.of(*extensions), misses, cut, scratch, answers[number])

        self._run.map(count, tasks)
        return answers
