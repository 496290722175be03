"""Rate every member on the documents that are fed back, and keep count of how that goes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from fieldfilter._errors import describe, suggestion
from fieldfilter._evaluate.keyed import KeyedScan
from fieldfilter._evaluate.rating import Rating, rate
from fieldfilter._evaluate.thresholds import TooFewDocuments
from fieldfilter._evaluate.truth import keyed_item
from fieldfilter._io.tables import column_key
from fieldfilter._live.active import Active
from fieldfilter._live.feedback import Feedback
from fieldfilter._live.plan import Plan
from fieldfilter._live.window import Proposal, Window

log = logging.getLogger("fieldfilter")

_FIGURES = "accepted_share", "error_seen", "error_bound"


class Rater:
    """Its callers take turns under one lock, but for `rate`, which runs the user's pipeline."""

    def __init__(self, plan: Plan | None) -> None:
        self.plan = plan
        self.window = _first_window(plan) if plan else Window()
        self.counts = dict.fromkeys(("rated", "failed", "dropped", "ignored"), 0)
        self._faults: dict[str, str] = {}  # the standing one of each kind
        self._waiting_for: str | None = None

    @property
    def error(self) -> str | None:
        return next(iter(self._faults.values()), None)

    def adopt(self, plan: Plan, serving: Active, new: Active) -> Active:
        """Take a new plan, and give `new` with the thresholds that the window calls for.

        The window stays only if its ratings still mean the same.
        """
        old, self.plan = self.plan, plan
        self._faults.clear()
        self._waiting_for = None
        if plan.ratings or not old or not plan.rates_as(old):
            self.window = _first_window(plan)
        elif (
            plan.config.policy.max_error is not None
            and plan.config.policy == old.config.policy
            and plan.active.thresholds == old.active.thresholds
        ):
            new = replace(new, thresholds=serving.thresholds)  # what was learnt still stands
        if plan.ratings and new.member == plan.active.member:
            return new  # chosen on all of the data, which may be more than the window holds
        return self.with_own_thresholds(new)

    def with_own_thresholds(self, active: Active) -> Active:
        """Each member errs in its own way, so thresholds do not pass from one to the next."""
        max_error = self._max_error
        proposal = self.window.better_thresholds(max_error, active) if max_error else None
        return replace(active, thresholds=proposal.active.thresholds) if proposal else active

    @property
    def _max_error(self) -> float | None:
        return self.plan.config.policy.max_error if self.plan else None

    def admit(self, keyed: Feedback) -> bool:
        """Whether the document can be rated. What is ignored, of it or in it, is reported."""
        names, fault = self._names(keyed), None
        if not self.plan or not self.plan.config.policy.needs_pages:
            fault = "feedback is ignored: it needs a config whose policy is metric or max_error"
        elif not keyed.values:
            fault = 'feedback is ignored where it names no field; for an absent one, {"zip": []}'
        elif unknown := [name for name in keyed.values if name not in names]:
            hint = suggestion(unknown[0].lower(), [rule.name for rule in self.plan.active.rules])
            fault = f"feedback on {unknown[0]!r} is ignored: there is no such field{hint}"
        self._report("ignored", fault)
        self.counts["ignored"] += not names
        return bool(names)

    def _names(self, keyed: Feedback) -> dict[str, str]:
        """The pipeline's name for each field that was keyed, and that it may give."""
        if not self.plan or not self.plan.config.policy.needs_pages:
            return {}
        known = {column_key(rule.name): rule.name for rule in self.plan.active.rules}
        if self.plan.active.pipeline.custom:
            known = {column_key(name): name for name in keyed.values} | known
        return {name: known[key] for name in keyed.values if (key := column_key(name)) in known}

    def rate(self, keyed: Feedback) -> tuple[Plan, list[Rating]] | None:
        """None where the config has changed since, and leaves nothing to rate."""
        plan, names = self.plan, self._names(keyed)
        if not plan or not names:
            return None
        pipeline = plan.active.pipeline
        values = [(names[name], value) for name in names for value in keyed.values[name]]
        pages = [replace(page, index=index) for index, page in enumerate(keyed.pages)]
        scan = KeyedScan(Path(), None if len(pages) > 1 else 0, values=values)
        item, rated = keyed_item(scan, pipeline.rules), list(dict.fromkeys(names.values()))
        return plan, rate(pipeline, pipeline.pool.ids, rated, item, pages)

    def fail(self, error: Exception) -> None:
        self.counts["failed"] += 1
        self._report("failed", f"a feedback page could not be rated: {describe(error)}")

    def learn(
        self, rated_under: Plan, ratings: Sequence[Rating], active: Active, held: bool
    ) -> Proposal | None:
        plan = self.plan
        if not plan or not plan.config.policy.needs_pages or not plan.rates_as(rated_under):
            return None
        self.counts["rated"] += 1
        self._report("failed", None)
        self._report("mistyped", _mistyped(ratings) if active.pipeline.custom else None)
        self.window = self.window.with_documents(ratings, plan.config.context.window)
        if proposal := self.window.proposal(plan.config.policy, active, held):
            active = proposal.active
            active.pool.warm(active.member)
            self.window = replace(self.window, since_swap=0)
        if self._max_error:
            obstacle = self.window.obstacle(self._max_error, active)
            waiting = isinstance(obstacle, TooFewDocuments)
            self._waiting_for = str(obstacle) if waiting else None
            self._report("target", f"feedback: {obstacle}" if obstacle and not waiting else None)
        return proposal

    def _report(self, kind: str, fault: str | None) -> None:
        if fault is None:
            self._faults.pop(kind, None)
            return
        # The target's message holds counts, which change with every document.
        if kind not in self._faults or (kind != "target" and fault != self._faults[kind]):
            log.warning("%s", fault)
        self._faults[kind] = fault

    def status(self, active: Active) -> dict[str, Any]:
        seen = self.window.acceptance(self._max_error, active)
        figures = {key: seen and getattr(seen, key) for key in _FIGURES}
        size = len(self.window.ratings)
        return {"window": size, **self.counts, **figures, "waiting_for": self._waiting_for}


def _first_window(plan: Plan) -> Window:
    return Window(tuple(plan.ratings)[-plan.config.context.window :])


def _mistyped(ratings: Sequence[Rating]) -> str | None:
    """A user's pipeline does not declare its fields, so only what it gives can show a slip."""
    given = {f.name for r in ratings for judged in r.readings for f in judged.draft.fields}
    for name in ratings[0].names:
        like = get_close_matches(name, sorted(given - set(ratings[0].names)), n=1)
        if like and column_key(name) not in map(column_key, given):
            return f"feedback names {name!r}, where the pipeline gave {like[0]!r}; is it mistyped?"
    return None
