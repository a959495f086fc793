import socket
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from soundbearing import InputError, InputWarning, parallel
from soundbearing.parallel import noting_warnings, run_jobs


def test_results_warnings_and_errors_come_back_from_other_processes():
    def square(number):
        if number < 0:
            raise InputError("negative")
        if number == 3:
            warnings.warn("three", InputWarning, stacklevel=1)
        return number**2

    with pytest.warns(InputWarning, match="three"):
        assert list(run_jobs(square, iter(range(6)), jobs=2)) == [0, 1, 4, 9, 16, 25]
    with pytest.raises(InputError, match="negative"):
        list(run_jobs(square, [-1], jobs=2))


def test_threads_keep_their_warnings_apart():
    together = threading.Barrier(2)

    def warn(text):
        together.wait()
        warnings.warn(text, InputWarning, stacklevel=1)
        together.wait()

    with ThreadPoolExecutor(2) as pool:
        noted = pool.map(lambda text: noting_warnings(warn, text).warnings, "ab")
    assert list(noted) == [["a"], ["b"]]


def test_an_absent_scheduler_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as reserved:  # bound but not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=address):
            list(run_jobs(abs, [1], scheduler=address))
