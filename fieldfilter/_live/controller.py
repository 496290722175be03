"""Let `activate`, the config and feedback change what is active, in turn: the last one wins."""

import copy
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fieldfilter._live.active import Active, OnSwap, Switch
from fieldfilter._live.background import Background
from fieldfilter._live.feedback import Feedback, enqueue
from fieldfilter._live.rater import Rater
from fieldfilter._live.reloader import Change, Reloader
from fieldfilter._live.watch import POLL_SECONDS
from fieldfilter._types import Field, UserPipeline

log = logging.getLogger("fieldfilter")

_CLOSE_SECONDS = 5.0  # ample for a page in hand; a reader that hangs gets no longer
_IDLE_SECONDS = 60  # feedback wakes its thread; this only lets one whose owner is gone end


class Controller:
    def __init__(
        self, switch: Switch, rater: Rater, reloader: Reloader | None, watch: bool
    ) -> None:
        self._switch, self._rater, self._reloader = switch, rater, reloader
        self._watch, self._closed = watch, False
        self._processes: dict[int, Background] = {}
        self._served = 0, 0, 0  # after so many swaps, so many fields, and so many accepted
        self._background()

    @classmethod
    def fixed(cls, active: Active) -> "Controller":
        return cls(Switch(active, None), Rater(None), None, False)

    @classmethod
    def from_config(
        cls,
        path: Path,
        watch: bool,
        pipeline: UserPipeline | None,
        on_swap: OnSwap | None,
        threads: int,
    ) -> "Controller":
        reloader = Reloader(path, pipeline, threads)
        plan = reloader.first_plan()
        return cls(Switch(plan.active, on_swap), Rater(plan), reloader, watch)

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
        return self._switch.active

    def count(self, active: Active, fields: Sequence[Field]) -> None:
        """Note what `active` made of a page, for the accepted share since the last swap."""
        with self._background().counting:
            if active is self._switch.active:
                total, accepted = self._since_swap()
                accepted += sum(field.accepted for field in fields)
                self._served = self._switch.swaps, total + len(fields), accepted

    def _since_swap(self) -> tuple[int, int]:
        swaps, total, accepted = self._served
        return (total, accepted) if swaps == self._switch.swaps else (0, 0)

    def activate(self, member: str) -> None:
        with self._background().lock:
            active = self._switch.active
            member = active.pool.resolve(member)
            active.pool.warm(member)
            self._switch.held = True
            new = replace(active, member=member, reason="activate() was called")
            swap = self._switch.to(self._rater.with_own_thresholds(new))
        self._switch.announce(swap)

    def feedback(self, keyed: Feedback) -> None:
        background = self._background()
        with background.lock:
            if self._closed or not self._rater.admit(keyed):
                return
            self._rater.counts["dropped"] += enqueue(background.waiting, keyed)
        background.keep_calling("fieldfilter-feedback", self._rate_next, _IDLE_SECONDS).set()

    def status(self) -> dict[str, Any]:
        background, reloader = self._background(), self._reloader
        with background.lock:
            active, (total, accepted) = self._switch.active, self._since_swap()
            rater, counts = copy.copy(self._rater), dict(self._rater.counts)
            counts["pending"] = len(background.waiting) + background.rating
            status: dict[str, Any] = {
                "member": active.member,
                "pool": active.pool.fingerprint,
                "pool_path": str(active.pool.path),
                "reason": active.reason,
                "config": reloader and str(reloader.path),
                "watching": self._watch and not self._closed,
                "swaps": self._switch.swaps,
                "last_error": (reloader and reloader.error) or rater.error,
                "max_error": rater.plan and rater.plan.config.policy.max_error,
                "accepted_share": accepted / total if total else None,
            }
        rules = {rule.name: rule for rule in active.rules}
        status["fields"] = {
            name: {
                "min_confidence": active.thresholds.get(name, active.default_threshold),
                "required": name in rules and rules[name].required,
                "single": name in rules and rules[name].single,
            }
            for name in (*rules, *active.thresholds)
        }
        split, audit, types = vars(active.pipeline.settings).values()
        status["forms"] = [form.name for form in active.pipeline.forms]
        status["types"] = [kind.name for kind in types]
        status["documents"] = {"split": split, "audit": audit}
        return status | {"feedback": rater.status(active) | counts}  # its figures take a while

    def close(self) -> None:
        self._closed = True
        background = self._background()
        if stuck := background.stop(_CLOSE_SECONDS):
            log.warning("closed without waiting for %s: does the reader hang?", ", ".join(stuck))
        with background.lock:
            background.waiting.clear()

    def _poll(self) -> None:
        assert self._reloader is not None
        self._reloader.poll(self._switch.active, self._background().stopped.is_set, self._apply)

    def _apply(self, change: Change) -> None:
        switch = self._switch
        with self._background().lock:
            serving, new = switch.active, change.plan.active
            switch.held &= not change.edited and serving.member in new.pool.ids
            if switch.held:
                new = replace(new, member=serving.member, reason=serving.reason)
            swap = switch.to(self._rater.adopt(change.plan, serving, new))
        switch.announce(swap)

    def _rate_next(self) -> bool:
        background, switch, swap = self._background(), self._switch, None
        with background.lock:
            if not background.waiting:
                return False
            keyed = background.waiting.popleft()
            background.rating = 1
        try:
            rated = self._rater.rate(keyed)
            with background.lock:
                if not rated:
                    self._rater.counts["ignored"] += 1
                elif not background.stopped.is_set():
                    proposal = self._rater.learn(*rated, switch.active, switch.held)
                    swap = switch.to(*proposal) if proposal else None
            switch.announce(swap)
        except Exception as error:  # the user's pipeline may raise anything
            with background.lock:
                self._rater.fail(error)
        finally:
            background.rating = 0
        return True
