"""Seeded inputs: awkward shapes, and look-alikes of the public sets. Each has a minimum count that suits it."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED


def shop(path):
    path.write_bytes((Path(__file__).parents[1] / "examples" / "shop.csv").read_bytes())


def quest(**settings):
    def write(path):
        options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        with path.open("w") as file:
            subprocess.run([sys.executable, SHARED / "tools" / "quest.py", *options], stdout=file, check=True)

    return write


def skewed(rows, items, size, giants=0):
    """Items with Zipf's popularity, of which every other one tends to bring a partner."""

    def write(path):
        rng = np.random.default_rng(rows + items)
        sizes = 1 + rng.poisson(size - 1, rows)
        popularity = 1 / (np.arange(items) + 10)
        drawn = rng.choice(items, sizes.sum(), p=popularity / popularity.sum())
        partners = np.where((drawn % 2 == 0) & (rng.random(len(drawn)) < 0.3), drawn + 1, drawn)
        baskets = np.split(np.column_stack([drawn, partners]), np.cumsum(sizes)[:-1])
        _write(
            path,
            [*(basket.ravel() for basket in baskets), *(rng.permutation(items)[: items // 2] for _ in range(giants))],
        )

    return write


def wide(path):
    rng = np.random.default_rng(1)
    causes = rng.random((200, 500)) < 0.2
    _write(path, map(np.flatnonzero, np.tile(causes, 4) ^ (rng.random((200, 2000)) < 0.05)))


def repeated(path):
    rng = np.random.default_rng(2)
    columns = rng.random((50_000, 30)) < 0.3
    columns[:, 10:20] |= columns[:, :10] & (rng.random((50_000, 10)) < 0.5)
    _write(path, map(np.flatnonzero, np.column_stack([columns, columns[:, :5], columns[:, :5], np.ones((50_000, 4))])))


def species(rows, kinds, attributes, seed):
    """A table like mushroom: each kind allows one value of most attributes, and two of the others."""

    def write(path):
        rng = np.random.default_rng(seed)
        popularity = 0.35 ** np.arange(6)
        allowed = rng.choice(6, (kinds, attributes, 2), p=popularity / popularity.sum())
        varies = rng.random((kinds, attributes)) < 0.5
        kind = rng.choice(kinds, rows, p=rng.dirichlet(np.ones(kinds)))
        choice = rng.integers(0, 2, (rows, attributes)) * varies[kind]
        _write(path, allowed[kind[:, None], np.arange(attributes), choice] + 6 * np.arange(attributes))

    return write


def positions(rows, attributes, seed):
    """A table like chess and connect: lopsided yes-or-no attributes, of which a third imply an earlier one."""

    def write(path):
        rng = np.random.default_rng(seed)
        rare = rng.random((rows, attributes)) < rng.beta(1, 4, attributes)
        for column in range(2, attributes, 3):
            rare[:, column] &= rare[:, rng.integers(column)]
        _write(path, rare + 2 * np.arange(attributes))

    return write


def _write(path, baskets):
    path.write_text("".join(" ".join(map(str, dict.fromkeys(basket.tolist()))) + "\n" for basket in baskets))


#: Name: file name, writer, minimum count.
SHAPES = {
    "tiny": ("shop.csv", shop, 20),
    "Quest T20I6, seed 7": ("t20.dat", quest(size=20, pattern_size=6, rows=60_000, items=2000, seed=7), 300),
    "100,000 items": ("items.dat", skewed(200_000, 100_000, 10), 20),
    "a million short baskets": ("short.dat", skewed(1_000_000, 5000, 2), 20),
    "5 baskets of 10,000": ("giants.dat", skewed(50_000, 20_000, 6, giants=5), 20),
    "200 rows × 2,000 columns": ("wide.dat", wide, 24),
    "equal and constant columns": ("repeated.dat", repeated, 12_000),
    "a million rules": ("rules.dat", quest(size=12, pattern_size=5, rows=50_000, patterns=400, seed=11), 40),
}

#: Of the kinds of the public sets in the itemset benchmark, with other sizes. Name: writer, minimum count.
LOOK_ALIKES = {
    "like t10": (quest(size=15, pattern_size=5, rows=80_000, items=1500, seed=21), 80),
    "like t40": (quest(size=30, pattern_size=8, rows=60_000, seed=22), 600),
    "like retail": (skewed(120_000, 20_000, 9), 20),
    "like mushroom": (species(10_000, kinds=30, attributes=24, seed=23), 1000),
    "like chess": (positions(4000, attributes=36, seed=24), 2400),
    "like connect": (positions(70_000, attributes=40, seed=26), 48_000),
    "a long survey": (species(300_000, kinds=200, attributes=10, seed=27), 100),
    "a wide survey": (species(250_000, kinds=120, attributes=15, seed=28), 1200),
}
