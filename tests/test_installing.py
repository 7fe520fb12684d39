import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_importing_loads_nothing_heavy():
    code = "import sys, sparkrules, sparkrules.cli; print({'numba', 'numpy', 'pyarrow', 'pyspark'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "set()"


@pytest.mark.compatibility
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_mines_outside_the_checkout(source, shared, tmp_path):
    def run(*words):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(words, cwd=tmp_path, env=variables, text=True)

    venv.create(tmp_path / "env", with_pip=True)
    pip, package = tmp_path / "env" / "bin" / "pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", ROOT)
        (package,) = tmp_path.glob("sparkrules_miner-*.whl")
    run(pip, "install", package)
    lines = run(pip.with_name("sparkrules"), "mine", shared / "data" / "t40.dat.gz", "--format", "jsonl").splitlines()
    assert len(lines) == 100
    assert json.loads(lines[0])["ln_p"] < -4000
