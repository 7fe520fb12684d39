"""Runs the python and sh blocks of each page, in order, in a folder that holds only the examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def case(page):
    on_spark = any(re.search(r"pyspark|sparkrules\.spark|engine.{1,3}spark|to_spark", code) for _, code in blocks(page))
    return pytest.param(page, id=page.name, marks=[pytest.mark.spark] if on_spark else [])


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page)])
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    shell = "__import__('subprocess').run(['bash', '-euc', {!r}], check=True)"
    script = "\n".join(code if language == "python" else shell.format(code) for language, code in blocks(page))
    (tmp_path / "page.py").write_text(script, "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
