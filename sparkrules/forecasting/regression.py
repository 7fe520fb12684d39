"""The three least-squares equations of Yi, Lu and Liu (2011). They describe the counted range, and nothing below it."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.special import fdtrc

from sparkrules.core.arrays import Floats

EQUATIONS: dict[str, Callable[[Floats, Floats], list[Floats]]] = {
    "b0 + b1/s + b2/c + b3/s² + b4/c²": lambda s, c: [1 / s, 1 / c, s**-2, c**-2],
    "b0 + b1/√s + b2/√c + b3/s + b4/c": lambda s, c: [s**-0.5, c**-0.5, 1 / s, 1 / c],
    "b0 + b1·s + b2·c + b3/s + b4/c": lambda s, c: [s, c, 1 / s, 1 / c],
}
NO_FIT = (
    "These points fix no equation. A fit needs six or more, with three supports and three confidences that vary apart."
)


def fit_equations(supports: Floats, confidences: Floats, rules: Floats) -> list[dict[str, Any]]:
    """All three, or none when the points cannot fix five coefficients."""
    if len(rules) < 6:
        return []
    total, freedom, equations = float(((rules - rules.mean()) ** 2).sum()), len(rules) - 5, []
    for number, (formula, terms) in enumerate(EQUATIONS.items(), 1):
        design = np.column_stack([np.ones(len(rules)), *terms(supports, confidences)])
        scales = np.abs(design).max(axis=0)
        scaled, _, rank, _ = np.linalg.lstsq(design / scales, rules, rcond=1e-13)
        if rank < 5:
            return []
        residual = float(((design / scales @ scaled - rules) ** 2).sum())
        # What is left of a perfect fit is rounding.
        residual = min(residual, total) if residual > 1e-20 * float(rules @ rules) else 0.0
        f = (total - residual) / 4 / (residual / freedom) if residual else None
        equations.append(
            {
                "equation": number,
                "formula": formula,
                "coefficients": (scaled / scales).tolist(),
                "r": (1 - residual / total) ** 0.5 if total else None,
                "f": f,
                "p": None if f is None else float(fdtrc(4, freedom, f)),
            }
        )
    best = max(equations, key=lambda equation: equation["r"] or 0)
    return [{**equation, "chosen": equation is best} for equation in equations]
