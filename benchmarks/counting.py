"""The counting kernel beside the machine's AND-and-count rate, one thread beside two, and narrower vector units."""

import os
from itertools import combinations
from unittest.mock import patch

import numba
import numpy as np

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table, require_equal, speedup
from benchmarks.itemsets import fingerprint
from sparkrules.core.arrays import Lists
from sparkrules.core.run import Run
from sparkrules.counting.engine import Candidates, Recoding
from sparkrules.counting.kernels import TILE_WORDS
from sparkrules.counting.vectors import VECTOR_WORDS, aligned_words, and_count

ROWS, ITEMS, SWEEPS = 1 << 17, 64, 200_000
#: Numba's targets for a laptop with no AVX-512, and for one with no AVX at all.
TARGETS = {
    "this processor": {},
    "AVX2": {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": ""},
    "SSE4.2": {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""},
}
JOBS = {
    "mine connect": ("mine", "connect", {}),
    "mine t40": ("mine", "t40", {}),
    "frequent itemsets of t40 at 1,000": ("itemsets", "t40", {"min_count": 1000}),
    "closed itemsets of chess at 1,600": ("itemsets", "chess", {"min_count": 1600, "kind": "closed"}),
}


def main():
    cases = {
        "bare loop on two bitmaps in the first-level cache": bare_loop,
        "the kernel, on triples of dense items": kernel,
    }
    rates = ((name, measure(prepare)) for name, prepare in cases.items())
    print_table(
        "AND and count, one core", ["", "Gbit/s"], ((name, round(m.answer / m.seconds / 1e9)) for name, m in rates)
    )
    header = [
        "job",
        "one thread",
        "two threads",
        "speed-up",
        *(f"two threads, {name} only" for name in list(TARGETS)[1:]),
    ]
    print_table("Threads and vector units", header, map(row, JOBS))


def row(name):
    measured = [measure(job, name, 1)]
    for variables in TARGETS.values():
        with patch.dict(os.environ, variables):
            measured.append(measure(job, name, 2))
    require_equal(name, *measured)
    one, two, *narrower = measured
    return name, one.time, two.time, speedup(two, one), *(each.time for each in narrower)


def job(name, threads):
    command, data, options = JOBS[name]
    data = sr.read(integer_baskets(data))

    def answer(result):
        table = result.to_arrow()
        return fingerprint(table.column(0), table["count"].to_numpy(), len(data))

    getattr(sr, command)(data, **options)
    return Job(lambda: getattr(sr, command)(data, threads=threads, **options), answer)


def bare_loop():
    @numba.njit
    def sweep(words):
        total = 0
        for number in range(SWEEPS):
            total += and_count(words, 0, words, (1 + number % 3) * TILE_WORDS, TILE_WORDS // VECTOR_WORDS)
        return total

    words = aligned_words(4 * TILE_WORDS)
    words[:] = np.random.default_rng(0).integers(0, 2**63, len(words), np.uint64)
    return Job(lambda: sweep(words), lambda _: SWEEPS * TILE_WORDS * 64)


def kernel():
    data = sr.read(np.random.default_rng(0).random((ROWS, ITEMS)) < 0.9)
    engine = data.engine(Recoding.choosing(np.arange(ITEMS), ITEMS), Run(threads=1))
    prefixes = np.array(list(combinations(range(ITEMS), 2)), np.int32)
    candidates = Candidates(prefixes, Lists.from_lists([range(last + 1, ITEMS) for last in prefixes[:, 1]]))
    return Job(lambda: engine.count([candidates]), lambda _: candidates.size * ROWS)


if __name__ == "__main__":
    main()
