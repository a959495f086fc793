"""The pretrained any-array model."""

from soundbearing.estimators.neural.estimator import NeuralEstimator

__all__ = ["NeuralEstimator"]
