"""A stand-in for `pyspark.ml.fpm.FPGrowth`, with its parameters, schemas and rows."""

from bisect import bisect_left
from functools import partial
from itertools import pairwise
from typing import Any, Self, Unpack

import numpy as np
import pyarrow as pa
from pyspark.ml import Estimator, Model
from pyspark.ml.param import TypeConverters
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, DoubleType, LongType, StructField, StructType

import sparkrules
from sparkrules.api.engine_choice import nearest
from sparkrules.applying.rule_index import RuleIndex
from sparkrules.core.arrays import Counts, Ids, Lists
from sparkrules.core.lookup import index_itemsets
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import Vocabulary, positions
from sparkrules.data.item_space import ItemSpace
from sparkrules.errors import InputError
from sparkrules.options.common import RuleOptions, RunOptions, SupportOptions
from sparkrules.reading.names import list_offsets
from sparkrules.results.item_lists import vocabulary_of
from sparkrules.results.tables import item_lists
from sparkrules.spark.frames import to_spark
from sparkrules.spark.ml.parameters import (
    BasketKeywords,
    BasketParams,
    documented,
    option_parameters,
    parameter,
    spelled_as_parameters,
)
from sparkrules.spark.ml.persistence import Saved
from sparkrules.spark.ml.predictions import items_type, names_type, with_predictions
from sparkrules.spark.reading.encoder import encode

_RUNNING = ["engine", "work_dir", "memory"]


class FPGrowthKeywords(BasketKeywords, total=False):
    minSupport: float
    minConfidence: float
    numPartitions: int | None


@option_parameters(RunOptions, _RUNNING)
class _Params(BasketParams):
    minSupport = parameter("minSupport", "The least share of rows that hold an itemset.", TypeConverters.toFloat)
    minConfidence = parameter("minConfidence", "The least confidence of a rule.", TypeConverters.toFloat)
    numPartitions = parameter(
        "numPartitions", "Unused: partitions follow the cores and the data.", TypeConverters.toInt
    )

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return super().defaults() | {"minSupport": 0.3, "minConfidence": 0.8, "engine": "auto"}


class FPGrowthModel(Model, _Params, Saved):
    """The frequent itemsets, from `FPGrowth.fit` or `load`. It has the estimator's parameters.

    Rules are made from the itemsets when asked for, so `minConfidence` can change after the fit. `transform` adds the
    consequents of the rules that a basket meets, without those that it holds.
    """

    def __init__(self, itemsets: pa.Table, kind: ArrayType, rows: int, spark: SparkSession) -> None:
        _Params.__init__(self)
        items = itemsets["items"].combine_chunks()
        self._names = items.flatten().unique()
        self._sets = Lists(list_offsets(items), positions(items.flatten(), self._names))
        self._itemsets, self._kind, self._rows, self._spark = itemsets, kind, rows, spark

    @property
    def freqItemsets(self) -> DataFrame:
        """The `items` of each frequent itemset, and its `freq`: the number of baskets that hold it."""
        return self._frame(self._itemsets, StructType().add("items", self._kind, False).add("freq", LongType(), False))

    @property
    def associationRules(self) -> DataFrame:
        """The `antecedent`, `consequent`, `confidence`, `lift` and `support` of each confident rule."""
        schema = StructType().add("antecedent", self._kind, False).add("consequent", self._kind, False)
        schema.add("confidence", DoubleType(), False).add("lift", DoubleType()).add("support", DoubleType(), False)
        return self._frame(self._rules(self._names), schema)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        kind, names = items_type(dataset, self.getItemsCol()), names_type(self._kind)
        # The index gets numbers for names, since it would tidy text, and MLlib does not.
        rules = self._rules(pa.array(np.arange(len(self._names))))
        unused = {"negated": np.zeros(len(rules), np.bool_), "ln_p": -rules["support"].to_numpy()}
        rules = pa.table({**dict(zip(rules.column_names, rules.columns, strict=True)), **unused})
        index = RuleIndex(rules, ItemSpace.of(vocabulary_of(rules)))
        predict = partial(_predict, index, self._names.take(index.vocabulary.names))
        baskets = dataset[self.getItemsCol()].cast(names)
        return with_predictions(dataset, baskets, self.getPredictionCol(), predict, names, kind)

    @spelled_as_parameters()
    def _rules(self, names: pa.Array) -> pa.Table:
        """Each item of each itemset, as the consequent of the others."""
        least = float(RuleOptions.parse({"min_confidence": self.getMinConfidence()}).min_confidence or 0)
        budget = Run(memory=RunOptions.parse(self.option_values(["memory"])).memory).budget
        sets, counts = self._sets, self._itemsets["freq"].to_numpy()
        budget.require(2 * sets.nbytes, "Making the rules")
        levels, item_counts = list(sets.by_length()), np.zeros(len(names), np.int64)
        for chosen, items in levels[:1]:
            item_counts[items[:, 0]] = counts[chosen]
        found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int32))]
        for (shorter, subsets), (wholes, items) in pairwise(levels):
            for position in range(items.shape[1]):
                _, firsts = index_itemsets(Lists.from_matrix(np.vstack([subsets, np.delete(items, position, 1)])))
                left = shorter[firsts[len(subsets) :]]
                confident = counts[wholes] / counts[left] >= least
                found.append((wholes[confident], left[confident], items[confident, position]))
                budget.require(sum(len(part[0]) for part in found) * (100 + 32 * items.shape[1]), "Making the rules")
        whole, left, right = map(np.concatenate, zip(*found, strict=True))
        confidence = counts[whole] / counts[left]
        return pa.table(
            {
                "antecedent": item_lists(names, sets.take(left)),
                "consequent": item_lists(names, Lists.from_matrix(right[:, None])),
                "confidence": confidence,
                "lift": confidence / (item_counts[right] / self._rows),
                "support": counts[whole] / self._rows,
            }
        )

    def _frame(self, table: pa.Table, schema: StructType) -> DataFrame:
        """Lists of names go back to the type of the items column."""
        names, kind = names_type(self._kind).elementType, self._kind
        lists = [column.name for column in schema if column.dataType == kind]
        as_names = ArrayType(names, kind.containsNull)
        sent = StructType([StructField(each.name, as_names, False) if each.name in lists else each for each in schema])
        frame = to_spark(table, self._spark, sent)
        return frame.select(*(frame[name].cast(kind) if name in lists else name for name in frame.columns))

    def state(self) -> tuple[dict[str, Any], dict[str, pa.Table]]:
        facts = {"type": self._kind.jsonValue(), "transactions": self._rows}
        return facts, {"itemsets": self._itemsets}

    @classmethod
    def restore(cls, facts: dict[str, Any], tables: dict[str, pa.Table], spark: SparkSession) -> Self:
        return cls(tables["itemsets"], ArrayType.fromJson(facts["type"]), facts["transactions"], spark)


