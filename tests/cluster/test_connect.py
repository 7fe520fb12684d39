import socket
import sys

import pytest

import sparkrules
from tests.cluster.processes import ROOT, Process, clean_environment

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def remote(running_cluster):
    """A Connect server on the cluster, whose workers have the archive unpacked at one path."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = ["spark.connect.grpc.binding.address=127.0.0.1", f"spark.connect.grpc.binding.port={port}"]
    arguments = [word for setting in [*settings, "spark.log.level=INFO"] for word in ("--conf", setting)]
    arguments += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with running_cluster.submit(*arguments, python=running_cluster.installed) as server:
        server.wait_for("Spark Connect server started")
        yield f"sc://127.0.0.1:{port}"


def client(folder, *arguments):
    """It has no Java."""
    environment = clean_environment(PYTHONPATH=ROOT, PATH=folder, JAVA_HOME=folder)
    return Process([sys.executable, *arguments], folder / "client.log", environment).finish()


def test_t40_from_the_command_line(remote, t40, t40_rules, tmp_path):
    client(tmp_path, "-m", "sparkrules", "mine", t40, "--remote", remote, "-o", "rules")
    result = sparkrules.load(tmp_path / "rules")
    assert result.summary["engine"] == "spark"
    assert result.to_arrow().to_pylist() == t40_rules.to_pylist()


def test_paths_frames_and_models(remote, tmp_path):
    assert "passed check_pipeline" in client(tmp_path, ROOT / "tests/cluster/drivers/same_results.py", tmp_path, remote)
