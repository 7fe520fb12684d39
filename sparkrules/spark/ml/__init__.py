"""`pyspark.ml` estimators and models. Saved models name their classes, so these modules keep their names."""

from sparkrules.spark.ml.fpgrowth import FPGrowth, FPGrowthModel
from sparkrules.spark.ml.significant import SignificantRules, SignificantRulesModel

__all__ = ["FPGrowth", "FPGrowthModel", "SignificantRules", "SignificantRulesModel"]
