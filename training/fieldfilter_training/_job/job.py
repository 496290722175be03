"""A running job: what it is asked to do, its workers, and its work in progress.

Its stages are split → rules, forms → networks → members → confidence → thresholds → compare →
publish. `learn` runs them all, and `train` those that need no config.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from fieldfilter._errors import needs_extra
from fieldfilter._types import Progress
from fieldfilter_training._job.checkpoint import Checkpoint
from fieldfilter_training._workers import LocalWorkers, Workers, each

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    data: Sequence[Path]
    out: Path
    validation: Sequence[Path] = ()
    check: Path | None = None
    methods: Sequence[str] = ("nsga2",)
    min_tpr: float = 0.97
    population: int = 40
    generations: int = 12
    seed: int = 0
    pool: Path | None = None
    network: str = "keep"
    steps: int | None = None
    glyphs: Sequence[Path] = ()
    jobs: int = 1
    scheduler: str | None = None
    resume: bool = False

    @property
    def recipe(self) -> dict[str, Any]:
        """Those that bear on the pool."""
        names = "methods", "min_tpr", "population", "generations", "seed", "network", "steps"
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Job:
    settings: Settings
    checkpoint: Checkpoint
    workers: Workers
    progress: Progress

    def each(
        self, stage: str, function: Callable[[Any, Any], T], shared: Any, items: Sequence[Any]
    ) -> Iterator[T]:
        if not items:
            return iter(())
        advance = self.progress(stage, len(items))
        return each(self.workers, advance, function, shared, items)


@contextmanager
def running(settings: Settings, inputs: Mapping[str, object], progress: Progress) -> Iterator[Job]:
    """Work in progress is resumed only under the same `inputs`, and discarded after success."""
    digests = {key: hashlib.sha256(repr(part).encode()).hexdigest() for key, part in inputs.items()}
    identity = settings.recipe | digests | {"fieldfilter": version("fieldfilter")}
    identity["methods"] = list(settings.methods)
    checkpoint = Checkpoint.open(settings.out, identity, settings.resume)
    with ExitStack() as stack:
        workers: Workers = LocalWorkers(settings.jobs)
        if settings.scheduler:
            with needs_extra("dask", "--scheduler"):
                from fieldfilter_training._dask import DaskWorkers
            workers = stack.enter_context(closing(DaskWorkers(settings.scheduler)))
        yield Job(settings, checkpoint, workers, progress)
    checkpoint.discard()
