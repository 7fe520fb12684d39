import numpy as np
import pyarrow as pa
import pytest

from sparkrules.core.arrays import Lists
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import Vocabulary
from sparkrules.counting.block import Block
from sparkrules.counting.engine import Candidates, Projections, Recoding
from sparkrules.counting.itemsets import count_lists
from sparkrules.counting.kept_bitmaps import KeptBitmaps
from sparkrules.data.transactions import Transactions

# Rows, items and the commonest item's share: one word, sparse rows, dense bitmaps, several tiles.
SHAPES = [(1, 3, 0.9), (70, 12, 0.9), (3000, 700, 0.02), (5000, 40, 0.6), (80_000, 25, 0.9)]


def random_matrix(rng, rows, items, commonest):
    return rng.random((rows, items)) < np.geomspace(commonest / 300, commonest, items)


def lists_of(matrix):
    return Lists.of(np.r_[0, np.cumsum(matrix.sum(axis=1))], np.nonzero(matrix)[1])


def block_of(matrix, threads=2):
    items = matrix.shape[1]
    return Block(lists_of(matrix), Recoding.choosing(np.arange(items), items), Run(threads))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("min_count", [1, 4])
def test_pairs(shape, min_count):
    matrix = random_matrix(np.random.default_rng(1), *shape)
    expected = np.triu(matrix.T.astype(float) @ matrix, 1)
    expected[expected < min_count] = 0
    for first, last in [(0, None), (1, shape[1] - 1)]:
        partners, counts = block_of(matrix).pairs(min_count, first, last)
        rows, columns = np.nonzero(expected[first:last])
        assert (partners.owners().tolist(), partners.values.tolist()) == (rows.tolist(), columns.tolist())
        assert counts.tolist() == expected[first:last][rows, columns].tolist()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("length", [1, 2, 3])
@pytest.mark.parametrize("among", [6, 1000])
def test_counts_and_misses(shape, length, among):
    rng = np.random.default_rng(length)
    matrix = random_matrix(rng, *shape)
    items = np.arange(shape[1])[-among:]
    prefixes = np.unique(np.sort(rng.choice(items, (60, length)), axis=1), axis=0).astype(np.int32)
    extensions = [rng.choice(items, rng.integers(0, 12)).tolist() for _ in prefixes]
    holders = [matrix[:, prefix].all(axis=1) for prefix in prefixes]
    cells = [matrix[rows, item] for rows, more in zip(holders, extensions, strict=True) for item in more]
    block, candidates = block_of(matrix), Candidates(prefixes, Lists.from_lists(extensions))
    assert block.count(candidates).tolist() == [column.sum() for column in cells]
    assert (block.count(candidates._replace(misses=True)) == 0).tolist() == [column.all() for column in cells]


@pytest.mark.parametrize("shape", SHAPES[1:])
@pytest.mark.parametrize("small_pool", [False, True])
def test_a_lasting_block_answers_later_questions_about_the_same_or_other_items(shape, small_pool):
    rng = np.random.default_rng(3)
    matrix, items = random_matrix(rng, *shape), shape[1]
    block = Block(lists_of(matrix), Recoding.choosing(np.arange(items), items), Run(2), lasting=True)
    if small_pool:
        block._kept = KeptBitmaps.of(items, 200)  # It is full after a few entries.
    roots = np.sort(rng.choice(items, 10, replace=False))
    for length, among in [(1, 5), (2, 5), (3, 3), (2, 9), (2, 4)]:
        others = rng.integers(items - among, items, (60, length - 1))
        prefixes = np.column_stack([roots.repeat(6), others]).astype(np.int32)
        extensions = rng.integers(items - among, items, (60, 3))
        expected = [
            matrix[:, [*x, y]].all(axis=1).sum() for x, ys in zip(prefixes, extensions, strict=True) for y in ys
        ]
        assert block.count(Candidates(prefixes, Lists.from_matrix(extensions))).tolist() == expected
    assert block._kept.taken[0] or shape[0] < 100


@pytest.mark.parametrize("misses", [False, True])
def test_sparse_batches_of_several_lengths(misses):
    rng = np.random.default_rng(4)
    matrix = np.zeros((6000, 400), bool)
    matrix[np.arange(6000)[:, None], 4 * rng.integers(0, 100, (6000, 1)) + np.arange(4)] = rng.random((6000, 4)) < 0.2
    starts = 4 * np.arange(100, dtype=np.int32)[:, None]
    rest = [(starts + np.arange(length, dtype=np.int32), starts + np.arange(length, 4)) for length in (3, 1, 2)]
    answers = block_of(matrix).count_all([Candidates(left, Lists.from_matrix(right), misses) for left, right in rest])
    for (left, right), answer in zip(rest, answers, strict=True):
        cells = [matrix[matrix[:, x].all(axis=1), item] for x, items in zip(left, right, strict=True) for item in items]
        assert answer.tolist() == [int(not column.all()) if misses else column.sum() for column in cells]


