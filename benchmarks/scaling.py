"""Whether the time for a basis follows the number of its rules."""

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table
from benchmarks.peers import warm_up

#: A basis, a data set, a confidence, and two minimum counts of which the second gives about ten times the rules.
CASES = [
    ("all", "chess", 0.8, 2640, 2380),
    ("min-max", "chess", 0.8, 2560, 2220),
    ("reliable", "chess", 0.8, 2400, 1830),
    ("all", "t10", 0.5, 150, 12),
    ("min-max", "t10", 0.5, 230, 9),
    ("reliable", "t10", 0.5, 235, 9),
]


def main():
    header = ["basis", "data", "rules", "time", "more rules", "time", "× rules", "× itemsets counted", "× time"]
    print_table("Bases at two sizes", header, (row(*case) for case in CASES))


def row(basis, name, confidence, *min_counts):
    small, large = (measure(job, basis, name, confidence, min_count) for min_count in min_counts)
    growth = (
        after / before
        for before, after in zip((*small.answer, small.seconds), (*large.answer, large.seconds), strict=True)
    )
    return basis, name, small.answer[0], small.time, large.answer[0], large.time, *(f"{each:.1f}" for each in growth)


def job(basis, name, confidence, min_count):
    data = sr.read(integer_baskets(name))
    warm_up()
    return Job(
        lambda: sr.basis(data, basis=basis, min_count=min_count, min_confidence=confidence),
        lambda rules: (len(rules), rules.summary["itemsets_counted"]),
    )


if __name__ == "__main__":
    main()
