"""pyspark 3.5 on a cluster of its own, with sparkrules installed from a wheel and packed from there."""

import sys

import pytest

import sparkrules
from tests.cluster.processes import ROOT, environment_with, run
from tests.cluster.standalone import Cluster

pytestmark = pytest.mark.compatibility


@pytest.fixture(scope="module")
def old_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark35")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    python = environment_with("spark35", f"{wheel}[spark,pack]", "pyspark==3.5.*")
    # A kept environment has an earlier build under the same version number.
    environment_with("spark35", "--force-reinstall", "--no-deps", wheel)
    run(python.with_name("sparkrules"), "pack", "-o", "env.tar.gz", cwd=folder)
    with Cluster(folder, python, folder / "env.tar.gz").running() as cluster:
        yield cluster
    cluster.archive.unlink()


def test_t40(old_cluster, t40, t40_rules, tmp_path):
    old_cluster.submit(ROOT / "jobs/mine.py", t40, "-o", tmp_path / "rules").finish()
    result = sparkrules.load(tmp_path / "rules")
    assert result.summary["engine"] == "spark"
    assert result.to_arrow().to_pylist() == t40_rules.to_pylist()


def test_paths_frames_and_models(old_cluster, tmp_path):
    checks = ROOT / "tests/cluster/drivers/same_results.py"
    output = old_cluster.submit(checks, tmp_path, python=old_cluster.installed).finish()
    assert "passed check_pipeline" in output
    assert "Checked on Spark 3.5." in output
