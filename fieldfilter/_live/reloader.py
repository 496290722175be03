"""Turn the config file into a plan: at the start, and whenever it or a file it names changes."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fieldfilter._config.config import parse_config
from fieldfilter._errors import describe
from fieldfilter._live.active import Active
from fieldfilter._live.plan import Plan, make_plan
from fieldfilter._live.watch import take_snapshot
from fieldfilter._types import UserPipeline

log = logging.getLogger("fieldfilter")

_RETRY_SECONDS = 30  # a fault outside the watched files, such as missing data, may heal


class Change(NamedTuple):
    plan: Plan
    edited: bool  # the config itself, and not just a file that it names


class Reloader:
    """Only one thread polls, so it needs no lock."""

    def __init__(self, path: Path, pipeline: UserPipeline | None, threads: int) -> None:
        self.path = path.absolute()
        self.error: str | None = None
        self._pipeline, self._threads = pipeline, threads
        self._seen = self._tried = self._applied = take_snapshot(self.path)
        self._retry_at = 0.0

    def first_plan(self) -> Plan:
        config = parse_config(self.path, self._seen.content())
        return make_plan(self.path, config, self._pipeline, self._threads)

    def poll(
        self, serving: Active, stopped: Callable[[], bool], apply: Callable[[Change], None]
    ) -> None:
        """Apply the files once two reads in a row agree, so that a save is never caught midway."""
        snapshot, before = take_snapshot(self.path), self._seen
        self._seen = snapshot
        retry = self.error and time.monotonic() > self._retry_at
        if snapshot != before or (snapshot == self._tried and not retry):
            return

        def still_wanted() -> bool:
            return not stopped() and take_snapshot(self.path) == snapshot

        try:
            plan = make_plan(
                self.path,
                parse_config(self.path, snapshot.content()),
                self._pipeline,
                self._threads,
                serving,
                still_wanted,
                snapshot.pool == self._applied.pool,
            )
        except Exception as error:  # whatever it is, the last good member goes on serving
            if still_wanted():
                if describe(error) != self.error:
                    log.error("%s; %s goes on serving", describe(error), serving.member)
                self.error, self._tried = describe(error), snapshot
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            return
        if still_wanted():
            edited = snapshot.config != self._tried.config
            self.error = None
            apply(Change(plan, edited))
            # Only now, so that a copy forked midway makes the change for itself.
            self._tried = self._applied = snapshot
