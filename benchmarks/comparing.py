"""How large a change `compare` needs, and what it costs beside mining both sides."""

from functools import partial

import numpy as np
from scipy import sparse

import sparkrules as sr
from benchmarks.harness import Job, data_path, measure, print_table

ROWS, SEEDS = (1000, 10_000, 100_000), 20
DATA = {"groceries": {}, "retail": {}, "fruithut": {}, "t40": {}, "mushroom": {}}
DATA["online_retail"] = {"transaction": "InvoiceNo", "item": "StockCode"}


def shop(rng, rows, share=0.1, confidence=0.5):
    """100 items and shoppers of different appetites. Item 0 is in `share` of the baskets, and item 1 brings item 2."""
    held = rng.random((rows, 100)) < 1 - np.exp(-rng.lognormal(-0.2, 0.6, (rows, 1)) * np.linspace(0.01, 0.1, 100))
    held[:, 0], held[:, 1] = rng.random(rows) < share, rng.random(rows) < 0.1
    held[:, 2] = rng.random(rows) < np.where(held[:, 1], confidence, 0.05)
    return sparse.csr_array(held)


def smallest_fall(rows, name, usual, row):
    """By bisection, the highest value from which the fall is reported in four runs of five."""
    firsts = [sr.read(shop(np.random.default_rng(seed), rows)) for seed in range(SEEDS)]

    def seen(value):
        seconds = (shop(np.random.default_rng(SEEDS + seed), rows, **{name: value}) for seed in range(SEEDS))
        results = map(partial(sr.compare, max_length=1), firsts, seconds, strict=True)
        return (
            sum(any((each["antecedent"], each["consequent"]) == row for each in rows) for rows in results)
            >= 0.8 * SEEDS
        )

    low, high = 0, usual
    if not seen(low):
        return "not even to 0%"
    for _ in range(7):
        low, high = ((low + high) / 2, high) if seen((low + high) / 2) else (low, (low + high) / 2)
    return f"{low:.1%}"


def on_halves(name, comparing):
    halves = [half.baskets for half in sr.read(data_path(name), **DATA[name]).split(0.5, 0)]
    sides = [sparse.csr_array((np.ones(len(items), np.bool_), items, offsets)) for offsets, items in halves]
    sr.compare(*sides)
    return Job(lambda: sr.compare(*sides) if comparing else [sr.mine(side, top=1000) for side in sides])


def cost_row(name):
    mining, comparing = (measure(on_halves, name, comparing, repeats=3) for comparing in (False, True))
    return name, mining.time, comparing.time, f"{comparing.seconds / mining.seconds:.2f}"


def main():
    falls = ("share", 0.1, ((), (0,))), ("confidence", 0.5, ((1,), (2,)))
    header = ["baskets on each side", "an item's share, from 10%", "a rule's confidence, from 50%"]
    print_table(
        "The fall that is seen", header, ([rows, *(smallest_fall(rows, *fall) for fall in falls)] for rows in ROWS)
    )
    print_table("Two random halves, in Python", ["data", "`mine` on both", "`compare`", "ratio"], map(cost_row, DATA))


if __name__ == "__main__":
    main()
