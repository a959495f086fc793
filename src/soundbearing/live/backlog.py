"""The bounded queue between two threads."""

import threading
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    """A queue that never blocks `put`: past its capacity it drops its oldest items.

    A producer that can afford to wait calls `wait_for_room` first, and then loses nothing.

    Attributes:
        dropped: the total size of what was dropped.
    """

    def __init__(self, capacity: int) -> None:
        self.dropped = 0
        self.closed = False
        self._capacity = capacity
        self._size = 0
        self._items: deque[tuple[Item, int]] = deque()
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._items)

    def put(self, item: Item, size: int = 1) -> None:
        with self._changed:
            if self.closed:
                return
            while self._items and self._size >= self._capacity:
                lost = self._items.popleft()[1]
                self._size -= lost
                self.dropped += lost
            self._items.append((item, size))
            self._size += size
            self._changed.notify_all()

    def wait_for_room(self, timeout: float | None = None) -> bool:
        """Whether `put` would now drop nothing."""
        with self._changed:
            return self._changed.wait_for(lambda: self._size < self._capacity or self.closed, timeout)

    def get(self, timeout: float | None = None) -> Item | None:
        """The oldest item; None after the timeout, or once closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self.closed, timeout)
            if not self._items:
                return None
            item, size = self._items.popleft()
            self._size -= size
            self._changed.notify_all()
            return item

    def close(self) -> None:
        """Take no more items. Those already here can still be got."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    @property
    def finished(self) -> bool:
        return self.closed and not self._items
