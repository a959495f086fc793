"""Costly objects that parallel jobs need: built once in each worker, not sent with every item."""

import threading
import uuid
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")
_latest = threading.local()


class PerWorker(Generic[Value]):
    """Holds `build()` as `value`. A pickled copy builds its own, which its thread keeps for later copies."""

    def __init__(self, build: Callable[[], Value]) -> None:
        self._build, self._key = build, uuid.uuid4()
        self._own: Value | None = build()

    @property
    def value(self) -> Value:
        if self._own is not None:
            return self._own
        if getattr(_latest, "key", None) != self._key:
            _latest.value, _latest.key = self._build(), self._key
        return _latest.value

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_own": None}
