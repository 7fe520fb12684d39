"""The life of a command's process: streams, signals and exit codes."""

import atexit
import gc
import io
import os
import re
import signal
import sys
from collections.abc import Sequence

import click

from sparkrules.cli.commands import program
from sparkrules.cli.streams import ClosedPipeError, say
from sparkrules.core import signals
from sparkrules.errors import InputError, LimitError, SparkrulesError


def main(argv: Sequence[str] | None = None) -> None:
    """Run one command. It returns when the command is done, and raises SystemExit with the code of a failure.

    Without `argv` it reads `sys.argv`, and takes the process to be its own.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if argv is None:
        # Imports make many objects that live to the end. Searching them for cycles slows a short run, so the
        # collector rests until a command starts its work.
        gc.disable()
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Arrow's own allocator is no faster here, and holds tens of megabytes more, which count against --memory.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        # No command multiplies large matrices, and each of OpenBLAS's threads would spin for a while after its start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with signals.watching():
        try:
            code = _exit_code(list(sys.argv[1:] if argv is None else argv), own_process=argv is None)
        except Exception:
            # A signal can surface as any error: of an import that it cut short, for one.
            if not signals.received():
                raise
        if number := signals.received():
            code = 128 + number
    if code:
        raise SystemExit(code)


def _exit_code(arguments: list[str], own_process: bool) -> int:
    try:
        # Python keeps bytes that it cannot decode as lone surrogates, which Arrow takes in no name or path.
        if undecoded := [word for word in arguments if re.search("[\ud800-\udfff]", word)]:
            raise InputError(f"{undecoded[0]!r} is not UTF-8. Set the terminal to UTF-8, or rename the file.")
        with program.make_context("sparkrules", arguments, obj=own_process) as context:
            program.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except SparkrulesError as error:
        say(f"Error: {error.command_line_message}")
        return error.exit_code
    except MemoryError:
        say("Error: The machine ran out of memory. Use stricter thresholds or a shorter --max-length.")
        return LimitError.exit_code
    except KeyboardInterrupt:
        say("Interrupted.")
        return 128 + signal.SIGINT
    except ClosedPipeError:
        # The reader of standard output has all that it wants. Python's last flush must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"Error: {error}")
        return 1
    return 0
