"""Everything that imports pyspark."""

import warnings

# pyspark says this while it loads and at each `mapInArrow`, though our rows travel in Arrow and never in pandas.
# Its conversions to pandas still warn.
_WARNING_MODULES = r"pyspark\.(testing\.|sql\.connect\.|sql\.pandas\.functions)"
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning, _WARNING_MODULES)
