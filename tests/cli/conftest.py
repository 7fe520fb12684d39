import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from sparkrules.cli import main

ROOT = Path(__file__).resolve().parents[2]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Work in a scratch folder that holds the example files."""
    for path in (ROOT / "examples").glob("*.csv"):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return tmp_path


@pytest.fixture
def run(shop, capsys):
    """Run a command in this process."""

    def run(line, *more):
        code = 0
        try:
            main([*line.split(), *more])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run
