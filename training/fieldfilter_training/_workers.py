"""Map a function over items on local threads or on Dask. Callers cannot tell which."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

T = TypeVar("T")
# Calls function(shared, item) for each item, and yields the results in order.
Map = Callable[[Callable[[Any, Any], Any], Iterable[Any]], Iterator[Any]]


class Workers(Protocol):
    def holding(self, shared: Any) -> AbstractContextManager[Map]:
        """Give every worker `shared` once, for all the maps inside the block."""


class LocalWorkers:
    """Threads are enough: libsvm, BLAS, OpenCV and onnxruntime all release the GIL."""

    def __init__(self, jobs: int | None = None) -> None:
        self._jobs = jobs

    @contextmanager
    def holding(self, shared: Any) -> Iterator[Map]:
        def run(function: Callable[[Any, Any], Any], items: Iterable[Any]) -> Iterator[Any]:
            parallel = Parallel(self._jobs, prefer="threads", return_as="generator", batch_size=1)
            yield from parallel(delayed(function)(shared, item) for item in items)

        with threadpool_limits(1):
            yield run


def each(
    workers: Workers,
    advance: Callable[[int], None],
    function: Callable[[Any, Any], T],
    shared: Any,
    items: Iterable[Any],
) -> Iterator[T]:
    """Yields function(shared, item) for each item in order, and counts it with `advance`."""
    with workers.holding(shared) as run:
        for result in run(function, items):
            advance(1)
            yield result
