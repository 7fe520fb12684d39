"""Times a job in a process of its own, and prints results as Markdown tables. Memory is read from Linux's /proc."""

import gc
import gzip
import multiprocessing
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

#: The public data sets and the generator, in a folder beside the checkout unless SPARKRULES_SHARED names another.
SHARED = Path(os.environ.get("SPARKRULES_SHARED") or Path(__file__).resolve().parents[2] / "shared")
#: After this many seconds of runs, a job is not repeated.
_ENOUGH_SECONDS = 5


class Job(NamedTuple):
    #: What is timed.
    work: Callable[[], Any]
    #: Reduces what `work` returned to something small that can be compared. Not timed.
    answer: Callable[[Any], Any] = lambda _: None


class Measured(NamedTuple):
    #: The fastest run. None when the job did not finish, and `answer` then says why.
    seconds: float | None
    #: The most that the first run added to the process, and the most that the process held, in bytes.
    added: int = 0
    peak: int = 0
    answer: Any = None

    @property
    def time(self) -> str:
        if self.seconds is None:
            return self.answer
        return f"{self.seconds:.3f} s" if self.seconds < 1 else f"{self.seconds:.3g} s"

    @property
    def memory(self) -> str:
        return "–" if self.seconds is None else megabytes(self.added)


def measure(prepare: Callable[..., Job], *arguments: Any, repeats: int = 5, timeout: float = 120) -> Measured:
    """Calls `prepare`, a module-level function, in a new process, and times its job. `timeout` is for one run."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(prepare, arguments, repeats, sender))
    process.start()
    sender.close()
    try:
        receiver.recv()
        while receiver.poll(timeout):
            if isinstance(message := receiver.recv(), Measured):
                process.join(30)
                return message
        return Measured(None, answer=f"over {timeout:.0f} s")
    except EOFError:
        return Measured(None, answer="failed")
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.join()


def _run(prepare: Callable[..., Job], arguments: Sequence[Any], repeats: int, sender: Any) -> None:
    job, times, result = prepare(*arguments), [], None
    # Collections would slow the peers that return Python objects several times over.
    gc.collect()
    gc.disable()
    Path("/proc/self/clear_refs").write_text("5")
    before, peak = _status("VmRSS"), 0
    while len(times) < repeats and sum(times) < _ENOUGH_SECONDS:
        result = None
        sender.send("running")
        start = time.perf_counter()
        result = job.work()
        times.append(time.perf_counter() - start)
        peak = peak or _status("VmHWM")
    sender.send("ran")
    sender.send(Measured(min(times), peak - before, peak, job.answer(result)))


def _status(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


class Timed(NamedTuple):
    seconds: float
    processor_seconds: float
    #: The most that the Python process held, in bytes.
    peak: int


#: Linux would count this process's own peak in that of its child, so a small one stands between them.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.check_call(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)
"""


def run_python(words: Sequence[Any], folder: Any = None, **variables: str) -> Timed:
    """A whole Python process with these arguments. If it fails, the benchmark stops."""
    command = [sys.executable, "-c", _STOPWATCH, sys.executable, *map(str, words)]
    # An installed package has its bytecode, so a checkout may write its own.
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", **os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    seconds, processor_seconds, peak = done.stdout.split()
    return Timed(float(seconds), float(processor_seconds), int(peak))


def data_path(name: str) -> Path:
    found = sorted((SHARED / "data").glob(f"{name}.*"))
    if not found:
        sys.exit(f"The data set {name} is not in {SHARED / 'data'}. Set SPARKRULES_SHARED.")
    return found[0]


def integer_baskets(source: str | Path) -> list[list[int]]:
    """Those of a public data set, given by name, or of a generated file."""
    with source.open() if isinstance(source, Path) else gzip.open(data_path(source), "rt") as lines:
        return [list(map(int, line.split())) for line in lines if line.strip()]


def megabytes(size: float) -> str:
    return f"{size / 2**20:,.0f} MB"


def speedup(ours: Measured, peer: Measured) -> str:
    """How many times faster `ours` is. Against a peer that ran out of time, a lower bound."""
    if ours.seconds is not None and peer.seconds is not None:
        return f"{peer.seconds / ours.seconds:,.1f}×"
    limit = re.fullmatch(r"over (\d+) s", str(peer.answer))
    return f"over {int(limit[1]) / ours.seconds:,.0f}×" if limit and ours.seconds else "–"


def require_equal(what: str, *measured: Measured) -> None:
    """Stops the benchmark when jobs that finished gave different answers."""
    answers = [each.answer for each in measured if each.seconds is not None]
    if any(answer != answers[0] for answer in answers):
        sys.exit(f"The results differ on {what}: {answers}")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Prints each row as it comes, so `rows` may be a generator that measures."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |", flush=True)


def hardware() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = (re.findall(r"model name\s*: (.*)", cpu) or [platform.machine()])[0]
    vectors = "AVX-512" if "avx512f" in cpu else "AVX2, no AVX-512" if "avx2" in cpu else "no AVX2"
    memory = psutil.virtual_memory().total / 2**30
    return f"{model}, {os.cpu_count()} cores, {vectors}, {memory:.0f} GB, Python {platform.python_version()}"
