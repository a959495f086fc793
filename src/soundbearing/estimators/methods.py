"""The methods by name."""

from importlib import import_module

from soundbearing.aliases import PathLike
from soundbearing.errors import InputError, unknown_name
from soundbearing.estimators.base import Estimator, Search

DEFAULT_METHOD = "neural"

# Imported on first use: each needs a different heavy library.
METHODS = {
    "neural": ("neural", "NeuralEstimator"),
    "srp-phat": ("srp", "SrpPhat"),
    "music": ("music", "Music"),
    "norm-music": ("music", "NormMusic"),
}


def build_estimator(method: str | None, model: PathLike | None, search: Search) -> Estimator:
    """The estimator of a model file, or else of a method."""
    if method is not None and method not in METHODS:
        raise unknown_name("method", method, METHODS)
    if model is not None:
        if method not in (None, "neural"):
            raise InputError(f"The method {method} takes no model. Give --method or --model, not both.")
        return import_module("soundbearing.estimators.trained").load_estimator(model, search)
    module, name = METHODS[method or DEFAULT_METHOD]
    return getattr(import_module(f"soundbearing.estimators.{module}"), name)(search)
