"""The commands, as Python functions. Each imports its own algorithm, so that it loads no other's kernels."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, Unpack

from sparkrules.api.calls import search
from sparkrules.api.destination import Destination
from sparkrules.api.engine_choice import read_dataset
from sparkrules.api.keywords import Adjust, Also, Data, Items, Limit, Location, Measure, Number, given, public
from sparkrules.api.locations import place_of
from sparkrules.api.questions import Comparison, Explanation
from sparkrules.api.results import Evaluation, Forecast, Itemsets, Recommendations, Result
from sparkrules.api.rules import Rules, Themes
from sparkrules.core.run import Run
from sparkrules.data.dataset import Dataset
from sparkrules.options.commands import BasisOptions, EvaluateOptions, ForecastOptions, ItemsetOptions, MineOptions
from sparkrules.options.common import InputKeywords, StratifiedOptions
from sparkrules.options.output import WriteOptions
from sparkrules.results.storage import folders
lazy from sparkrules.applying import evaluation
lazy from sparkrules.bases.basis import find_basis
lazy from sparkrules.forecasting.forecast import make_forecast
lazy from sparkrules.itemset_search.itemsets import find_itemsets
lazy from sparkrules.significance.mine import mine_dataset

Redundancy = Literal["strict", "robust", "specialisation", "classic", "none"]
#: A minimum support and a minimum confidence.
Point = tuple[Number, Number]


@public(StratifiedOptions)
def read(data: Data, *, within: str | Sequence[str] = (), **shared: Unpack[InputKeywords]) -> Dataset:
    """Read and encode an input once, to mine it many times.

    Parameters
    ----------
    data
        A path, an iterable of baskets, a pandas, Polars, Arrow or Spark table, or a SciPy or NumPy matrix.

    Returns
    -------
    A data set to pass as `data`. It keeps the reading options, and later calls cannot change them. On Spark, `close()`
    or a `with` block releases the cached rows.

    Examples
    --------
    >>> with sr.read("examples/shop_sales.csv", transaction="invoice", item="product") as sales:
    ...     rules = sr.mine(sales)
    """
    options = StratifiedOptions.parse(given(locals(), "data"))
    return read_dataset(data, options, Run(options.threads, options.memory))


@public(MineOptions)
def mine(
    data: Data,
    *,
    top: Limit | None = None,
    alpha: Number = 0.05,
    max_ln_p: float | None = None,
    redundancy: Redundancy = "strict",
    max_length: Limit | None = None,
    per_item: int | None = None,
    adjust: Adjust = "auto",
    taxonomy: Data = None,
    negative: bool = False,
    only_negative: bool = False,
    measure: Measure = "fisher",
    min_score: float | None = None,
    min_count: int | None = None,
    min_support: Number | None = None,
    min_confidence: Number | None = None,
    min_lift: Number | None = None,
    antecedent: Items = (),
    consequent: Items = (),
    exclude: Items = (),
    within: str | Sequence[str] = (),
    also: Also = None,
    **shared: Unpack[InputKeywords],
) -> Rules:
    """Find the rules that chance cannot explain and that say something new. No threshold is needed.

    Parameters
    ----------
    data
        A path, an iterable of baskets, a pandas, Polars, Arrow or Spark table, a matrix, or a data set from `read`.
    top
        Keep the best so many rules, with ties. By default 100, or all if `max_ln_p` or `min_score` is given.
    alpha
        The accepted chance that any rule at all is a fluke.
    max_ln_p
        A fixed limit on the natural log of p, in place of the one that follows from `alpha`.
    redundancy
        "strict" keeps a rule only if it beats every simpler explanation. The other modes are the published ones.
    max_length
        The most items in an antecedent. By default 4, but "strict" leaves out a length that would be very costly.
    per_item
        In place of `top`: for each item, keep the best so many rules that have it alone on the left.
    adjust
        Whether the tests allow for large baskets holding more of everything. "auto" does where that could feign a rule.
    within
        Columns, such as the store, on which transactions must agree to be compared. "day:month" cuts the dates of
        the column `day` into months, and `day`, `week` and `year` work alike.
    taxonomy
        The groups that items belong to: a file, a table, or a mapping of each child to its parent. Each rule then
        comes at the level where it holds.
    negative, only_negative
        Find rules that conclude the absence of an item: also, or only.
    measure, min_score
        What ranks the rules, and its least value. A measure other than "fisher" needs `min_count` or `min_support`.
    min_count, min_support
        The fewest transactions that fit a rule, as a number or as a share of all.
    min_confidence, min_lift
        The least confidence and lift.
    antecedent, consequent
        Allow only these items on the left, and on the right.
    exclude
        Items to take out of the data. Their transactions stay.

    Returns
    -------
    The rules, best first. `summary["notes"]` says what cut the search short, if anything did.

    References
    ----------
    Hämäläinen (2012) for the search, Kingfisher. Petersen, Poon, Poon and Loy (2017) for robust redundancy.

    Examples
    --------
    >>> rules = sr.mine("examples/shop.csv", consequent="basil")
    >>> rules[0].antecedent
    ('mozzarella', 'tomatoes')
    """
    options = MineOptions.parse(given(locals(), "data"))
    return Rules.of(search(mine_dataset, data, options))


@public(EvaluateOptions)
def evaluate(
    data: Data,
    *,
    splits: int = 10,
    train_share: Number = 0.5,
    seed: int = 0,
    top: Limit | None = None,
    alpha: Number = 0.05,
    max_ln_p: float | None = None,
    redundancy: Redundancy | None = None,
    max_length: Limit | None = None,
    per_item: int | None = None,
    adjust: Adjust = "auto",
    taxonomy: Data = None,
    negative: bool = False,
    only_negative: bool = False,
    measure: Measure = "fisher",
    min_score: float | None = None,
    min_count: int | None = None,
    min_support: Number | None = None,
    min_confidence: Number | None = None,
    min_lift: Number | None = None,
    antecedent: Items = (),
    consequent: Items = (),
    exclude: Items = (),
    within: str | Sequence[str] = (),
    **shared: Unpack[InputKeywords],
) -> Evaluation:
    """Mine one random part of the rows in each redundancy mode, and score the rules on the other part.

    It takes every keyword of `mine`.

    Parameters
    ----------
    data
        A path, an iterable of baskets, a pandas, Polars, Arrow or Spark table, a matrix, or a data set from `read`.
    splits
        How many random splits to make.
    train_share
        Each row's chance of being mined.
    seed
        The seed of the splits.
    redundancy
        One mode to evaluate alone. By default, all are.

    Returns
    -------
    A row for each mode, with means over the splits and their 95% intervals.

    Examples
    --------
    >>> len(sr.evaluate("examples/shop.csv", splits=2, max_ln_p=-10))
    5
    """
    options = EvaluateOptions.parse(given(locals(), "data"))
    return Evaluation.of(search(partial(evaluation.evaluate, only_mode=redundancy), data, options))


@public(ItemsetOptions, WriteOptions)
def itemsets(
    data: Data,
    *,
    kind: Literal["frequent", "closed", "generators", "maximal"] = "frequent",
    min_count: int | Sequence[int] | None = None,
    min_support: Number | Sequence[Number] | None = None,
    max_length: Limit = "all",
    taxonomy: Data = None,
    same_level: bool = False,
    exclude: Items = (),
    output: Location | None = None,
    overwrite: bool = False,
    **shared: Unpack[InputKeywords],
) -> Itemsets:
    """Find the sets of items that enough transactions hold.

    Parameters
    ----------
    data
        A path, an iterable of baskets, a pandas, Polars, Arrow or Spark table, a matrix, or a data set from `read`.
    kind
        All frequent itemsets, or only those that no item can join at the same count ("closed"), that no item can
        leave at the same count ("generators"), or that no item can join at all ("maximal").
    min_count, min_support
        The fewest transactions, as a number or as a share of all. One is needed; `forecast` helps to choose it. With a
        taxonomy, a list gives one for each level from the top.
    max_length
        The most items in an itemset.
    taxonomy
        The groups that items belong to: a file, a table, or a mapping of each child to its parent.
    same_level
        Do not mix taxonomy levels in one itemset.
    exclude
        Items or groups to take out of the data. Their transactions stay.
    output
        A file or folder to write the result to, as `export` and `save` do. A large result then goes there in batches,
        and need not fit in memory. Its rows are read back from a folder or a .parquet file when they are first used.

    Returns
    -------
    The itemsets with their counts, in the order of the search.

    Examples
    --------
    >>> common = sr.itemsets("examples/shop.csv", min_support="5%", kind="closed")
    >>> common.sort("count")[0].items
    ('milk',)
    """
    options = ItemsetOptions.parse(given(locals(), "data"))
    return Itemsets.of(search(find_itemsets, data, options, Destination(Itemsets, output, overwrite, data, taxonomy)))


@public(BasisOptions, WriteOptions)
def basis(
    data: Data,
    *,
    basis: Literal["reliable", "min-max", "all"] = "reliable",
    min_count: int | Sequence[int] | None = None,
    min_support: Number | Sequence[Number] | None = None,
    max_length: Limit = "all",
    taxonomy: Data = None,
    same_level: bool = False,
    exclude: Items = (),
    min_confidence: Number | None = None,
    min_lift: Number | None = None,
    antecedent: Items = (),
    consequent: Items = (),
    keep_hierarchical: bool = False,
    top: Limit = "all",
    also: Also = None,
    output: Location | None = None,
    overwrite: bool = False,
    **shared: Unpack[InputKeywords],
) -> Rules:
    """Find the rules over a support and a confidence, or a small basis from which all of them follow.

    It takes the keywords of `itemsets`, but for `kind`.

    Parameters
    ----------
    data
        A path, an iterable of baskets, a pandas, Polars, Arrow or Spark table, a matrix, or a data set from `read`.
    basis
        "all" gives every rule. "min-max" gives those with the fewest items on the left and the most on the right, and
        "reliable" only those of them that no shorter antecedent concludes as confidently.
    min_confidence
        The least confidence, by default 0.5.
    min_lift, antecedent, consequent
        Keep only the rules with this lift, and with these items on the left and on the right.
    keep_hierarchical
        Keep the rules that a rule about their items' groups already states.
    top
        Keep the best so many by confidence and then count, with ties.

    Returns
    -------
    The rules, by confidence and then count. Their `recover()` rebuilds every rule.

    References
    ----------
    Pasquier and others for the min-max bases, and Xu and Li for the reliable ones.

    Examples
    --------
    >>> rules = sr.basis("examples/shop.csv", taxonomy="examples/shop_taxonomy.csv", min_support=0.05, min_lift=2)
    """
    options = BasisOptions.parse(given(locals(), "data"))
    return Rules.of(search(find_basis, data, options, Destination(Rules, output, overwrite, data, taxonomy)))


@public(ForecastOptions)
def forecast(
    data: Data,
    *,
    rules: int | None = None,
    point: Point | Sequence[Point] = (),
    at: Point | Sequence[Point] = (),
    min_lift: Number = 1,
    seed: int = 0,
    exclude: Items = (),
    **shared: Unpack[InputKeywords],
) -> Forecast:
    """Tell how many rules each support and confidence would give, without making the rules.

    Parameters
    ----------
    data
        A path, an iterable of baskets, a pandas, Polars, Arrow or Spark table, a matrix, or a data set from `read`.
    rules
        Suggest thresholds that give at least so many rules.
    point
        Pairs of a support and a confidence to count exactly. By default, a grid that suits the data.
    at
        More pairs to answer: exactly inside the counted range, and by sampling below it.
    min_lift
        Count only the rules with this lift.
    seed
        The seed of the sampling.

    Returns
    -------
    A row for each pair. The thresholds for `rules` are in `summary["suggestions"]`.

    Examples
    --------
    >>> suggestions = sr.forecast("examples/shop.csv", rules=200).summary["suggestions"]
    """
    options = ForecastOptions.parse(given(locals(), "data"))
    return Forecast.of(search(make_forecast, data, options))


@public()
def load(path: Location) -> Any:
    """Open a result that was saved, by this release or an earlier one.

    Parameters
    ----------
    path
        A folder, or the URI of one, that `save` or the command line's `-o FOLDER` wrote.

    Returns
    -------
    The result, of the class that was saved: `Rules`, `Itemsets`, and so on.

    Examples
    --------
    >>> sr.mine("examples/shop.csv", top=5).save("best-rules")
    >>> rules: sr.Rules = sr.load("best-rules")
    """
    facts, tables = folders.read_folder(place_of(path))
    classes: list[type[Result[Any]]] = [
        Rules,
        Themes,
        Itemsets,
        Recommendations,
        Forecast,
        Evaluation,
        Explanation,
        Comparison,
    ]
    try:
        return {each.kind: each for each in classes}[facts["kind"]].restored(facts, tables)
    except KeyError, TypeError:
        raise folders.damaged(path, "its record of the run is incomplete") from None
