"""Rate what was learnt against what the config served, by `select`'s code."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fieldfilter._config.policy import Policy
from fieldfilter._documents.types import DocumentSettings, Split
from fieldfilter._evaluate.acceptance import acceptance
from fieldfilter._evaluate.choosing import Selection, select
from fieldfilter._evaluate.metrics import FOUND, RIGHT, TRUE
from fieldfilter._evaluate.thresholds import LOWEST
from fieldfilter._evaluate.trial import Trial
from fieldfilter._evaluate.truth import Truth
from fieldfilter._extractor import Extractor, as_pipeline
from fieldfilter._locate.forms.form import Form
from fieldfilter._pool.pool import Pool
from fieldfilter._rules.compiled import CompiledRule
from fieldfilter._types import Progress
from fieldfilter_training._job.compare import F1_NOISE
from fieldfilter_training._learn.history import KeyedDocument

_MOST_LUCK = 0.02  # of F1


@dataclass(frozen=True)
class Comparison:
    rules: Sequence[CompiledRule]
    names: list[str]  # of the columns that are rated
    split: Split
    second_opinion: bool
    progress: Progress

    def extractor(self, forms: Iterable[Form]) -> Extractor:
        """With the lowest thresholds, so that F1 is about the reading alone."""
        rules = [
            one if one.rule.min_confidence is None else one.with_threshold(LOWEST)
            for one in self.rules
        ]
        return Extractor(rules, second_opinion=self.second_opinion, forms=forms)

    def truth(self, documents: Iterable[KeyedDocument]) -> Truth:
        """Where a column was not keyed, nobody knows whether what is read for it is wrong."""
        keyed = (one for one in documents if one.values.keys() >= set(self.names))
        return Truth(self.names, [one.item(self.rules, self.names) for one in keyed], [])

    def __call__(
        self,
        stage: str,
        pool: Pool,
        members: Sequence[str],
        extractor: Extractor,
        truth: Truth,
        max_error: float | None = None,
    ) -> Selection:
        """The best of `members`. With `max_error`, thresholds are chosen too."""
        pool = pool.only(members)
        pipeline = replace(as_pipeline(pool, extractor), settings=DocumentSettings(self.split))
        trial = Trial(pipeline, pool.ids, default=LOWEST)
        rules = [one.rule for one in self.rules]
        own = {r.name: r.min_confidence for r in rules if r.min_confidence is not None}

        def progress(_: str, count: int) -> Callable[[int], None]:
            return self.progress(stage, count)

        if max_error is not None:
            return select(trial, truth, Policy(max_error=max_error), own, progress)
        best = select(trial, truth, Policy(metric="f1"), {}, progress)
        seen = acceptance(best.tallies, len(members), members.index(best.member), own, rules)
        return replace(best, thresholds=own, acceptance=seen)


def f1_of(selection: Selection) -> float:
    return selection.evaluation[selection.member].f1


def is_no_worse(new: Selection, old: Selection) -> bool:
    """Among some dozens of values, one that goes the other way is luck, and no cause to drop it."""
    values = old.evaluation[old.member].true
    luck = np.clip(1 / max(values, 1), F1_NOISE, _MOST_LUCK)
    return bool(f1_of(old) - f1_of(new) <= luck + 1e-9)


def is_clearly_worse(new: Selection, old: Selection) -> bool:
    """By more than a standard error of the documents' paired counts of errors.

    A form may have only five pages, and one misread among them says nothing against its zones.
    """

    def errors(selection: Selection) -> dict[str, int]:
        counts = {repr(tally.item): tally.counts[0].sum(axis=0) for tally in selection.tallies}
        return {item: own[FOUND] + own[TRUE] - 2 * own[RIGHT] for item, own in counts.items()}

    mine, theirs = errors(new), errors(old)
    more = np.array([mine[item] - theirs[item] for item in mine.keys() & theirs.keys()])
    return bool(more.sum() > np.sqrt(np.sum(more**2)))
