import pytest

from soundbearing.estimators.methods import DEFAULT_METHOD

CLASSICAL_METHODS = ["srp-phat", "music", "norm-music"]


@pytest.fixture(params=list(dict.fromkeys([DEFAULT_METHOD, *CLASSICAL_METHODS])))
def method(request):
    """Each built-in method in turn."""
    return request.param


@pytest.fixture(params=CLASSICAL_METHODS)
def classical(request):
    return request.param
