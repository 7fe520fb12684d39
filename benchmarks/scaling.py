"""Whether the time for a basis follows the number of its rules."""

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table
from benchmarks.peers import warm_up

BASES = ["all", "min-max", "reliable"]
#: A confidence, and for each basis two minimum counts of which the second gives about ten times the rules.
CASES = {
    "chess": (0.8, (2640, 2380), (2560, 2220), (2400, 1830)),
    "t10": (0.5, (150, 12), (230, 9), (235, 9)),
    "t40": (0.8, (2336, 2191), (2336, 2191), (2336, 2191)),
    "connect": (0.9, (64413, 62685), (63399, 59500), (61278, 53500)),
    "bms2": (0.5, (130, 81), (130, 79), (128, 78)),
    "retail": (0.5, (21, 10), (21, 6), (17, 5)),
    "mushroom": (0.8, (2656, 1894), (1070, 144), (1100, 20)),
}
#: Here the rules have all but stopped growing, and the closed itemsets have not.
LEVELLED_OFF = ("reliable", "mushroom", (1100, 2))


def main():
    growth = ["× rules", "× compared", "× closed", "× counted", "× time"]
    header = ["basis", "data", "rules", "time", "more rules", "time", *growth]
    cases = [(basis, name, counts) for name in CASES for basis, counts in zip(BASES, CASES[name][1:], strict=True)]
    rows = (row(basis, name, (high, 1), (low, 1)) for basis, name, (high, low) in [*cases, LEVELLED_OFF])
    print_table("A lower minimum count", header, rows)
    rows = (row(basis, name, (high, 1), (high, 10)) for basis, name, (high, _) in cases if name in ("chess", "t10"))
    print_table("Ten copies of the data, each with items of its own", header, rows)


def row(basis, name, *sizes):
    small, large = (measure(job, basis, name, *size) for size in sizes)
    pairs = zip((*small.answer, small.seconds), (*large.answer, large.seconds), strict=True)
    growth = (f"{after / before:,.1f}" for before, after in pairs)
    return basis, name, small.answer[0], small.time, large.answer[0], large.time, *growth


def job(basis, name, min_count, copies):
    baskets = integer_baskets(name)
    apart = 1 + max(map(max, baskets))
    data = sr.read([[apart * copy + item for item in basket] for copy in range(copies) for basket in baskets])
    warm_up()

    def sizes(rules):
        compared = len(rules) + sum(step["removed"] for step in rules.summary["steps"])
        return len(rules), compared, rules.summary["closed_itemsets"], rules.summary["itemsets_counted"]

    return Job(lambda: sr.basis(data, basis=basis, min_count=min_count, min_confidence=CASES[name][0]), sizes)


if __name__ == "__main__":
    main()
