"""Run a job per file in worker processes, in order, so that a crash costs one file only."""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from fieldfilter._cli.terminal import set_up_process

Task = TypeVar("Task")
Job = Callable[[Task], Iterator[Any]]

_FINISHED = None
_TASKS_AHEAD = 4  # per worker; with _RESULTS_AHEAD it bounds what waits behind a slow file
_RESULTS_AHEAD = 64


class Died:
    """Stands for the rest of a task's results when its worker has gone."""

    def __init__(self, exit_code: int | None) -> None:
        self.cause = f"the worker process died (exit code {exit_code}); out of memory, or a crash"


class _Worker:
    def __init__(self, job: Job[Any], siblings: list["_Worker"], fork: bool) -> None:
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self.connection, theirs = context.Pipe()
        ours = [worker.connection for worker in (*siblings, self) if fork]
        self.process = context.Process(target=_serve, args=(job, theirs, ours), daemon=True)
        self.process.start()
        theirs.close()
        self.results: deque[Any] | None = None  # of the task in hand

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _serve(job: Job[Any], connection: Connection, parents_ends: list[Connection]) -> None:
    for end in parents_ends:
        end.close()  # or a worker would outlive a parent that is killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_up_process()
    sys.stdout = sys.stderr  # a reader's prints must not mix with the results
    with suppress(EOFError, ConnectionError):
        while True:
            for result in job(connection.recv()):
                connection.send(result)
            connection.send(_FINISHED)


def run_in_order(
    job: Job[Task], tasks: Sequence[Task], jobs: int, fork_safe: bool
) -> Generator[tuple[Task, Any], None, None]:
    """Yield (task, result) for each result of each task, as soon as its turn has come."""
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
                    workers.append(idle := _Worker(job, workers, fork))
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
            results.extend([Died(worker.process.exitcode), _FINISHED])
            worker.stop()
            workers.remove(worker)
        if results[-1] is _FINISHED:
            worker.results = None
