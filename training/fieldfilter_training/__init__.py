"""Training for fieldfilter, and its two methods as scikit-learn estimators."""

from fieldfilter_training._front.estimator import RocFrontSearch
from fieldfilter_training._level_set.estimator import LevelSetClassifier

__all__ = ["LevelSetClassifier", "RocFrontSearch"]
