"""The whole command as a user types it, start-up included."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.harness import data_path, megabytes, print_table

DATA = ["groceries", "mushroom", "chess", "retail", "bms2", "fruithut", "t10", "t40", "connect"]
LONG = ["--transaction", "InvoiceNo", "--item", "Description"]


def main():
    print_table("Whole commands", ["command", "time", "peak memory"], rows())


def rows():
    yield "`--help`", *best_of(5, ["--help"])
    with tempfile.TemporaryDirectory() as empty:
        yield "`mine` groceries, first run", *best_of(1, ["mine", data_path("groceries")], NUMBA_CACHE_DIR=empty)
    for command in ("mine", "forecast"):
        for name in DATA:
            yield f"`{command}` {name}", *best_of(3, [command, data_path(name)])
        yield f"`{command}` online_retail", *best_of(3, [command, data_path("online_retail"), *LONG])


def best_of(repeats, words, **variables):
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-m", "sparkrules", *words]
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | variables
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{words} failed.")
        runs.append((time.perf_counter() - start, usage.ru_maxrss * 1024))
    seconds, peak = min(runs)
    return f"{seconds:.2f} s", megabytes(peak)


if __name__ == "__main__":
    main()
