"""Turns Spark's reports of a failed job back into errors that a user can act on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sparkrules import errors
from sparkrules.errors import InputError, LimitError, SparkrulesError

#: Only the text of an executor's traceback reaches the driver. A JVM stack may follow it.
_RAISED = re.compile(r"^sparkrules\.errors\.(\w+): (.*?)\s*(?:\n\tat |\nJVM stacktrace:|\Z)", re.MULTILINE | re.DOTALL)
_MISSING = re.compile(r"No module named '(sparkrules|numba|numpy|pandas|psutil|pyarrow|scipy)'")

CHANGED_INPUT = (
    "The input changed when Spark recomputed a lost part of it, so the counts would be wrong. Give --work-dir to "
    "stage the rows once, or read input that stays the same (no rand(), limit() or table that is being written to)."
)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Wraps whatever starts a Spark job."""
    try:
        yield
    except SparkrulesError:
        raise
    except Exception as error:
        if plain := _explained(str(error)):
            raise plain from error
        raise


def _explained(report: str) -> SparkrulesError | None:
    if raised := _RAISED.search(report):
        return getattr(errors, raised[1])(raised[2])
    if missing := _MISSING.search(report):
        return InputError(
            f"The executors' Python lacks {missing[1]}. Set PYSPARK_PYTHON to a Python that has sparkrules before the "
            "session starts, or send the archive from `sparkrules pack` with spark-submit --archives."
        )
    if "is bigger than spark.driver.maxResultSize" in report:
        return LimitError("The answers pass spark.driver.maxResultSize. Raise it, or use stricter thresholds.")
    if "java.lang.OutOfMemoryError" in report:
        return LimitError("Spark ran out of memory. Raise spark.executor.memory or spark.driver.memory.")
    return None
