"""Results in the layout of mlxtend's two tables, which hold a frozenset for each list of items."""

import numpy as np
import pandas as pd
import pyarrow as pa


def itemset_frame(table: pa.Table) -> pd.DataFrame:
    return pd.DataFrame({"support": table["support"].to_numpy(), "itemsets": _sets(table["items"])})


def rule_frame(table: pa.Table, rows: int) -> pd.DataFrame:
    """mlxtend has no negation, so the absence of `tea` becomes the item `¬tea`."""
    both, left, right = (table[name].to_numpy() / rows for name in ("count", "antecedent_count", "consequent_count"))
    confidence, lift, leverage = (table[name].to_numpy() for name in ("confidence", "lift", "leverage"))
    consequents, negated = _sets(table["consequent"]), table["negated"].to_numpy()
    consequents[negated] = [frozenset(f"¬{item}" for item in items) for items in consequents[negated]]
    return pd.DataFrame(
        {
            "antecedents": _sets(table["antecedent"]),
            "consequents": consequents,
            "antecedent support": left,
            "consequent support": right,
            "support": both,
            "confidence": confidence,
            "lift": lift,
            "representativity": np.ones(len(table)),
            "leverage": leverage,
            "conviction": _ratio(1 - right, 1 - confidence, np.inf),
            "zhangs_metric": _ratio(leverage, np.maximum(both * (1 - left), left * (right - both)), 0),
            "jaccard": _ratio(both, left + right - both, np.nan),
            "certainty": _ratio(confidence - right, 1 - right, 0),
            "kulczynski": (confidence + _ratio(both, right, np.nan)) / 2,
        }
    )


def _sets(lists: pa.ChunkedArray) -> np.ndarray:
    # Through NumPy, equal names share one Python string.
    return np.fromiter((frozenset(items.tolist()) for items in lists.to_pandas()), object, len(lists))


def _ratio(above: np.ndarray, below: np.ndarray, over_zero: float) -> np.ndarray:
    return np.divide(above, below, out=np.full(len(above), float(over_zero)), where=below != 0)
