"""Programs that the tests start, watch and stop. All that listens does so on loopback."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 600


def clean_environment(**more):
    """This process's environment, less all that tells Python or Spark where things are."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "PYSPARK", "SPARK", "AIRFLOW", "NUMBA", "VIRTUAL_ENV"))
    }
    return {**inherited, "SPARK_LOCAL_IP": "127.0.0.1", **{name: str(value) for name, value in more.items()}}


def path_with(folder):
    """A PATH on which `folder` has the first Python."""
    java = shutil.which("java", path=os.path.join(home, "bin") if (home := os.environ.get("JAVA_HOME")) else None)
    if java is None:
        pytest.fail("Spark needs Java 17. On Debian: apt install openjdk-17-jre-headless", pytrace=False)
    return os.pathsep.join([str(folder), os.path.dirname(java), os.defpath])


def run(*command, cwd=None, **environment):
    """What a program prints. It must succeed."""
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=clean_environment(**environment), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


class Process:
    """A program with its output in a file. Leaving the `with` block kills it and its descendants."""

    def __init__(self, command, log, environment):
        self.log = log
        with log.open("w") as stream:
            self.popen = psutil.Popen(
                list(map(str, command)),
                cwd=log.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def family(self):
        return [self.popen, *self.popen.children(recursive=True)] if self.popen.poll() is None else []

    def wait_for(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while True:
            running = self.popen.poll() is None
            if found := re.search(pattern, self.output, re.MULTILINE):
                return found
            assert running, f"It ended without {pattern!r}:\n{self.output[-6000:]}"
            assert time.monotonic() < deadline, f"No {pattern!r} in:\n{self.output[-6000:]}"
            time.sleep(0.02)

    def finish(self, code=0):
        """The output, once the program has ended with this exit code."""
        with self:
            assert self.popen.wait(PATIENCE) == code, self.output[-6000:]
        return self.output

    def kill(self):
        # pyspark's daemon leaves the process group, and an orphan leaves the family.
        kill(self.family())
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def environment_with(name, *requirements, python=sys.executable):
    """The Python of a virtual environment of its own. It is kept in a git-ignored folder, for the next run."""
    version = run(python, "-c", "import sys; print(sys.implementation.cache_tag)").strip()
    folder = ROOT / ".venvs" / f"{name}-{version}"
    if not folder.exists():
        run(python, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "--no-compile", *requirements)
    return folder / "bin/python"
