"""Significant, non-redundant association rules, on a laptop or a Spark cluster."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparkrules.errors import InputError, LimitError, SparkrulesError

if TYPE_CHECKING:
    from sparkrules.api import basis, forecast, itemsets, mine, read
    from sparkrules.applying.evaluation import evaluate
    from sparkrules.results.result import load

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "LimitError",
    "SparkrulesError",
    "basis",
    "evaluate",
    "forecast",
    "itemsets",
    "load",
    "mine",
    "read",
]
_OUTSIDE_API = {"evaluate": "sparkrules.applying.evaluation", "load": "sparkrules.results.result"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that importing the package costs neither Numba nor Arrow.
    if name in __all__:
        return getattr(import_module(_OUTSIDE_API.get(name, "sparkrules.api")), name)
    raise AttributeError(f"module 'sparkrules' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
