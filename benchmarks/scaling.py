"""Whether an option changes the time on dense data no more than it changes the result."""

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table
from benchmarks.itemsets import warm_up

IN_FOUR_GROUPS = {item: 1000 + item // 30 for item in range(1, 120)}
#: A command, a data set and its options, and then the options that are added to the plain run.
CASES = [
    ("itemsets", "connect", {"min_support": 0.5, "kind": "closed"}, {"max_length": 30}),
    ("itemsets", "connect", {"min_support": 0.5, "kind": "closed"}, {"max_length": 20}),
    ("itemsets", "connect", {"min_support": 0.5, "kind": "maximal"}, {"max_length": 30}),
    ("itemsets", "mushroom", {"min_count": 400}, {"max_length": 30}),
    ("basis", "mushroom", {"min_support": 0.02}, {"taxonomy": {1: 1000, 3: 1000}}),
    ("basis", "mushroom", {"min_support": 0.02}, {"taxonomy": {36: 1000, 39: 1001}}),
    ("basis", "mushroom", {"min_support": 0.02}, {"max_length": 30}),
    ("itemsets", "connect", {"min_count": 45_000, "kind": "closed"}, {"max_length": 10}),
    ("itemsets", "mushroom", {"min_support": 0.02, "kind": "closed"}, {"taxonomy": IN_FOUR_GROUPS}),
    ("itemsets", "mushroom", {"min_support": 0.02, "kind": "maximal"}, {"taxonomy": IN_FOUR_GROUPS}),
    ("basis", "mushroom", {"min_support": 0.02}, {"taxonomy": IN_FOUR_GROUPS}),
    ("basis", "chess", {"min_count": 2200}, {"antecedent": [5, 7, 29, 34, 36], "consequent": [40]}),
]


def main():
    header = ["command", "data", "options", "rows", "time", "added", "rows", "time", "÷ plain"]
    print_table("Dense data, plain and with one more option", header, (row(*case) for case in CASES))


def row(command, name, options, added):
    plain, changed = (measure(job, command, name, each) for each in (options, options | added))
    ratio = f"{changed.seconds / plain.seconds:.1f}" if plain.seconds and changed.seconds else "–"
    return command, name, spelt(options), plain.answer, plain.time, spelt(added), changed.answer, changed.time, ratio


def spelt(options):
    return ", ".join(
        "all items in four groups" if value is IN_FOUR_GROUPS else f"`{name}={value!r}`"
        for name, value in options.items()
    )


def job(command, name, options):
    data = sr.read(integer_baskets(name))
    warm_up()
    return Job(lambda: getattr(sr, command)(data, **options), len)


if __name__ == "__main__":
    main()
