"""Rules beside the fastest other miners: warm process, data loaded, answers compared."""

import sys

import numpy as np
import pyarrow as pa

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table, require_equal, speedup
from benchmarks.itemsets import fingerprint, sparse_baskets, warm_up

RULE_DATA = ["mushroom", "chess", "t10", "t40", "retail", "bms2", "connect"]
#: A minimum count and a confidence.
ALL_RULES = {"t10": (100, 0.5), "t40": (2000, 0.8), "retail": (20, 0.5), "chess": (2400, 0.8), "mushroom": (1800, 0.8)}


def main():
    header = ["data", "sparkrules", "memory", "kingfisher-bnb", "memory", "speed-up"]
    print_table("Best 100 classic rules, antecedents up to 4", header, map(classic_row, RULE_DATA))
    header = ["data", "classic, best 200", "robust", "strict", "slower ÷ classic"]
    print_table("Robust and strict, best 100 from a pool of 200", header, map(modes_row, RULE_DATA))
    half = measure(our_half_of_t40)
    print_table(
        "Half of t40, limit −2000, robust, any length",
        ["rules", "time", "memory"],
        [[half.answer, half.time, half.memory]],
    )
    header = ["data", "min count", "confidence", "rules", "sparkrules", "memory", "rusket", "memory", "speed-up"]
    print_table("Every rule", header, map(all_rules_row, ALL_RULES))


def classic_row(name):
    ours, peer = measure(our_rules, name, {"redundancy": "classic"}), measure(kingfisher, name, repeats=3, timeout=45)
    if peer.seconds is not None and not agree(ours.answer, peer.answer):
        sys.exit(f"The rules differ on {name}: {ours.answer} and {peer.answer}")
    return name, ours.time, ours.memory, peer.time, peer.memory, speedup(ours, peer)


def modes_row(name):
    options = [{"redundancy": "classic", "top": 200}, {"redundancy": "robust"}, {}]
    classic, robust, strict = (measure(our_rules, name, each) for each in options)
    return name, classic.time, robust.time, strict.time, f"{max(robust.seconds, strict.seconds) / classic.seconds:.1f}"


def all_rules_row(name):
    ours, peer = measure(our_all_rules, name), measure(rusket_all_rules, name, repeats=3)
    require_equal(f"the rules of {name}", ours, peer)
    sizes = name, *ALL_RULES[name], ours.answer[0][0]
    return *sizes, ours.time, ours.memory, peer.time, peer.memory, speedup(ours, peer)


def our_rules(name, options):
    data = sr.read(integer_baskets(name))
    warm_up()
    return Job(lambda: sr.mine(data, **options), scores_of)


def our_half_of_t40():
    data = sr.read(integer_baskets("t40")[:50_000])
    warm_up()
    return Job(lambda: sr.mine(data, max_ln_p=-2000, redundancy="robust", max_length="all"), len)


def kingfisher(name):
    from kingfisher_bnb import find_rules_from_data

    baskets = integer_baskets(name)
    names = sorted({item for basket in baskets for item in basket})
    ids = {item: number for number, item in enumerate(names)}
    rows = [[ids[item] for item in basket] for basket in baskets]
    return Job(
        lambda: find_rules_from_data(rows, len(ids) - 1, q=100, l_max=5),
        lambda rules: {
            (frozenset(names[item] for item in rule.antecedent), names[rule.consequent]): rule.measure_value
            for rule in rules
        },
    )


def agree(ours, theirs):
    """The peer lists redundant rules, and omits some that tie. Its others must be ours, and show all our scores."""
    worst = max(theirs.values()) - 1e-6
    theirs = {
        (items, consequent): score
        for (items, consequent), score in theirs.items()
        if score < worst
        and not any(z == consequent and x < items and m <= score + 1e-6 for (x, z), m in theirs.items())
    }
    same_scores = all(np.isclose(score, list(theirs.values())).any() for score in ours.values() if score < worst)
    return same_scores and all(np.isclose(ours.get(rule, 0), score) for rule, score in theirs.items())


def scores_of(rules):
    return {(frozenset(row["antecedent"]), *row["consequent"]): row["ln_p"] for row in rules.to_arrow().to_pylist()}


def our_all_rules(name):
    data, (min_count, confidence) = sr.read(integer_baskets(name)), ALL_RULES[name]
    warm_up()

    def answer(result):
        table = result.to_arrow()
        return [fingerprint(table[side], table["count"].to_numpy(), np.inf) for side in ("antecedent", "consequent")]

    return Job(lambda: sr.basis(data, basis="all", min_count=min_count, min_confidence=confidence), answer)


def rusket_all_rules(name):
    import rusket

    matrix, (min_count, confidence) = sparse_baskets(name), ALL_RULES[name]
    rows = matrix.shape[0]

    def work():
        itemsets = rusket.fpgrowth(matrix, min_support=(min_count - 0.5) / rows, use_colnames=False)
        return rusket.association_rules(itemsets, rows, min_threshold=confidence - 1e-12)

    def answer(frame):
        counts = np.rint(frame["support"].to_numpy() * rows)
        return [fingerprint(pa.array(frame[side]), counts, np.inf) for side in ("antecedents", "consequents")]

    return Job(work, answer)


if __name__ == "__main__":
    main()
