"""Whether the time for a basis follows the number of its rules."""

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table
from benchmarks.peers import warm_up

CONFIDENCES = {"chess": 0.8, "t10": 0.5}
#: A basis, a data set, and two minimum counts of which the second gives about ten times the rules.
CASES = [
    ("all", "chess", 2640, 2380),
    ("min-max", "chess", 2560, 2220),
    ("reliable", "chess", 2400, 1830),
    ("all", "t10", 150, 12),
    ("min-max", "t10", 230, 9),
    ("reliable", "t10", 235, 9),
]


def main():
    header = ["basis", "data", "rules", "time", "more rules", "time", "× rules", "× compared", "× itemsets", "× time"]
    rows = (row(basis, name, (high, 1), (high, 10)) for basis, name, high, _ in CASES)
    print_table("Ten copies of the data, each with items of its own", header, rows)
    rows = (row(basis, name, (high, 1), (low, 1)) for basis, name, high, low in CASES)
    print_table("A lower minimum count", header, rows)


def row(basis, name, *sizes):
    small, large = (measure(job, basis, name, *size) for size in sizes)
    pairs = zip((*small.answer, small.seconds), (*large.answer, large.seconds), strict=True)
    growth = (f"{after / before:,.1f}" for before, after in pairs)
    return basis, name, small.answer[0], small.time, large.answer[0], large.time, *growth


def job(basis, name, min_count, copies):
    baskets = integer_baskets(name)
    data = sr.read([[1000 * copy + item for item in basket] for copy in range(copies) for basket in baskets])
    warm_up()

    def sizes(rules):
        compared = len(rules) + sum(step["removed"] for step in rules.summary["steps"])
        return len(rules), compared, rules.summary["itemsets_counted"]

    return Job(lambda: sr.basis(data, basis=basis, min_count=min_count, min_confidence=CONFIDENCES[name]), sizes)


if __name__ == "__main__":
    main()
