"""Run a job per file in worker processes, in order, so that a crash costs one file only."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from fieldfilter._cli.terminal import ENDING_SIGNALS, set_up_process

Task = TypeVar("Task")
Job = Callable[[Task], Iterator[Any]]

_FINISHED = None
_TASKS_AHEAD = 4  # per worker; with _RESULTS_AHEAD it bounds what waits behind a slow file
_RESULTS_AHEAD = 64


class _Worker:
    def __init__(self, job: Job[Any], fork: bool) -> None:
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(job, far_end), daemon=True)
        self.process.start()
        far_end.close()
        self.results: deque[Any] | None = None  # of the task in hand

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _serve(job: Job[Any], connection: Connection) -> None:
    threading.Thread(target=_follow_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in ENDING_SIGNALS:
        if callable(signal.getsignal(number)):  # a fork has its parent's handlers
            signal.signal(number, signal.SIG_DFL)
    set_up_process()
    sys.stdout = sys.stderr  # a reader's prints must not mix with the results
    with suppress(EOFError, ConnectionError):
        while True:
            for result in job(connection.recv()):
                connection.send(result)
            connection.send(_FINISHED)


def _follow_parent() -> None:
    """End with a parent that was killed outright, even while a reader hangs."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def run_in_order(
    job: Job[Task], tasks: Sequence[Task], jobs: int, fork_safe: bool
) -> Generator[tuple[Task, Any], None, None]:
    """Yield (task, result) for each result of each task, as soon as its turn has come.

    Where a worker has died, a ChildProcessError stands for the rest of its task's results.
    """
    fork = fork_safe and sys.platform == "linux"  # it saves each worker the imports
    waiting = deque(tasks)
    started: deque[tuple[Task, deque[Any]]] = deque()
    workers: list[_Worker] = []
    try:
        while waiting or started:
            while waiting and len(started) < jobs * _TASKS_AHEAD:
                idle = next((w for w in workers if w.results is None), None)
                if idle is None and len(workers) == jobs:
                    break
                if idle is None:
                    workers.append(idle := _Worker(job, fork))
                idle.results = deque()
                started.append((waiting.popleft(), idle.results))
                with suppress(ConnectionError):  # its death is noticed below
                    idle.connection.send(started[-1][0])

            task, results = started[0]
            if not results:
                _receive(workers)
            elif (result := results.popleft()) is _FINISHED:
                started.popleft()
            else:
                yield task, result
    finally:
        for worker in workers:
            worker.stop()


def _receive(workers: list[_Worker]) -> None:
    busy = {
        worker.connection: (worker, worker.results)
        for worker in workers
        if worker.results is not None and len(worker.results) < _RESULTS_AHEAD
    }
    for connection in wait(list(busy)):
        worker, results = busy[connection]
        try:
            results.append(worker.connection.recv())
        except (EOFError, OSError):
            worker.process.join(1)
            cause = f"the worker process died (exit code {worker.process.exitcode})"
            results.extend([ChildProcessError(f"{cause}; out of memory, or a crash"), _FINISHED])
            worker.stop()
            workers.remove(worker)
        if results[-1] is _FINISHED:
            worker.results = None
