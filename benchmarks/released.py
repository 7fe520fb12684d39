"""This checkout beside the first release, as whole commands and warm calls. Needs the git history."""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.csv

from benchmarks.commands import LONG, timed
from benchmarks.harness import data_path, print_table
from benchmarks.itemsets import ITEMSET_PEERS, MIN_COUNTS
from benchmarks.peers import ALL_RULES
from benchmarks.reading import LONG_FILES
from benchmarks.spark import write_resampled
from benchmarks.strict import wide

RELEASE, ROOT = "e40340e", Path(__file__).parents[1]
WARM = """
import json, sys, timeit, sparkrules as sr
seconds = []
for _, read, call in json.loads(sys.argv[1]):
    timer = timeit.Timer(call, globals={"sr": sr, "data": eval(read)})
    seconds.append(min(timer.repeat(max(3, int(0.3 / min(timer.repeat(2, 1)))), 1)))
print(json.dumps(seconds))
"""


def jobs(folder, on_spark):
    """For each: its words, how many runs to take the best of, and whether the wall or the processor is timed."""
    if on_spark:
        write_resampled(folder / "rows", 10_000_000)
        words = ["mine", folder / "rows", "--engine=spark"]
        # The default mode now makes more tests than it did, while `robust` does the same work in both.
        return {
            "`mine` on Spark, 10 million rows of t40": (words, 2, "seconds"),
            "the same with `--redundancy robust`": ([*words, "--redundancy=robust"], 2, "seconds"),
        }
    pyarrow.csv.write_csv(wide(), folder / "wide.csv")
    commands = {
        "`mine --redundancy robust`, connect": ["mine", data_path("connect"), "--redundancy=robust"],
        "`itemsets`, t40 at 1,000": ["itemsets", data_path("t40"), "--min-count=1000"],
        "`itemsets --kind closed`, chess at 1,600": [
            "itemsets",
            data_path("chess"),
            "--min-count=1600",
            "--kind=closed",
        ],
        "`basis`, chess at 1,900": ["basis", data_path("chess"), "--min-count=1900", "--min-confidence=0.8"],
        "`forecast`, t10": ["forecast", data_path("t10")],
        "`describe`, online_retail": ["describe", data_path("online_retail"), *LONG],
    }
    costly = ["mine", folder / "wide.csv", "--max-length=2"], 2, "processor_seconds"
    return {name: (words, 15, "seconds") for name, words in commands.items()} | {
        "`mine --max-length 2`, 2,000 rows × 1,000 columns, in CPU time": costly
    }


def row(name, job, release):
    words, repeats, clock = job
    for code in (release, ROOT):
        timed(1, [words[0], ROOT / "examples" / "shop.csv", *(word for word in words[2:] if word not in LONG)], code)
    # In turns, since a shared machine's speed drifts.
    turns = [[getattr(timed(1, words, code), clock) for code in (release, ROOT)] for _ in range(repeats)]
    runs = [min(seconds) for seconds in zip(*turns, strict=True)]
    return name, *(f"{seconds:.2f} s" for seconds in runs), f"{runs[0] / runs[1]:.2f}×"


def warm_jobs():
    """For each: what reads its data, and the call on that `data`."""
    for name, keys, item in LONG_FILES:
        yield f"read {name}", "None", f"sr.read({str(data_path(name))!r}, transaction={keys}, item={item!r})"
    for name, count in MIN_COUNTS.items():
        read, (least, confidence) = f"sr.read({str(data_path(name))!r})", ALL_RULES[name]
        yield f"read {name}", "None", read
        for kind in ITEMSET_PEERS:
            yield f"{kind}, {name}", read, f"sr.itemsets(data, min_count={count}, kind={kind!r})"
        for mode in ("classic", "robust"):
            yield f"{mode}, {name}", read, f"sr.mine(data, redundancy={mode!r})"
        for basis in ("all", "min-max", "reliable"):
            thresholds = f"min_count={least}, min_confidence={confidence}"
            yield f"{basis}, {name}", read, f"sr.basis(data, basis={basis!r}, {thresholds})"


def warm_rows(release):
    def seconds(code):
        command = [sys.executable, "-c", WARM, json.dumps(list(warm_jobs()))]
        return json.loads(subprocess.check_output(command, cwd=code))

    turns = np.min([[seconds(code) for code in (release, ROOT)] for _ in range(5)], axis=0)
    for (name, *_), old, new in zip(warm_jobs(), *turns, strict=True):
        yield name, f"{old:.4f} s", f"{new:.4f} s", f"{old / new:.2f}×"


def main(on_spark):
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", RELEASE, "sparkrules"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(scratch, filter="data")
        rows = (row(name, job, scratch) for name, job in jobs(Path(scratch), on_spark).items())
        print_table("Beside the first release", ["command", "0.1.0", "now", "speed-up"], rows)
        if not on_spark:
            print_table("The same in a warm process", ["call", "0.1.0", "now", "speed-up"], warm_rows(scratch))


if __name__ == "__main__":
    main(on_spark="spark" in sys.argv)
