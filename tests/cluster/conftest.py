import sys

import pytest

import sparkrules
from tests.cluster.processes import ROOT, run
from tests.cluster.standalone import Cluster


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Packed from the checkout."""
    folder = tmp_path_factory.mktemp("packed")
    run(sys.executable, "-m", "sparkrules", "pack", "-o", "env.tar.gz", cwd=folder, PYTHONPATH=ROOT)
    yield folder / "env.tar.gz"
    (folder / "env.tar.gz").unlink()


@pytest.fixture(scope="session")
def running_cluster(tmp_path_factory, archive):
    with Cluster(tmp_path_factory.mktemp("cluster"), sys.executable, archive, ROOT).running() as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.clear()


@pytest.fixture(scope="session")
def t40(shared):
    return shared / "data/t40.dat.gz"


@pytest.fixture(scope="session")
def t40_rules(t40):
    rules = sparkrules.mine(t40, engine="local").to_arrow()
    assert len(rules) >= 100
    return rules
