"""A real standalone cluster: a master and two worker processes, whose Python has no packages."""

import shutil
import subprocess
import venv
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path

from tests.cluster.processes import ROOT, Process, clean_environment, kill, path_with, run


class Cluster:
    """`python` has sparkrules, at least through `python_path`, and the pyspark whose scripts run the cluster."""

    def __init__(self, folder, python, archive, python_path=""):
        self.folder, self.python, self.archive, self.python_path = folder, python, archive, python_path
        self.home = Path(run(python, "-c", "import pyspark; print(pyspark.__path__[0])").strip())
        self.bare = folder / "bare"
        self.workers = []
        self._numbers = count()

    @contextmanager
    def running(self):
        venv.create(self.bare, symlinks=True)
        for package in ("sparkrules", "numba", "numpy", "pyarrow"):
            command = [self.bare / "bin/python", "-c", f"import {package}"]
            tried = subprocess.run(command, cwd=self.folder, env=self.environment(), capture_output=True, text=True)
            assert f"No module named '{package}'" in tried.stderr
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, self.folder / "work", ignore_errors=True)
            self.master = stack.enter_context(self._daemon("master.Master", "--port", 0))
            self.url = self.master.wait_for(r"Starting Spark master at (spark://127\.0\.0\.1:\d+)")[1]
            for number in range(2):
                room = ["--cores", 1, "--memory", "2g", "--work-dir", self.folder / "work" / str(number)]
                self.workers.append(stack.enter_context(self._daemon("worker.Worker", *room, self.url)))
            for worker in self.workers:
                worker.wait_for("Successfully registered with master")
            yield self

    def environment(self, **more):
        """What the machines of the cluster have."""
        scratch = self.folder / "work/scratch"
        scratch.mkdir(parents=True, exist_ok=True)
        # These JVMs are short-lived, and some are killed before they can tidy up.
        java = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={scratch}"
        return clean_environment(
            PATH=path_with(self.bare / "bin"),
            SPARK_HOME=self.home,
            SPARK_LOCAL_DIRS=scratch,
            JAVA_TOOL_OPTIONS=java,
            **more,
        )

    @cached_property
    def installed(self):
        """The Python of the archive, unpacked once. It spares each job of the tests a copy for each executor."""
        folder = self.folder / "work/installed"
        folder.mkdir()
        run("tar", "-xf", self.archive, "-C", folder)
        return folder / "bin/python"

    def submit(self, *arguments, python=None):
        """spark-submit, as the docs show it: with the archive, unless `python` names one on the workers."""
        command = [self.home / "bin/spark-submit", "--master", self.url, "--total-executor-cores", 2]
        command += ["--properties-file", ROOT / "conf/spark.conf", "--conf", "spark.ui.enabled=false"]
        command += ["--conf", "spark.driver.host=127.0.0.1"]
        environment = self.environment(
            PYSPARK_DRIVER_PYTHON=self.driver_python(), PYSPARK_PYTHON=python or "./environment/bin/python"
        )
        if python is None:
            command += ["--archives", f"{self.archive}#environment"]
        return Process([*command, *arguments], self._log("submit"), environment)

    def kill_an_executor(self):
        """One that has run Python tasks, so that it holds cached rows."""
        executors = [child for worker in self.workers for child in worker.popen.children() if _runs_python(child)]
        assert "CoarseGrainedExecutorBackend" in " ".join(executors[0].cmdline())
        kill([executors[0], *executors[0].children(recursive=True)])

    def unpacked(self):
        """The archive, as each executor so far has unpacked it."""
        return sorted(self.folder.glob("work/*/app-*/*/environment"))

    def clear(self):
        for application in self.folder.glob("work/*/app-*"):
            shutil.rmtree(application, ignore_errors=True)

    def driver_python(self):
        """Spark would pass a PYTHONPATH of spark-submit's on to the executors, so only the driver's Python sets it."""
        script = self.folder / "driver-python"
        more = f":{self.python_path}" if self.python_path else ""
        script.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH{more}" exec "{self.python}" "$@"\n')
        script.chmod(0o755)
        return script

    def _daemon(self, name, *arguments):
        command = [self.home / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", "127.0.0.1"]
        # A daemon's web page cannot be switched off. It takes a free port on loopback.
        environment = self.environment(SPARK_DAEMON_JAVA_OPTS="-Dspark.master.rest.enabled=false")
        return Process([*command, "--webui-port", 0, *arguments], self._log(name), environment)

    def _log(self, name):
        return self.folder / f"{next(self._numbers)}-{name}.log"


def _runs_python(executor):
    return any("pyspark.daemon" in child.cmdline() for child in executor.children())
