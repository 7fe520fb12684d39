"""Two questions that the tests of `mine` can answer beside its search: does this rule hold, and what has changed?"""

from collections.abc import Sequence
from typing import Any, Unpack

from sparkrules.api.calls import item_space, search
from sparkrules.api.keywords import Adjust, Also, Data, Items, Limit, Measure, Number, given, public
from sparkrules.api.results import Result
from sparkrules.api.sides import joint_vocabulary, opened_sides
from sparkrules.options.commands import CompareOptions, ExplainOptions
from sparkrules.options.common import InputKeywords
from sparkrules.results.labels import labelled
lazy from sparkrules.significance import comparison, explanation


class Explanation(Result[dict[str, Any]]):
    """One row: a rule with its counts and measures, and a `verdict` in words. `extras["tests"]` has each test."""

    kind = "explanation"

    @property
    def verdict(self) -> str:
        """Whether the rule holds, or else what explains it."""
        return self.table["verdict"][0].as_py()


class Comparison(Result[dict[str, Any]]):
    """A row for each item or rule that changed, strongest first, with its values on both sides."""

    kind = "comparison"

    @property
    def changed(self) -> bool:
        """Whether anything changed."""
        return bool(self.table["changed"].to_numpy().any())


@public(ExplainOptions)
def explain(
    data: Data,
    *,
    antecedent: Items = (),
    consequent: str | int | None = None,
    negative: bool = False,
    alpha: Number = 0.05,
    max_ln_p: float | None = None,
    adjust: Adjust = "auto",
    within: str | Sequence[str] = (),
    taxonomy: Data = None,
    exclude: Items = (),
    also: Also = None,
    **shared: Unpack[InputKeywords],
) -> Explanation:
    """Put one rule through the tests of `mine`, and say whether it holds or what explains it.

    Parameters
    ----------
    data
        Any input that `mine` takes.
    antecedent, consequent
        The items on the left of the rule, and the one on the right. Both are needed.
    negative
        The rule concludes the absence of the consequent.

    Returns
    -------
    The rule with its `verdict`. `summary["tests"]` has each test with its limit, and `summary["examples"]` the keys of
    some transactions that fit the rule.

    Examples
    --------
    >>> sr.explain("examples/shop.csv", antecedent="milk", consequent="bananas").verdict[:25]
    'Large baskets explain it:'
    """
    options = ExplainOptions.parse(given(locals(), "data"))
    return Explanation.of(search(explanation.explain, data, options))


@public(CompareOptions)
def compare(
    first: Data,
    second: Data = None,
    *,
    split: str | None = None,
    unchanged: bool = False,
    top: Limit | None = None,
    alpha: Number = 0.05,
    max_ln_p: float | None = None,
    max_length: Limit | None = None,
    adjust: Adjust = "auto",
    taxonomy: Data = None,
    measure: Measure = "fisher",
    min_score: float | None = None,
    min_count: int | None = None,
    min_support: Number | None = None,
    min_confidence: Number | None = None,
    min_lift: Number | None = None,
    antecedent: Items = (),
    consequent: Items = (),
    exclude: Items = (),
    **shared: Unpack[InputKeywords],
) -> Comparison:
    """Find the items and rules that differ between two periods or segments.

    The rules are those that `mine` gives on either side alone, so its keywords choose them.

    Parameters
    ----------
    first, second
        Two inputs of any kind that `mine` takes, or only the first with `split`.
    split
        A condition such as "day >= 2025-01-01". The transactions that meet it are the second side.
    unchanged
        Also give the compared rules that did not change.
    alpha
        The accepted chance that unchanged data shows any change at all.

    Returns
    -------
    The changes, strongest first. `summary["sides"]` has the size of each side, and the items that only it has.

    Examples
    --------
    >>> sales = {"transaction": "invoice", "item": "product"}
    >>> sr.compare("examples/shop_sales.csv", split="branch = beach", **sales)[0]["consequent"]
    ('sun cream',)
    """
    options = CompareOptions.parse(given(locals(), "first", "second"))
    with opened_sides(first, second, options) as (whole, sides, options, run):
        space = item_space(whole, options, joint_vocabulary(sides[0].vocabulary, sides[1].vocabulary))
        changes = comparison.compare(whole, sides, space, options, run)
        return Comparison.of(labelled(changes, whole.labels, sides[1].labels))
