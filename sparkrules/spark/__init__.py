"""Everything that imports pyspark."""

import warnings

import pyspark

from sparkrules.errors import InputError

# pip holds to the project's requirement, but spark-submit brings its own pyspark.
if tuple(map(int, pyspark.__version__.split(".")[:2])) < (4, 3):
    raise InputError(f"sparkrules needs pyspark 4.3 or later, and this is {pyspark.__version__}. Upgrade Spark.")

# pyspark says this while it loads and at each `mapInArrow`, though our rows travel in Arrow and never in pandas.
# Its conversions to pandas still warn.
_WARNING_MODULES = r"pyspark\.(testing\.|sql\.connect\.|sql\.pandas\.functions)"
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning, _WARNING_MODULES)
