"""Workers on a Dask cluster. They need fieldfilter installed. A sample travels with its scan."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from fieldfilter._errors import FieldFilterError, describe
from fieldfilter_training._job.split import Sample
from fieldfilter_training._workers import Map

_TASKS_IN_FLIGHT = 64
_WAIT_SECONDS = 30


class _Shared(WorkerPlugin):
    """A plugin reaches each worker once, also one that joins later. Scattered data would die
    with its worker."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def setup(self, worker: Any) -> None:
        self._limits = threadpool_limits(1)

    def teardown(self, worker: Any) -> None:
        self._limits.restore_original_limits()


def _call(name: str, function: Callable[[Any, Any], Any], item: Any) -> Any:
    return function(get_worker().plugins[name].value, item)


class DaskWorkers:
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            self._client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FieldFilterError(f"no Dask scheduler at {address}: {describe(error)}") from error

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def holding(self, shared: Any) -> Iterator[Map]:
        name = f"fieldfilter-{uuid.uuid4().hex}"

        def run(function: Callable[[Any, Any], Any], items: Iterable[Any]) -> Iterator[Any]:
            futures: deque[Any] = deque()
            for item in items:
                if isinstance(item, Sample):
                    item = replace(item, content=Path(item.path).read_bytes())
                futures.append(
                    self._client.submit(_call, name, function, item, pure=False, retries=2)
                )
                if len(futures) >= _TASKS_IN_FLIGHT:
                    yield futures.popleft().result()
            while futures:
                yield futures.popleft().result()

        try:
            self._client.register_plugin(_Shared(shared), name=name)
            yield run
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise FieldFilterError(
                f"the Dask cluster at {self._address} failed ({describe(error)}); "
                "go on with --resume"
            ) from error
        finally:
            with suppress(Exception):  # a worker that has died cannot be told
                self._client.unregister_worker_plugin(name)
