"""Significant, non-redundant association rules, on a laptop or a Spark cluster."""

from sparkrules.errors import InputError, LimitError, SparkrulesError

# Lazy, so that importing the package costs neither Numba nor Arrow.
lazy from sparkrules.api.commands import basis, evaluate, forecast, itemsets, load, mine, read
lazy from sparkrules.api.questions import Comparison, Explanation, compare, explain
lazy from sparkrules.api.results import Evaluation, Forecast, Itemsets, Recommendations, Result
lazy from sparkrules.api.rules import Rules, Themes
lazy from sparkrules.data.dataset import Dataset
lazy from sparkrules.results.rows import Itemset, Rule

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "Dataset",
    "Evaluation",
    "Explanation",
    "Forecast",
    "InputError",
    "Itemset",
    "Itemsets",
    "LimitError",
    "Recommendations",
    "Result",
    "Rule",
    "Rules",
    "SparkrulesError",
    "Themes",
    "basis",
    "compare",
    "evaluate",
    "explain",
    "forecast",
    "itemsets",
    "load",
    "mine",
    "read",
]


def __dir__() -> list[str]:
    return __all__
