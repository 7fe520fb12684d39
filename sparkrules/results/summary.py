"""The part of a summary that every command has."""

from typing import Any

from sparkrules.counting.dataset import Dataset
from sparkrules.running import Run


def summarise(command: str, dataset: Dataset, run: Run, **facts: Any) -> dict[str, Any]:
    source = {**dataset.summary, "transactions": dataset.rows, "items": len(dataset.vocabulary)}
    if dataset.vocabulary.column_names:
        source["ranges"] = dataset.vocabulary.ranges
    common = {"command": command, "engine": dataset.engine_name, "seconds": round(run.seconds, 3), "input": source}
    return {**common, "steps": [], "notes": [], **facts}


def step(name: str, removed: int, why: str) -> dict[str, Any]:
    return {"step": name, "removed": int(removed), "why": why}
