"""Running one function over many items: here, in local processes (joblib) or on a Dask cluster."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from soundbearing.errors import InputError, InputWarning, missing_extra

Item = TypeVar("Item")
Value = TypeVar("Value")

MAX_JOBS = 512
CONNECT_TIMEOUT_S = 10
TASKS_IN_FLIGHT = 256  # at least; keeps memory flat however many items there are


class Noted(NamedTuple, Generic[Value]):
    value: Value
    warnings: list[str]


class _Notebook:
    """Records InputWarnings per thread. `catch_warnings` alone is per process, and Dask runs threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pages: ContextVar[list[str] | None] = ContextVar("page", default=None)
        self._open_pages = 0
        self._catching = ExitStack()

    @contextmanager
    def page(self) -> Iterator[list[str]]:
        with self._lock:
            if not self._open_pages:
                self._catching.enter_context(warnings.catch_warnings())
                warnings.simplefilter("always", InputWarning)
                warnings.showwarning = partial(self._note, warnings.showwarning)
            self._open_pages += 1
        messages: list[str] = []
        token = self._pages.set(messages)
        try:
            yield messages
        finally:
            self._pages.reset(token)
            with self._lock:
                self._open_pages -= 1
                if not self._open_pages:
                    self._catching.close()

    def _note(self, usual: Callable[..., None], message: Warning | str, *rest: Any) -> None:
        page = self._pages.get()
        if page is not None and isinstance(message, InputWarning):
            page.append(str(message))
        else:
            usual(message, *rest)


_NOTEBOOK = _Notebook()


def run_jobs(
    function: Callable[[Item], Value], items: Iterable[Item], *, jobs: int = 1, scheduler: str | None = None
) -> Iterator[Value]:
    """Yield `function(item)` for each item, in order. Errors and InputWarnings reach the caller.

    Args:
        function: must be picklable unless `jobs` is 1, and safe to run twice on a cluster, which
            repeats the work of a worker that dies.
        jobs: local processes; -1 for one per core.
        scheduler: the address of a Dask scheduler, whose workers are used instead.
    """
    check_jobs(jobs)
    if scheduler is None and jobs == 1:
        return map(function, items)
    task = partial(noting_warnings, function)
    return _warn_again(_on_cluster(task, items, scheduler) if scheduler else _in_processes(task, items, jobs))


def check_jobs(jobs: int) -> None:
    if not (1 <= jobs <= MAX_JOBS or jobs == -1):
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, or -1 for one per core, not {jobs}.")


def noting_warnings(function: Callable[[Item], Value], item: Item) -> Noted[Value]:
    """`function(item)`, with the text of the InputWarnings that it gave."""
    with _NOTEBOOK.page() as messages:
        return Noted(function(item), messages)


def _warn_again(results: Iterable[Noted[Value]]) -> Iterator[Value]:
    for value, messages in results:
        for message in messages:
            warnings.warn(message, InputWarning, stacklevel=2)
        yield value


def _in_processes(task: Callable[[Item], Value], items: Iterable[Item], jobs: int) -> Iterator[Value]:
    from joblib import Parallel, delayed

    results = Parallel(n_jobs=jobs, return_as="generator")(delayed(task)(item) for item in items)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close them before the warning is silenced)
            yield result
    except BrokenExecutor as error:
        raise ChildProcessError(
            "A worker process died, perhaps for lack of memory. Use fewer --jobs."
        ) from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns about results left unread
            results.close()


def _on_cluster(task: Callable[[Item], Value], items: Iterable[Item], address: str) -> Iterator[Value]:
    with _connect(address) as client:
        threads = sum(client.nthreads().values())
        if not threads:
            message = f"The scheduler at {address} has no workers yet. Waiting for one."
            warnings.warn(message, InputWarning, stacklevel=2)
        pending: deque[Any] = deque()
        for item in items:
            pending.append(client.submit(partial(task, item), pure=False))
            if len(pending) >= max(TASKS_IN_FLIGHT, 4 * threads):
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())


def _result(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        raise ChildProcessError(
            "One task killed several workers. See their logs, and their memory."
        ) from error
    except CancelledError as error:
        raise ConnectionError("The Dask scheduler went away. Start it, then run this again.") from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("--scheduler", "distributed", "cluster") from error
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
