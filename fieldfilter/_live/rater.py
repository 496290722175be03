"""Rate every member on the documents that are fed back, and keep count of how that goes."""

import logging
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from fieldfilter._errors import describe, suggestion
from fieldfilter._evaluate.acceptance import acceptance
from fieldfilter._evaluate.keyed import column_key
from fieldfilter._evaluate.metrics import FOUND
from fieldfilter._evaluate.thresholds import TooFewPages
from fieldfilter._evaluate.trial import Tally
from fieldfilter._evaluate.truth import true_fields
from fieldfilter._live.active import Active
from fieldfilter._live.feedback import Feedback
from fieldfilter._live.plan import Plan
from fieldfilter._live.window import Proposal, Window, thresholds_in_force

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
        if plan.tallies or not old or not plan.rates_as(old):
            self.window = _first_window(plan)
        elif (
            plan.config.policy.max_error is not None
            and plan.config.policy == old.config.policy
            and plan.active.thresholds == old.active.thresholds
        ):
            new = replace(new, thresholds=serving.thresholds)  # what was learnt still stands
        if plan.tallies and new.member == plan.active.member:
            return new  # chosen on all of the data, which may be more than the window holds
        return self.with_own_thresholds(new)

    def with_own_thresholds(self, active: Active) -> Active:
        """Each member errs in its own way, so thresholds do not pass from one to the next."""
        max_error = self.plan.config.policy.max_error if self.plan else None
        if max_error is None or not self._rates(active):
            return active
        proposal = self.window.better_thresholds(max_error, active)
        return replace(active, thresholds=proposal.active.thresholds) if proposal else active

    def _rates(self, active: Active) -> bool:
        """False where `activate` has gone to a pool of an earlier release."""
        return bool(self.plan and self.plan.active.pool.fingerprint == active.pool.fingerprint)

    def admit(self, keyed: Feedback) -> bool:
        """Whether the document can be rated. What is ignored, of it or in it, is reported."""
        trial = self.plan.trial if self.plan else None
        names = self._names(keyed)
        fault = None
        if trial is None:
            fault = "feedback is ignored: it needs a config whose policy is metric or max_error"
        elif not keyed.values:
            fault = 'feedback is ignored where it names no field; for an absent one, {"zip": []}'
        elif unknown := [name for name in keyed.values if name not in names]:
            known = [rule.name for rule in trial.rules]
            hint = suggestion(unknown[0].lower(), known)
            fault = f"feedback on {unknown[0]!r} is ignored: there is no such field{hint}"
        self._report("ignored", fault)
        admitted = trial is not None and bool(names)
        self.counts["ignored"] += not admitted
        return admitted

    def _names(self, keyed: Feedback) -> dict[str, str]:
        """The pipeline's own name for each field that was keyed, and that it may give."""
        if not self.plan or not self.plan.trial:
            return {}
        known = {column_key(rule.name): rule.name for rule in self.plan.active.rules}
        if self.plan.trial.pipeline.custom:
            known = {column_key(name): name for name in keyed.values} | known
        return {name: known[key] for name in keyed.values if (key := column_key(name)) in known}

    def rate(self, keyed: Feedback) -> tuple[Plan, Tally] | None:
        """None where the config has changed since, and leaves nothing to rate."""
        plan, names = self.plan, self._names(keyed)
        if not plan or not plan.trial or not names:
            return None
        pairs = [(own, value) for name, own in names.items() for value in keyed.values[name]]
        true, whole_file = true_fields(pairs, plan.trial.rules), len(keyed.pages) > 1
        if whole_file:
            true = list(dict.fromkeys(true))
        rated = list(dict.fromkeys(names.values()))
        return plan, plan.trial.run(keyed.pages, rated, true, whole_file)

    def fail(self, error: Exception) -> None:
        self.counts["failed"] += 1
        self._report("failed", f"a feedback page could not be rated: {describe(error)}")

    def learn(self, rated_under: Plan, tally: Tally, active: Active, held: bool) -> Proposal | None:
        plan = self.plan
        if not plan or not plan.trial or not plan.rates_as(rated_under):
            return None
        self.counts["rated"] += 1
        self._report("failed", None)
        self._report("mistyped", _mistyped(tally) if plan.trial.pipeline.custom else None)
        policy = plan.config.policy
        self.window = self.window.with_document(tally, plan.config.context.window)
        if not self._rates(active):
            return None
        proposal = self.window.proposal(policy, active, held)
        if proposal:
            active = proposal.active
            active.pool.warm(active.member)
            self.window = self.window.after_swap()
        if policy.max_error is not None:
            obstacle = self.window.obstacle(policy.max_error, active)
            waiting = isinstance(obstacle, TooFewPages)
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
        tallies, ids = self.window.tallies, active.pool.ids
        figures = dict.fromkeys(_FIGURES)
        if tallies and self.plan and self._rates(active):
            names = [name for tally in tallies for name in tally.names]
            seen = acceptance(
                tallies,
                len(ids),
                ids.index(active.member),
                thresholds_in_force(active, names),
                max_error=self.plan.config.policy.max_error,
            )
            figures = {key: getattr(seen, key) for key in _FIGURES}
        return {"window": len(tallies), **self.counts, **figures, "waiting_for": self._waiting_for}


def _first_window(plan: Plan) -> Window:
    return Window(tuple(plan.tallies)[-plan.config.context.window :])


def _mistyped(tally: Tally) -> str | None:
    """A user's pipeline does not declare its fields, so only what it gives can show a slip."""
    for name, found in zip(tally.names, tally.counts[:, :, FOUND].sum(axis=0), strict=True):
        if not found and (like := get_close_matches(name, sorted(tally.other_names), n=1)):
            return f"feedback names {name!r}, where the pipeline gave {like[0]!r}; is it mistyped?"
    return None
