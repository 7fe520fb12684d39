"""What only a real process shows: imports, pipes, signals, encodings and terminals."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

import sparkrules
from sparkrules import InputError, LimitError

PROGRAM = [sys.executable, "-m", "sparkrules"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def imported_by(*words):
    code = (
        "import sys, sparkrules.cli as c; c.main(); print(*(n for n, m in sys.modules.items() if m), file=sys.stderr)"
    )
    return set(subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True).stderr.split())


def test_help_loads_nothing_heavy(shop):
    assert not imported_by("mine", "--help") & {b"numpy", b"pyarrow", b"numba", b"rich"}


def test_mining_loads_neither_pandas_nor_spark(shop):
    assert imported_by("mine", "shop.csv", "--quiet") & {b"numba", b"pandas", b"pyspark"} == {b"numba"}


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        (InputError("no item \x1b[2J[bold]"), 2, "Error: no item \\x1b[2J[bold]\n"),
        (LimitError("far " * 99 + "too large"), 3, "far " * 99 + "too large"),
        (InputError("no s3://name:hush@bucket/a"), 2, "no s3://***@bucket/a"),
        (MemoryError(), 3, "memory"),
        (OSError("No space left"), 1, "No space left"),
        (BrokenPipeError("to Spark"), 1, "to Spark"),
    ],
)
def test_failures_have_their_exit_codes_even_when_quiet(run, monkeypatch, error, code, words):
    def mine(data, **options):
        raise error

    monkeypatch.setitem(vars(sparkrules), "mine", mine)
    outcome = run("mine shop.csv --quiet")
    assert outcome[:2] == (code, "")
    assert words in outcome.err


def test_output_is_utf_8_whatever_the_locale(shop):
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "LC_ALL": "C"}
    done = subprocess.run([*PROGRAM, "mine", "shop.csv"], capture_output=True, env=environment, check=True)
    assert "salsa ⇔ tortilla chips" in done.stdout.decode()
    assert b"\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("format", ["table", "jsonl"])
def test_a_closed_pipe_is_no_failure_and_loses_no_output(shop, format):
    words = ["mine", "shop.csv", "--quiet", "--format", format, "-o", "out"]
    with subprocess.Popen([*PROGRAM, *words], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert len(sparkrules.load("out"))


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_runs_the_clean_up(shop, number):
    code = """if True:
        import signal, time, sparkrules.cli
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A test run in the background ignores it.
        def mine(data):
            try:
                print("started", flush=True)
                for _ in range(600):  # A signal just before a sleep starts is handled only after it.
                    time.sleep(0.1)
            finally:
                print("released")
        sparkrules.mine = mine
        sparkrules.cli.main()
    """
    with subprocess.Popen([sys.executable, "-c", code, "mine", "x"], stdout=PIPE, stderr=PIPE, text=True) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == ("released\n", 128 + number)
        assert "Traceback" not in process.stderr.read()


@posix
@pytest.mark.parametrize("output", ["out", "out.csv"])
@pytest.mark.parametrize("dropped", [True, False])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_whose_exception_is_lost_still_stops_the_run(run, shop, monkeypatch, number, dropped, output):
    rules = sparkrules.mine("shop.csv", top=1)

    def mine(data, **options):
        try:
            signal.raise_signal(number)
        except BaseException:
            if not dropped:
                raise ImportError("A module could not start.") from None
        return rules

    monkeypatch.setitem(vars(sparkrules), "mine", mine)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert run(f"mine shop.csv -o {output}").code == 128 + number
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert not (shop / output).exists()


@posix
def test_a_terminal_gets_a_progress_display_and_the_result_stays_clean(shop):
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*PROGRAM, "mine", "shop.csv"], stdout=PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"Result:" not in shown:
            shown += os.read(screen, 4096)
        result = process.stdout.read()
    os.close(screen)
    assert b"Working" in shown
    assert b"Level " in shown
    assert shown.count(b"\x1b[?25l") == shown.count(b"\x1b[?25h") == 1  # The cursor comes back.
    assert result.startswith(b"rule ")
    assert b"\x1b" not in result
