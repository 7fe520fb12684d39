"""Imports run one way, in the order of the architecture page."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_modules_import_only_from_their_own_layer_and_earlier_ones():
    rows = re.findall(
        r"^\| (`\w+(?:/|\.py)`.*?) \|", (ROOT / "docs" / "architecture.md").read_text("utf-8"), re.MULTILINE
    )
    layers = {name: number for number, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}
    checked = 0
    for path in (ROOT / "sparkrules").rglob("*.py"):
        own = path.relative_to(ROOT / "sparkrules").parts[0].removesuffix(".py")
        for statement in [] if own.startswith("__") else ast.parse(path.read_text("utf-8")).body:
            if isinstance(statement, ast.ImportFrom) and statement.module.startswith("sparkrules."):
                assert layers[statement.module.split(".")[1]] <= layers[own], f"{path} imports {statement.module}"
                checked += 1
    assert checked > 100
