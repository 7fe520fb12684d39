"""Rules, and what can be done with them."""

from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial
from numbers import Number as AnyNumber
from typing import Any, Self, Unpack

lazy import pandas

from sparkrules.api.calls import apply
from sparkrules.api.destination import Destination
from sparkrules.api.engine_choice import is_spark_frame
from sparkrules.api.keywords import Also, Data, Items, Location, Number, given, public
from sparkrules.api.results import Recommendations, Result
from sparkrules.core.run import Run
from sparkrules.errors import InputError
from sparkrules.options.commands import RecommendOptions, RecoverOptions, ScoreOptions
from sparkrules.options.common import InputKeywords, RunKeywords
from sparkrules.options.output import WriteOptions
from sparkrules.results.labels import labelled
from sparkrules.results.record import Origin
from sparkrules.results.rows import Rule
lazy from sparkrules.applying.recommendations import recommend
lazy from sparkrules.applying.scores import score
lazy from sparkrules.bases.recovery import recover
lazy from sparkrules.results.mlxtend_layout import rule_frame
lazy from sparkrules.results.rule_import import imported_rules, transactions_of
lazy from sparkrules.results.themes import themes
lazy from sparkrules.spark.frames import collect


class Themes(Result[dict[str, Any]]):
    """A row for each group of items that go together, best first.

    The columns are `theme` (from 1), `items`, `findings` (how many lie within it), and its best finding's
    `antecedent`, `consequent`, `count` and `expected`.
    """

    kind = "themes"