@documented
class FPGrowth(Estimator[FPGrowthModel], _Params, Saved):
    """Finds frequent itemsets. Items are taken exactly as they are, as MLlib takes them.

    Parameters
    ----------

    Examples
    --------
    >>> FPGrowth(minSupport=0.02, minConfidence=0.6).fit(baskets).associationRules.show()  # doctest: +SKIP
    """

    def __init__(self, **params: Unpack[FPGrowthKeywords]) -> None:
        _Params.__init__(self, **params)

    @spelled_as_parameters()
    def _fit(self, dataset: DataFrame) -> FPGrowthModel:
        options, support = RunOptions.parse(self.option_values(_RUNNING)), self.getMinSupport()
        SupportOptions.parse({"min_support": support})
        RuleOptions.parse({"min_confidence": self.getMinConfidence()})
        kind = items_type(dataset, self.getItemsCol())
        baskets = dataset.select(dataset[self.getItemsCol()].cast(names_type(kind)).alias("items"))
        baskets = baskets.where("items IS NOT NULL")
        summary = {"source": "The DataFrame", "layout": "baskets"}
        try:
            encoded = encode(baskets, _exact_names, summary, options.work_dir)
        except InputError:
            if not baskets.isEmpty():  # Asked only now, since it costs a job.
                raise
            nothing = pa.schema({"items": to_arrow_type(names_type(kind)), "freq": pa.int64()}).empty_table()
            return self._copyValues(FPGrowthModel(nothing, kind, 0, dataset.sparkSession))
        with nearest(encoded, options, Run(memory=options.memory)) as data:
            # As floats, so that 5 rows of 6 pass a support of 5 / 6, and 7 of 25 pass 0.28.
            least = 1 + bisect_left(range(1, data.rows + 1), support, key=lambda count: count / data.rows)
            found = sparkrules.itemsets(data, min_count=least, memory=options.memory).to_arrow()
        itemsets = pa.table({"items": found["items"], "freq": found["count"]})
        return self._copyValues(FPGrowthModel(itemsets, kind, data.rows, dataset.sparkSession))


def _exact_names(raw_names: pa.Array, _: Counts) -> tuple[Vocabulary, Ids, list[str]]:
    names = raw_names.sort()
    return Vocabulary(names), positions(raw_names, names), []


def _predict(index: RuleIndex, names: pa.Array, baskets: pa.Array) -> pa.Array:
    """`names` are those of the index's items."""
    items = index.match_ids(Lists(list_offsets(baskets), positions(baskets.flatten(), names))).items
    return pa.ListArray.from_arrays(pa.array(items.offsets, pa.int32()), names.take(items.values))
