"""A cluster of its own, with sparkrules installed from a wheel and packed from there."""

import sys

import pytest

import sparkrules
from tests.cluster.processes import ROOT, environment_with, run
from tests.cluster.standalone import Cluster

pytestmark = pytest.mark.compatibility


@pytest.fixture(scope="module")
def wheel_cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    python = environment_with("wheel", f"{wheel}[spark,pack]")
    # A kept environment has an earlier build under the same version number.
    environment_with("wheel", "--force-reinstall", "--no-deps", wheel)
    run(python.with_name("sparkrules"), "pack", "-o", "env.tar.gz", cwd=folder)
    with Cluster(folder, python, folder / "env.tar.gz").running() as cluster:
        yield cluster
    cluster.archive.unlink()


def test_t40(wheel_cluster, t40, t40_rules, tmp_path):
    wheel_cluster.submit(ROOT / "jobs/mine.py", t40, "-o", tmp_path / "rules").finish()
    result = sparkrules.load(tmp_path / "rules")
    assert result.summary["engine"] == "spark"
    assert result.to_arrow().to_pylist() == t40_rules.to_pylist()


def test_paths_frames_and_models(wheel_cluster, tmp_path):
    checks = ROOT / "tests/cluster/drivers/same_results.py"
    output = wheel_cluster.submit(checks, tmp_path, python=wheel_cluster.installed).finish()
    assert "passed check_pipeline" in output
