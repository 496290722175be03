"""The threads of one filter in one process. A fork or a pickle starts its own."""

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable

from fieldfilter._live.feedback import Feedback

POLL_SECONDS = 0.25
_EXIT_SECONDS = 2.0


class Background:
    def __init__(self, owner: object) -> None:
        self.lock = threading.RLock()  # for those who change what is active; no page waits for it
        self.stopped = threading.Event()
        self.waiting: deque[Feedback] = deque()  # the first stays until it is rated
        self._threads: dict[str, threading.Thread] = {}
        self._process = os.getpid()
        # Also runs at exit: a daemon thread caught inside onnxruntime there aborts the process.
        weakref.finalize(owner, self.stop, _EXIT_SECONDS)

    def keep_calling(self, name: str, method: Callable[[], None]) -> None:
        """Poll `method` on a thread of that `name`, which does not keep its owner alive."""
        if name not in self._threads:
            weak = weakref.WeakMethod(method)
            thread = threading.Thread(target=self._run, args=[weak], name=name, daemon=True)
            if self._threads.setdefault(name, thread) is thread:
                thread.start()

    def _run(self, method: weakref.WeakMethod[Callable[[], None]]) -> None:
        while not self.stopped.wait(POLL_SECONDS) and (call := method()):
            call()
            del call

    def stop(self, seconds: float) -> list[str]:
        """Returns the names of the threads that had not ended in that time."""
        if self._process != os.getpid():  # after a fork the threads are gone, and their locks held
            return []
        self.stopped.set()
        self.waiting = deque()
        deadline, current = time.monotonic() + seconds, threading.current_thread()
        running = [t for t in list(self._threads.values()) if t.is_alive() and t is not current]
        for thread in running:
            thread.join(max(0, deadline - time.monotonic()))
        return [thread.name for thread in running if thread.is_alive()]
