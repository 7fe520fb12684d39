"""`transform`: a column of predictions, made in the executors."""

from collections.abc import Callable

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import ArrayType, AtomicType, BinaryType, IntegralType, LongType, StringType

from sparkrules.errors import InputError


def items_type(frame: DataFrame, column: str) -> ArrayType:
    try:
        kind = frame.select(column).schema[0].dataType
    except AnalysisException:
        raise InputError(f"itemsCol must name one of the columns {frame.columns}, not {column!r}.") from None
    plain = isinstance(kind, ArrayType) and isinstance(kind.elementType, AtomicType)
    if not isinstance(kind, ArrayType) or not plain or isinstance(kind.elementType, BinaryType):
        raise InputError(f"The column {column!r} must hold arrays of text or numbers, not {kind.simpleString()}.")
    return kind


def names_type(kind: ArrayType) -> ArrayType:
    """The type in which such items are names: integers, or else text."""
    return ArrayType(LongType() if isinstance(kind.elementType, IntegralType) else StringType())


def with_predictions(
    frame: DataFrame,
    baskets: Column,
    prediction: str,
    predict: Callable[[pa.Array], pa.Array],
    names: ArrayType,
    kind: ArrayType,
) -> DataFrame:
    """Adds the column `prediction`, of the type `kind`, from the arrays of `names` that `predict` gives."""
    if prediction in frame.columns:
        raise InputError(f"The DataFrame already has a column {prediction!r}. Choose another predictionCol.")
    # A column function, so that the other columns stay in the JVM: Arrow has no form for some of their types.
    predicted = functions.arrow_udf(lambda lists: predict(lists), names)(baskets)  # type: ignore[call-overload]
    return frame.select("*", predicted.cast(ArrayType(kind.elementType)).alias(prediction))