@pytest.mark.parametrize("items", [1, 9, 64, 65, 256])
@pytest.mark.parametrize(("rows", "different"), [(20_000, 1), (20_000, 300), (400_000, 40_000)])
def test_repeated_rows_are_merged_and_count_the_same(items, rows, different):
    rng = np.random.default_rng(items)
    matrix = (rng.random((different, items)) < 0.9)[(different * rng.random(rows) ** 3).astype(int)]
    prefixes = np.unique(rng.integers(0, items, (20, 3), np.int32), axis=0)
    extensions = rng.integers(0, items, (len(prefixes), 3))
    cells = [matrix[matrix[:, x].all(axis=1), item] for x, ys in zip(prefixes, extensions, strict=True) for item in ys]
    block, candidates = block_of(matrix), Candidates(prefixes, Lists.from_matrix(extensions))
    assert block.count(candidates).tolist() == [column.sum() for column in cells]
    assert (block.count(candidates._replace(misses=True)) == 0).tolist() == [column.all() for column in cells]
    together = np.triu(matrix.T.astype(np.float32) @ matrix, 1)
    minimums = np.maximum(1, np.quantile(together, 0.7, axis=0).astype(np.int64))
    for first, last in [(0, items), (items // 2, items - 1)]:
        partners, counts = block.pairs(minimums, first, last)
        owners, others = np.nonzero((together >= minimums)[first:last])
        assert (partners.owners().tolist(), partners.values.tolist()) == (owners.tolist(), others.tolist())
        assert counts.tolist() == together[first + owners, others].tolist()
    assert block._merged


def test_merged_rows_follow_a_recoding():
    recoding = Recoding(Lists.from_lists([[0, 2], [1, 2], []]), 3)
    block = Block(Lists.from_lists([[1, 0], [2], [], [1]] * 5001), recoding, Run(1))
    assert block.pairs(1).counts.tolist() == [5001, 5001, 10_002]
    assert block._merged


def test_one_rare_item_does_not_keep_rows_from_merging():
    matrix = np.random.default_rng(0).random((100_000, 13)) < [0.001, *[0.5] * 12]
    assert block_of(matrix)._merged


def test_rows_that_seldom_repeat_are_not_merged():
    assert block_of(np.random.default_rng(0).random((20_000, 40)) < 0.5)._merged is None


def test_a_recoding_merges_and_drops_items():
    recoding = Recoding(Lists.from_lists([[0, 2], [1, 2], []]), 3)
    block = Block(Lists.from_lists([[1, 0], [2], [], [1]]), recoding, Run(1))
    assert block.item_counts.tolist() == [1, 2, 2]
    assert block.pairs(1).counts.tolist() == [1, 1, 2]


def test_a_block_with_no_rows():
    block = block_of(np.zeros((0, 3), bool))
    assert block.pairs(1).partners.lengths.tolist() == [0, 0, 0]
    assert block.count(Candidates(np.array([[0]], np.int32), Lists.from_lists([[1, 2]]))).tolist() == [0, 0]


def test_any_itemsets():
    rng = np.random.default_rng(2)
    matrix = rng.random((300, 9)) < 0.6
    itemsets = [rng.permutation(9)[: rng.integers(0, 6)].tolist() for _ in range(80)]
    dataset = Transactions(lists_of(matrix), Vocabulary(pa.array(range(9))))
    counts = count_lists(
        dataset.engine(Recoding.choosing(np.arange(9), 9), Run()), Lists.from_lists(itemsets), dataset.item_counts
    )
    assert counts.tolist() == [matrix[:, items].all(axis=1).sum() for items in itemsets]


def test_a_split_ignores_the_order_of_rows():
    rng = np.random.default_rng(3)
    matrix = rng.random((2000, 4)) < 0.5
    parts = [
        Transactions(lists_of(rows), Vocabulary(pa.array(range(4)))).split(0.3, seed)
        for rows, seed in [(matrix, 1), (rng.permutation(matrix), 1), (matrix, 2)]
    ]
    first, shuffled, other_seed = (sorted(train.baskets.to_lists()) for train, _ in parts)
    assert first == shuffled != other_seed
    assert 520 < len(first) < 680
    assert sorted(first + parts[0][1].baskets.to_lists()) == sorted(lists_of(matrix).to_lists())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("min_count", [1, 3])
def test_projected_pairs(shape, min_count, monkeypatch):
    monkeypatch.setattr("sparkrules.counting.projection._BUFFER", 50)
    rng = np.random.default_rng(5)
    matrix = random_matrix(rng, *shape)
    heads = np.sort(rng.permutation(shape[1])[:9])
    others = [rng.permutation(np.delete(np.arange(shape[1]), head))[: rng.integers(0, 200)] for head in heads]
    passive = np.array([rng.integers(0, len(items) + 1) for items in others])
    expected = []
    for head, items, first in zip(heads, others, passive, strict=True):
        rows = matrix[matrix[:, head]][:, items].astype(float)
        together = (rows.T @ rows) * (1 - np.eye(len(items)))
        expected += [[(at, count) for at, count in enumerate(row) if count >= min_count] for row in together[first:]]
    question = Projections(heads, Lists.from_lists(others), passive)
    partners, counts = block_of(matrix).projected_pairs(question, min_count)
    assert partners.to_lists() == [[at for at, _ in row] for row in expected]
    assert counts.tolist() == [count for row in expected for _, count in row]
