"""Finds the Spark session to use. A caller's is never stopped or reconfigured; one started here lasts until exit."""

import atexit
import os
import re
import shutil
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from functools import cache
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
lazy from py4j.protocol import Py4JError
lazy from pyspark import SparkConf, SparkContext
lazy from pyspark.java_gateway import launch_gateway

from sparkrules.core import signals
from sparkrules.core.run import Run, log
from sparkrules.core.scrubbing import scrubbed_log
from sparkrules.errors import InputError
from sparkrules.options.common import RunOptions

#: What a JVM that was started here prints, line by line, at DEBUG.
jvm_log = scrubbed_log("pyspark.jvm")
_CONNECT_SECONDS = 15


def session_for(options: RunOptions, run: Run, given: SparkSession | None = None) -> SparkSession:
    """The given session, which is a DataFrame's, else the running one, else a new one."""
    spark = given or running_session()
    if options.remote and (spark is None or is_connect(spark)):
        return given or _connect(options.remote)
    if spark is None:
        return _start(options.master, run)
    if options.remote or options.master:
        master = "Spark Connect" if is_connect(spark) else spark.sparkContext.master
        if options.master != master:
            raise InputError(
                f"This process already has a Spark session on {master}, so it cannot use "
                f"{options.master or 'a Spark Connect server'}. Leave out --master and --remote, or stop that session."
            )
    return spark


def default_session() -> SparkSession:
    return session_for(RunOptions(), Run())


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def executor_cores(spark: SparkSession) -> int:
    if not is_connect(spark):
        return spark.sparkContext.defaultParallelism
    # A range has a partition for each core, and its only row lands in the last.
    return spark.range(1).selectExpr("spark_partition_id()").collect()[0][0] + 1


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr if java else ""
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    if not version or int(version[1]) < 17:
        found = f"Java {version[1]}" if version else "no Java"
        raise InputError(
            f"Spark needs Java 17 or later, and {'JAVA_HOME' if home else 'PATH'} has {found}. Install it (on Debian: "
            "apt install openjdk-17-jre-headless) and point JAVA_HOME at it, or use --engine local, which needs none."
        )


def running_session() -> SparkSession | None:
    try:
        return SparkSession.active()
    except PySparkException:
        return None


@cache
def _connect(url: str) -> SparkSession:
    try:
        import grpc
        from pyspark.sql.connect.client.core import DefaultChannelBuilder
    except ImportError:
        raise InputError(
            "Spark Connect needs pyspark's client for it. In the sparkrules folder: pip install '.[connect]'"
        ) from None
    try:
        address = DefaultChannelBuilder(url)
    except ValueError:
        raise InputError("--remote must be a Spark Connect URL, such as sc://localhost:15002.") from None
    try:
        # Spark's client would retry in silence for ten minutes.
        with address.toChannel() as channel:
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
    except grpc.FutureTimeoutError:
        raise InputError(f"No Spark Connect server answers at {address.endpoint}. Check --remote.") from None
    spark = SparkSession.builder.remote(url).create()
    atexit.register(_stop, spark)
    return spark


def _start(master: str | None, run: Run) -> SparkSession:
    if "SPARK_REMOTE" in os.environ and not master:
        return _connect(os.environ["SPARK_REMOTE"])
    if "PYSPARK_GATEWAY_PORT" in os.environ:  # spark-submit has started the JVM, with the operator's settings and logs.
        spark = (SparkSession.builder.master(master) if master else SparkSession.builder).getOrCreate()
    else:
        require_java()
        spark = _launch(master or f"local[{run.threads}]", run)
    signals.watch_again()
    atexit.register(_stop, spark)
    return spark


def _launch(master: str, run: Run) -> SparkSession:
    log.info(f"Starting Spark on {master}.")
    conf = SparkConf().setMaster(master).setAppName("sparkrules").set("spark.ui.showConsoleProgress", "false")
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
        conf.setExecutorEnv("PYTHONPATH", os.pathsep.join(filter(None, paths)))
        conf.set("spark.driver.host", "127.0.0.1").set("spark.ui.enabled", "false")
        conf.set("spark.driver.memory", f"{max(1024, run.budget.limit >> 20)}m")
        # G1 never moves an array of half a region or more, so cached blocks would fragment a heap that still has room.
        conf.set("spark.driver.defaultJavaOptions", "-XX:G1HeapRegionSize=32m")

    # The JVM would write into standard output, which carries the result.
    reading, writing = os.pipe()
    complaints: deque[str] = deque(maxlen=1)
    relay = threading.Thread(target=_relay, args=(reading, complaints), daemon=True)
    relay.start()
    try:
        try:
            gateway = SparkContext._gateway or launch_gateway(conf, {"stdout": writing, "stderr": writing})
        finally:
            os.close(writing)
        SparkContext(conf=conf, gateway=gateway)
        return SparkSession.builder.getOrCreate()
    except (PySparkException, Py4JError) as error:
        relay.join(1)
        said = complaints[0] if complaints else str(error).split("\n\tat ")[0]
        raise InputError(f"Spark could not start on {master}. Check --master. Spark said: {said}") from None


def _relay(pipe: int, complaints: deque[str]) -> None:
    with open(pipe, errors="replace") as lines:
        for line in map(str.rstrip, lines):
            jvm_log.debug(line)
            if "has not accepted any resources" in line:
                log.info("Waiting for the cluster: no worker has offered cores and memory yet.")
            elif re.match(r"Exception in thread|Error: ", line):
                complaints.append(line)


def _stop(spark: SparkSession) -> None:
    with suppress(Exception):  # The JVM or the server may be gone already.
        spark.stop()
