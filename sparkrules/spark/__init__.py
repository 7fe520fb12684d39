"""Everything that imports pyspark."""

import warnings

# pyspark says this at each `mapInArrow`, and when its Connect client loads. Our rows travel in Arrow, never in pandas.
warnings.filterwarnings(
    "ignore", "PySpark does not yet fully support pandas", FutureWarning, r"pyspark\.sql\.(pandas\.functions|connect\.)"
)
