"""Holds the active member, and applies instructions to change it: the last one wins."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fieldfilter._errors import describe
from fieldfilter._live.background import Background
from fieldfilter._live.feedback import Keyed, Window, enqueue
from fieldfilter._live.plan import Active, Plan, make_plan
from fieldfilter._live.watch import POLL_SECONDS, Snapshot, take_snapshot
from fieldfilter._selection.trial import Tally, Trial
from fieldfilter._types import Pipeline

log = logging.getLogger("fieldfilter")

OnSwap = Callable[[dict[str, Any]], object]
_RETRY_SECONDS = 30  # a fault outside the watched files, such as missing data, may heal


class Controller:
    def __init__(self, active: Active, on_swap: OnSwap | None = None) -> None:
        self._active = active
        self._on_swap = on_swap
        self._held = False  # by `activate`
        self._swaps = 0
        self._closed = False
        self._processes: dict[int, Background] = {}

        self._path: Path | None = None
        self._watch = False
        self._own_pipeline: Pipeline | None = None
        self._plan: Plan | None = None
        self._seen: Snapshot | None = None
        self._tried: Snapshot | None = None
        self._pool_files: object = None  # as they were when the serving pool was loaded
        self._retry_at = 0.0
        self._config_error: str | None = None

        self._window = Window()
        self._rated = self._failed = self._dropped = 0
        self._feedback_error: str | None = None

    @classmethod
    def from_config(
        cls,
        path: Path,
        watch: bool,
        pipeline: Pipeline | None,
        on_swap: OnSwap | None,
        threads: int,
    ) -> "Controller":
        path = path.absolute()
        snapshot = take_snapshot(path)
        plan = make_plan(path, snapshot.content(), pipeline, threads)
        self = cls(plan.active, on_swap)
        self._path, self._watch, self._own_pipeline = path, watch, pipeline
        self._seen = self._tried = snapshot
        self._pool_files = snapshot.pool
        self._adopt(plan)
        self._background()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_processes": {}}

    def _background(self) -> Background:
        """This process's threads. In a forked or unpickled copy, the first use starts them."""
        background = self._processes.get(os.getpid())
        if background is None:
            background = self._processes.setdefault(os.getpid(), Background(self))
        if self._watch and not self._closed:
            background.keep_calling("fieldfilter-watch", self._poll, POLL_SECONDS)
        return background

    @property
    def active(self) -> Active:
        self._background()
        return self._active

    def activate(self, member: str) -> None:
        with self._background().lock:
            pool = self._active.pool
            pool.warm(member)
            self._held = True
            swap = self._switch(Active(pool, member, "activate() was called"))
        self._announce(swap)

    def feedback(self, keyed: Keyed) -> None:
        background = self._background()
        if self._closed or not self._plan or self._plan.pipeline is None:
            return
        with background.lock:
            self._dropped += enqueue(background.waiting, keyed)
        background.keep_calling("fieldfilter-feedback", self._rate_next, 60).set()

    def status(self) -> dict[str, Any]:
        background = self._background()
        with background.lock:
            return {
                "member": self._active.member,
                "pool": self._active.pool.fingerprint,
                "pool_path": str(self._active.pool.path),
                "reason": self._active.reason,
                "config": self._path and str(self._path),
                "watching": self._watch and not self._closed,
                "swaps": self._swaps,
                "last_error": self._config_error or self._feedback_error,
                "feedback": {
                    "window": len(self._window.tallies),
                    "pending": len(background.waiting) + background.rating,
                    "rated": self._rated,
                    "failed": self._failed,
                    "dropped": self._dropped,
                },
            }

    def close(self) -> None:
        self._closed = True
        background = self._background()
        background.stop()
        with background.lock:
            background.waiting.clear()

    def _poll(self) -> None:
        """Apply the files once two reads in a row agree, so that a save is never caught midway."""
        assert self._path is not None
        path, background = self._path, self._background()
        snapshot, before = take_snapshot(path), self._seen
        self._seen = snapshot
        retry = self._config_error and time.monotonic() > self._retry_at
        if snapshot != before or (snapshot == self._tried and not retry):
            return

        def still_wanted() -> bool:
            return not background.stopped.is_set() and take_snapshot(path) == snapshot

        try:
            threads = self._active.pool.network.threads
            plan = make_plan(
                path,
                snapshot.content(),
                self._own_pipeline,
                threads,
                self._active,
                still_wanted,
                snapshot.pool == self._pool_files,
            )
        except Exception as error:  # whatever it is, the last good member goes on serving
            if still_wanted():
                if describe(error) != self._config_error:
                    log.error("%s; %s goes on serving", describe(error), self._active.member)
                self._config_error, self._tried = describe(error), snapshot
                self._retry_at = time.monotonic() + _RETRY_SECONDS
            return
        if not still_wanted():
            return
        with background.lock:
            edited = self._tried is None or snapshot.config != self._tried.config
            self._held &= not edited and self._active.member in plan.active.pool.ids
            held = Active(plan.active.pool, self._active.member, self._active.reason)
            self._adopt(plan)
            swap = self._switch(held if self._held else plan.active)
            self._config_error, self._tried, self._pool_files = None, snapshot, snapshot.pool
        self._announce(swap)

    def _adopt(self, plan: Plan) -> None:
        """Take the plan's policy. The window stays only if its ratings still mean the same."""
        if plan.tallies or not self._plan or not _rates_alike(self._plan, plan):
            self._window = Window(tuple(plan.tallies)[-plan.config.context.window :])
        self._plan = plan

    def _rate_next(self) -> bool:
        background = self._background()
        with background.lock:
            plan = self._plan
            if not background.waiting or not plan or plan.pipeline is None:
                background.waiting.clear()
                return False
            keyed = background.waiting.popleft()
            background.rating = 1
        try:
            pool = plan.active.pool
            tally = Trial(pool, pool.ids, plan.pipeline).run([keyed.page], keyed.names, keyed.true)
            with background.lock:
                swap = self._learn(plan, tally)
            self._announce(swap)
        except Exception as error:  # the user's pipeline may raise anything
            message = f"a feedback page could not be rated: {describe(error)}"
            if message != self._feedback_error:
                log.warning("%s", message)
            self._feedback_error = message
            self._failed += 1
        finally:
            background.rating = 0
        return True

    def _learn(self, rated_under: Plan, tally: Tally) -> dict[str, Any] | None:
        plan = self._plan
        if not plan or plan.pipeline is None or not _rates_alike(plan, rated_under):
            return None
        self._rated += 1
        self._feedback_error = None
        self._window = self._window.with_page(tally, plan.config.context.window)
        pool = self._active.pool
        verdict = self._window.better_member(pool, plan.config.policy, self._active.member)
        if self._held or verdict is None:
            return None
        pool.warm(verdict.member)
        self._window = self._window.after_swap()
        return self._switch(Active(pool, verdict.member, verdict.reason), verdict.figures)

    def _switch(
        self, new: Active, figures: dict[str, float] | None = None
    ) -> dict[str, Any] | None:
        old, self._active = self._active, new
        if (old.member, old.pool.fingerprint) == (new.member, new.pool.fingerprint):
            return None
        self._swaps += 1
        tpr, fpr = new.pool.manifest.members[new.pool.ids.index(new.member)].expected
        return {
            "old": old.member,
            "new": new.member,
            "old_pool": old.pool.fingerprint,
            "new_pool": new.pool.fingerprint,
            "reason": new.reason,
            "figures": {"tpr": tpr, "fpr": fpr, **(figures or {})},
        }

    def _announce(self, swap: dict[str, Any] | None) -> None:
        """Called outside the lock, so that the callback may use the filter freely."""
        if swap is None:
            return
        log.info(
            "swapped %(old)s (pool %(old_pool)s) for %(new)s (pool %(new_pool)s): "
            "%(reason)s; %(figures)s",
            swap,
        )
        try:
            if self._on_swap:
                self._on_swap(swap)
        except Exception:
            log.exception("the on_swap callback raised")


def _rates_alike(a: Plan, b: Plan) -> bool:
    same_pool = a.active.pool.fingerprint == b.active.pool.fingerprint
    return same_pool and a.config.context.fields == b.config.context.fields
