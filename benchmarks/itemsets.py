"""Itemsets beside the fastest other miners: warm process, data loaded, answers compared."""

import resource
import sys
import tempfile
from operator import attrgetter
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import psutil
import pyarrow as pa

import sparkrules as sr
from benchmarks.harness import Job, integer_baskets, measure, print_table, require_equal, speedup
from benchmarks.shapes import LOOK_ALIKES

MIN_COUNTS = {"t10": 100, "t40": 1000, "retail": 20, "chess": 1600, "mushroom": 400}
#: For each kind, the public sets and their minimum counts.
PUBLIC_CASES = {
    "frequent": [*MIN_COUNTS.items(), ("bms2", 15), ("fruithut", 20), ("connect", 50_000)],
    **{
        kind: [*MIN_COUNTS.items(), ("bms2", 15), ("fruithut", 20), ("connect", 40_000)]
        for kind in ("closed", "generators", "maximal")
    },
}
#: On these, the condensed kinds also run at a tenth of the count. On t40 and chess, no peer would end in time.
TENTHS = {"t10", "retail", "mushroom", "like t10", "like retail", "like mushroom"}
#: A row counts only if a peer ends within this many seconds.
PEER_SECONDS = 60
ITEMSET_PEERS = {
    "frequent": ["pyfim eclat", "pyfim fpgrowth", "rusket eclat", "rusket fpgrowth"],
    **{kind: ["pyfim eclat", "pyfim fpgrowth"] for kind in ("closed", "generators", "maximal")},
}


def main(groups):
    if "public" in groups:
        for kind, cases in PUBLIC_CASES.items():
            print_kind("public sets", kind, [(name, name, count) for name, count in cases])
    if "generated" in groups:
        with tempfile.TemporaryDirectory() as folder:
            for name, (write, _) in LOOK_ALIKES.items():
                write(Path(folder, name))
            cases = [(name, Path(folder, name), count) for name, (_, count) in LOOK_ALIKES.items()]
            for kind in ITEMSET_PEERS:
                print_kind("generated look-alikes", kind, cases)


def print_kind(group, kind, cases):
    tenths = [(name, source, count // 10) for name, source, count in cases if name in TENTHS and kind != "frequent"]
    header = ["data", "min count", "itemsets", "sparkrules", "memory", "fastest peer", "its time", "memory", "speed-up"]
    ratios = []
    print_table(f"Itemsets of {group}: {kind}", header, (row(*case, kind, ratios) for case in cases + tenths))
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}×")


def row(name, source, min_count, kind, ratios):
    def timed(miner):
        library, *method = miner.split()
        prepare = {"sparkrules": our_itemsets, "pyfim": pyfim, "rusket": rusket}[library]
        return measure(prepare, source, min_count, kind, *method, repeats=15, timeout=PEER_SECONDS)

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


def warm_up():
    """Loads the kernels, so that their memory is not charged to the job."""
    baskets = [[1, 2, 3], [1, 2], [2, 3, 4], [1, 2, 3, 4]] * 20
    sr.mine(baskets, redundancy="robust", max_ln_p=0)
    for kind in ITEMSET_PEERS:
        sr.itemsets(baskets, min_count=1, kind=kind)
    sr.basis(baskets, min_count=1, basis="all")


def our_itemsets(source, min_count, kind):
    data = sr.read(integer_baskets(source))
    warm_up()

    def answer(result):
        table = result.to_arrow()
        return fingerprint(table["items"].combine_chunks(), table["count"].to_numpy(), len(data))

    return Job(lambda: sr.itemsets(data, min_count=min_count, kind=kind), answer)


def pyfim(source, min_count, kind, method):
    import fim

    # At the lowest counts, its list of results would take all of the machine's memory.
    half = psutil.virtual_memory().total // 2
    resource.setrlimit(resource.RLIMIT_AS, (half, half))
    baskets, miner = integer_baskets(source), getattr(fim, method)
    return Job(
        lambda: miner(baskets, target="s" if kind == "frequent" else kind[0], supp=-min_count),
        lambda found: fingerprint(
            pa.array([items for items, _ in found]), np.array([n for _, n in found]), len(baskets)
        ),
    )


def rusket(source, min_count, kind, method):
    import rusket

    matrix = sparse_baskets(source)
    miner, rows = getattr(rusket, method), matrix.shape[0]

    def answer(frame):
        return fingerprint(pa.array(frame["itemsets"]), np.rint(frame["support"].to_numpy() * rows), rows)

    return Job(lambda: miner(matrix, min_support=(min_count - 0.5) / rows, use_colnames=False), answer)


def sparse_baskets(source):
    from scipy.sparse import csr_matrix

    lists = pa.array(integer_baskets(source))
    return csr_matrix((np.ones(len(lists.values), bool), lists.values.to_numpy(), lists.offsets.to_numpy()), copy=True)


def fingerprint(itemsets, counts, rows):
    """The number of itemsets and a hash of them with their counts. pyfim omits those in every row, so all do here."""
    itemsets = itemsets.combine_chunks() if isinstance(itemsets, pa.ChunkedArray) else itemsets
    items = itemsets.values.cast(pa.int64()).to_numpy().astype(np.uint64)
    sums = np.add.reduceat((items + np.uint64(7)) ** np.uint64(11), itemsets.offsets.to_numpy()[:-1])
    wanted = counts < rows
    return int(wanted.sum()), int((sums**2 * counts.astype(np.uint64))[wanted].sum())


if __name__ == "__main__":
    main(sys.argv[1:] or ("public", "generated"))