class Rules(Result[Rule]):
    """Rules with their counts and measures. Each row is a `Rule`, and a slice is `Rules` again."""

    kind = "rules"

    @classmethod
    @public()
    def from_table(cls, frame: Data, *, like: "Rules | None" = None) -> Self:
        """Make rules from a table, such as one from `to_pandas` that has been edited.

        Parameters
        ----------
        frame
            A pandas, Polars, Arrow or Spark table with the columns `antecedent` and `consequent`. A cell is one item or
            a collection of them. Other columns are kept as they are. Counts and measures that the table lacks are
            null, and `score` fills them in.
        like
            The rules that the table came from. The new ones then keep what a table cannot hold: their taxonomy,
            exclusions, letter case, ranges and adjustment.

        Returns
        -------
        `Rules` in the order of the table.

        Examples
        --------
        >>> rules = sr.mine("examples/shop.csv")
        >>> frame = rules.to_pandas()
        >>> edited = sr.Rules.from_table(frame[frame["lift"] > 5], like=rules)
        """
        if is_spark_frame(frame):
            frame = collect(frame)
        table = imported_rules(frame)
        if like is None:
            return cls(table, {"rules": len(table)}, {}, origin=Origin(transactions=transactions_of(table)))
        summary = {name: value for name, value in like.summary.items() if name in ("command", "input")}
        return cls.of(replace(like, table=table, summary={**summary, "rules": len(table)}))

    @public()
    def filter(
        self,
        mask: Any = None,
        *,
        min_count: int | None = None,
        min_support: Number | None = None,
        min_confidence: Number | None = None,
        min_lift: Number | None = None,
        max_ln_p: float | None = None,
        antecedent: Items = (),
        consequent: Items = (),
        contains: Items = (),
        min_length: int = 1,
        max_length: int | None = None,
        negated: bool | None = None,
    ) -> Self:
        """Keep the rules that meet every condition.

        Parameters
        ----------
        mask
            True or false for each row, as a list, an array or a Series.
        min_count, min_support, min_confidence, min_lift
            The least value of each column.
        max_ln_p
            The largest `adjusted_ln_p`, or `ln_p` for rules that have none.
        antecedent, consequent
            Allow only these items on the left, and on the right.
        contains
            Items that must all be in the rule, on either side.
        min_length, max_length
            The fewest and the most items in the antecedent.
        negated
            True for only the rules about an absence, and False for only the others.

        Returns
        -------
        New `Rules`, in the same order.

        Examples
        --------
        >>> strong = sr.mine("examples/shop.csv").filter(min_lift=2, contains="basil")
        """
        return self._filtered(mask, given(locals(), "mask"))

    @public()
    def themes(self) -> Themes:
        """Sum the rules up as a few groups of items that go together.

        The rules on one set of items are one finding. Best first, each finding that holds an item not seen before joins
        its items, and their themes, into one theme. Negated rules take no part, nor do rules whose count is no more
        than expected.

        Returns
        -------
        A row for each theme, in the order of their best findings, however the rules are sorted.

        Examples
        --------
        >>> groups = [theme["items"] for theme in sr.mine("examples/shop.csv").themes()]
        """
        return Themes.of(themes(self))

    @public(RecommendOptions, WriteOptions)
    def recommend(
        self,
        baskets: Data,
        *,
        limit: int = 5,
        fill: bool = False,
        output: Location | None = None,
        overwrite: bool = False,
        **shared: Unpack[InputKeywords],
    ) -> Recommendations:
        """Give each basket the items that it lacks, each with the best rule that suggests it.

        Parameters
        ----------
        baskets
            Any input that `mine` takes. A flat list of names is one basket.
        limit
            The most items for each basket.
        fill
            Top a short list up with the best sellers of the data that was mined. The column `filled` marks them.

        Returns
        -------
        A row for each basket and item, ranked by the confidence of the rule.

        Examples
        --------
        >>> sr.mine("examples/shop.csv").recommend(["tomatoes", "mozzarella"])[0]["item"]
        'basil'
        """
        options = RecommendOptions.parse(given(locals(), "baskets"))
        baskets = [list(baskets)] if _is_one_basket(baskets) else baskets
        destination = Destination(Recommendations, output, overwrite, baskets)
        algorithm = partial(recommend, executors_of=destination.executors)
        return Recommendations.of(apply(algorithm, self, baskets, options, destination))

    @public(ScoreOptions)
    def score(
        self, data: Data, *, within: str | Sequence[str] = (), also: Also = None, **shared: Unpack[InputKeywords]
    ) -> Self:
        """Recount the rules on other data.

        Parameters
        ----------
        data
            Any input that `mine` takes. The taxonomy, exclusions, letter case and ranges of the mining apply to it.

        Returns
        -------
        The same rules in the same order, with the counts and measures of `data`. `summary["significant"]` tells how
        many hold up there.

        Examples
        --------
        >>> earlier, later = sr.read("examples/shop.csv").split(0.5, seed=0)
        >>> scored = sr.mine(earlier).score(later)
        """
        options = ScoreOptions.parse(given(locals(), "data"))
        if options.within and not self.origin.strict:
            raise InputError(
                "--within is for rules that were mined with --redundancy strict. These are only recounted."
            )
        return self.of(apply(score, self, data, options))

    @public(RecoverOptions, WriteOptions)
    def recover(
        self,
        *,
        also: Also = None,
        output: Location | None = None,
        overwrite: bool = False,
        **shared: Unpack[RunKeywords],
    ) -> Self:
        """Rebuild every rule that a basis stands for, without the transactions.

        Returns
        -------
        The rules that `basis="all"` gives at the same support and confidence.

        Examples
        --------
        >>> every_rule = sr.basis("examples/shop.csv", min_support=0.02).recover()
        """
        options = RecoverOptions.parse(given(locals()))
        destination, run = Destination(Rules, output, overwrite), Run(options.threads, options.memory)
        destination.open(run)
        return self.of(destination.deliver(labelled(recover(self, options, run), self.extras.get("labels")), run))

    @public()
    def to_mlxtend(self) -> "pandas.DataFrame":
        """Give the rules in mlxtend's layout.

        Returns
        -------
        The table that mlxtend's `association_rules` gives.

        Examples
        --------
        >>> frame = sr.mine("examples/shop.csv").to_mlxtend()
        """
        if self.origin.transactions is None:
            raise InputError("These rules have no counts. `score` them on some data first.")
        return rule_frame(self.to_arrow(), self.origin.transactions)

    def _row(self, row: dict[str, Any]) -> Rule:
        return Rule.of(row)


def _is_one_basket(data: Any) -> bool:
    flat = isinstance(data, list | tuple | Set) or (hasattr(type(data), "ndim") and data.ndim == 1)
    return flat and all(item is None or isinstance(item, str | AnyNumber) for item in data)
