"""Rate every member on the documents that are fed back, and keep count of how that goes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from fieldfilter._errors import describe, suggestion
from fieldfilter._evaluate.keyed import KeyedScan
from fieldfilter._evaluate.rating import Rating, rate
from fieldfilter._evaluate.thresholds import TooFewDocuments
from fieldfilter._evaluate.truth import keyed_item
from fieldfilter._io.tables import column_key
from fieldfilter._live.active import Active
from fieldfilter._live.feedback import FED_BACK, Feedback
from fieldfilter._live.window import Window

log = logging.getLogger("fieldfilter")

_MIN_DOCUMENTS = 5  # before the first swap, and between two


def rate_feedback(keyed: Feedback, active: Active) -> list[Rating]:
    """This runs the user's pipeline. It gives nothing if the config has no field that was keyed."""
    pipeline, names = active.pipeline, _names(keyed, active)
    values = [(names[name], value) for name in names for value in keyed.values[name]]
    pages = [replace(page, index=index) for index, page in enumerate(keyed.pages)]
    scan = KeyedScan(FED_BACK, None if len(pages) > 1 else 0, values=values)
    item, rated = keyed_item(scan, pipeline.rules), list(dict.fromkeys(names.values()))
    return rate(pipeline, pipeline.pool.ids, rated, item, pages) if rated else []


class Rater:
    """Its callers take turns, under one lock."""

    def __init__(self) -> None:
        self.counts = dict.fromkeys(("rated", "failed", "dropped", "ignored"), 0)
        self.faults: dict[str, str] = {}  # the standing one of each kind
        self._since_swap = 0

    def admit(self, keyed: Feedback, active: Active) -> bool:
        """Whether the document can be rated. What is ignored, of it or in it, is reported."""
        names, fault = _names(keyed, active), None
        if not active.config.policy.needs_pages:
            fault = "feedback is ignored: it needs a config whose policy is metric or max_error"
        elif not keyed.values:
            fault = 'feedback is ignored where it names no field; for an absent one, {"zip": []}'
        elif unknown := [name for name in keyed.values if name not in names]:
            hint = suggestion(unknown[0].lower(), active.pipeline.reader.named)
            fault = f"feedback on {unknown[0]!r} is ignored: there is no such field{hint}"
        self._report("ignored", fault)
        self.counts["ignored"] += not names
        return bool(names)

    def fail(self, error: Exception) -> None:
        self.counts["failed"] += 1
        self._report("failed", f"a feedback page could not be rated: {describe(error)}")

    def learn(
        self, ratings: Sequence[Rating], rated_by: Active, active: Active, is_held: bool
    ) -> Active:
        """`active` with the `ratings` in its window, and with whatever that then calls for."""
        if not (ratings and active.config.policy.needs_pages and active.rates_as(rated_by)):
            self.counts["ignored"] += 1  # the config has changed since the document came
            return active
        self.counts["rated"] += 1
        self._report("failed", None)
        self._report("mistyped", _mistyped(ratings) if active.pipeline.custom else None)
        self._since_swap = min(self._since_swap, len(active.window)) + len(ratings)
        active = replace(active, window=(*active.window, *ratings)[-active.config.context.window :])
        if self._since_swap >= _MIN_DOCUMENTS:
            window = Window(active)
            better = None if is_held else window.better_member()
            if better := better or window.better_thresholds():
                better.pool.warm(better.member)
                active, self._since_swap = better, 0
        obstacle = Window(active).obstacle()
        is_lasting = obstacle and not isinstance(obstacle, TooFewDocuments)
        self._report("target", f"feedback: {obstacle}" if is_lasting else None)
        return active

    def _report(self, kind: str, fault: str | None) -> None:
        if fault is None:
            self.faults.pop(kind, None)
            return
        # The target's message holds counts, which change with every document.
        if kind not in self.faults or (kind != "target" and fault != self.faults[kind]):
            log.warning("%s", fault)
        self.faults[kind] = fault


def _names(keyed: Feedback, active: Active) -> dict[str, str]:
    """The pipeline's name for each field that was keyed, and that can be rated."""
    if not active.config.policy.needs_pages:
        return {}
    names = [*(keyed.values if active.pipeline.custom else ()), *active.pipeline.reader.named]
    known = {column_key(name): name for name in names}
    return {name: known[key] for name in keyed.values if (key := column_key(name)) in known}


def _mistyped(ratings: Sequence[Rating]) -> str | None:
    """A user's pipeline does not declare its fields, so only what it gives can show a slip."""
    given = {f.name for r in ratings for judged in r.readings for f in judged.draft.fields}
    for name in ratings[0].names:
        like = get_close_matches(name, sorted(given - set(ratings[0].names)), n=1)
        if like and column_key(name) not in map(column_key, given):
            return f"feedback names {name!r}, where the pipeline gave {like[0]!r}; is it mistyped?"
    return None
