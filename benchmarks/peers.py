"""The embedded engine beside the fastest other miners: warm process, data loaded, answers compared."""

import resource
import sys
from operator import attrgetter
from statistics import geometric_mean

import numpy as np
import psutil
import pyarrow as pa

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table, require_equal, speedup

RULE_DATA = ["mushroom", "chess", "t10", "t40", "retail", "bms2", "connect"]
MIN_COUNTS = {"t10": 100, "t40": 1000, "retail": 20, "chess": 1600, "mushroom": 400}
#: For each kind, the data sets and their minimum counts. The condensed kinds also run at a tenth of those counts.
ITEMSET_CASES = {
    "frequent": [*MIN_COUNTS.items(), ("bms2", 15), ("fruithut", 20), ("connect", 50_000)],
    **{
        kind: [(name, count // share) for share in (1, 10) for name, count in MIN_COUNTS.items()]
        + [("bms2", 15), ("fruithut", 20), ("connect", 40_000)]
        for kind in ("closed", "generators", "maximal")
    },
}
#: A row counts only if a peer ends within this many seconds.
PEER_SECONDS = 60
ITEMSET_PEERS = {
    "frequent": ["pyfim eclat", "pyfim fpgrowth", "rusket eclat", "rusket fpgrowth"],
    **{kind: ["pyfim eclat", "pyfim fpgrowth"] for kind in ("closed", "generators", "maximal")},
}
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
    for kind in ITEMSET_PEERS:
        ratios = []
        header = [
            "data",
            "min count",
            "itemsets",
            "sparkrules",
            "memory",
            "fastest peer",
            "its time",
            "memory",
            "speed-up",
        ]
        print_table(f"Itemsets: {kind}", header, (itemsets_row(*case, kind, ratios) for case in ITEMSET_CASES[kind]))
        print(f"\nGeometric mean: {geometric_mean(ratios):.1f}×")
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


def itemsets_row(name, min_count, kind, ratios):
    def timed(miner):
        library, *method = miner.split()
        prepare = {"sparkrules": our_itemsets, "pyfim": pyfim, "rusket": rusket}[library]
        return measure(prepare, name, min_count, kind, *method, repeats=15, timeout=PEER_SECONDS)

    ours, peers = timed("sparkrules"), {peer: timed(peer) for peer in ITEMSET_PEERS[kind]}
    require_equal(f"{kind} itemsets of {name} at {min_count}", ours, *peers.values())
    fastest = min(peers, key=lambda peer: peers[peer].seconds or np.inf)
    peer, size = peers[fastest], ours.answer[0] if ours.seconds else "–"
    # A shared machine's speed drifts, so a short job gets more turns, as many on each side.
    for _ in range(2 if ours.seconds and (peer.seconds or np.inf) < 1 else 0):
        ours, peer = (
            min(*runs, key=attrgetter("seconds")) for runs in [(ours, timed("sparkrules")), (peer, timed(fastest))]
        )
    if ours.seconds and peer.seconds:
        ratios.append(peer.seconds / ours.seconds)
    return name, min_count, size, ours.time, ours.memory, fastest, peer.time, peer.memory, speedup(ours, peer)


def all_rules_row(name):
    ours, peer = measure(our_all_rules, name), measure(rusket_all_rules, name, repeats=3)
    require_equal(f"the rules of {name}", ours, peer)
    sizes = name, *ALL_RULES[name], ours.answer[0][0]
    return *sizes, ours.time, ours.memory, peer.time, peer.memory, speedup(ours, peer)


def warm_up():
    """Loads the kernels, so that their memory is not charged to the job."""
    baskets = [[1, 2, 3], [1, 2], [2, 3, 4], [1, 2, 3, 4]] * 20
    sr.mine(baskets, redundancy="robust", max_ln_p=0)
    for kind in ITEMSET_PEERS:
        sr.itemsets(baskets, min_count=1, kind=kind)
    sr.basis(baskets, min_count=1, basis="all")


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


def our_itemsets(name, min_count, kind):
    data = sr.read(integer_baskets(name))
    warm_up()

    def answer(result):
        table = result.to_arrow()
        return fingerprint(table["items"].combine_chunks(), table["count"].to_numpy(), len(data))

    return Job(lambda: sr.itemsets(data, min_count=min_count, kind=kind), answer)


def pyfim(name, min_count, kind, method):
    import fim

    # At the lowest counts, its list of results would take all of the machine's memory.
    half = psutil.virtual_memory().total // 2
    resource.setrlimit(resource.RLIMIT_AS, (half, half))
    baskets, miner = integer_baskets(name), getattr(fim, method)
    return Job(
        lambda: miner(baskets, target="s" if kind == "frequent" else kind[0], supp=-min_count),
        lambda found: fingerprint(
            pa.array([items for items, _ in found]), np.array([n for _, n in found]), len(baskets)
        ),
    )


def rusket(name, min_count, kind, method):
    import rusket

    matrix = sparse_baskets(name)
    miner, rows = getattr(rusket, method), matrix.shape[0]

    def answer(frame):
        return fingerprint(pa.array(frame["itemsets"]), np.rint(frame["support"].to_numpy() * rows), rows)

    return Job(lambda: miner(matrix, min_support=(min_count - 0.5) / rows, use_colnames=False), answer)


def sparse_baskets(name):
    from scipy.sparse import csr_matrix

    lists = pa.array(integer_baskets(name))
    return csr_matrix((np.ones(len(lists.values), bool), lists.values.to_numpy(), lists.offsets.to_numpy()), copy=True)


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


def fingerprint(itemsets, counts, rows):
    """The number of itemsets and a hash of them with their counts. pyfim omits those in every row, so all do here."""
    itemsets = itemsets.combine_chunks() if isinstance(itemsets, pa.ChunkedArray) else itemsets
    items = itemsets.values.cast(pa.int64()).to_numpy().astype(np.uint64)
    sums = np.add.reduceat((items + np.uint64(7)) ** np.uint64(11), itemsets.offsets.to_numpy()[:-1])
    wanted = counts < rows
    return int(wanted.sum()), int((sums**2 * counts.astype(np.uint64))[wanted].sum())


if __name__ == "__main__":
    main()
