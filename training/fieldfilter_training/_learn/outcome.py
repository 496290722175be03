"""What `learn` has found, and how it says so in a mailroom's words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from fieldfilter._config.config import Config
from fieldfilter._decode.values import LIKELY
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.evaluate import MemberScores, summarise
from fieldfilter._evaluate.statements import statements
from fieldfilter._locate.forms.form import Form
from fieldfilter._pool.pool import Pool
from fieldfilter_training._job.reading import Rated
from fieldfilter_training._learn.forms import MIN_SENDERS, FoundForm
from fieldfilter_training._learn.inputs import Inputs
from fieldfilter_training._learn.types import Placements, unread


class Tuning(NamedTuple):
    kept: Pool  # with all its members
    verdict: str
    is_worse: bool = False  # whether tuned readers were dropped for reading worse

    def pool(self, fitted: Pool, member: str) -> Pool:
        """The one to publish: with the confidence of `fitted`, and `member` as its default."""
        training = self.kept.manifest.training | {"learnt": self.verdict}
        changes = {
            "confidence": fitted.manifest.confidence,
            "default": member,
            "training": training,
        }
        return replace(self.kept, manifest=structs.replace(self.kept.manifest, **changes))


@dataclass(frozen=True)
class Learnt:
    inputs: Inputs
    config: Config
    found: Sequence[FoundForm]
    forms: Mapping[Path, Form]  # the new ones, by the paths of their images
    placements: Placements
    tuning: Tuning
    before: Rated
    after: Rated
    selection: Selection

    @property
    def errors(self) -> list[str]:
        placing = [error for _, placed in self.placements for error in placed.errors]
        return list(dict.fromkeys([*self.inputs.errors, *placing, *self.after.errors]))

    def figures(self) -> dict[str, Any]:
        scores = self._scores()
        f1s = {
            f"f1_{side}": scores[side].f1 if side in scores else 0 for side in ("before", "after")
        }
        return {"forms": [form.name for form in self.forms.values()], **f1s}

    def report(self) -> list[str | list[list[str]]]:
        """Sentences, and among them the rows of a table."""
        seen, scores = self.selection, self._scores()
        rows = [
            ["field", "values", *(f"{n} {side}" for side in scores for n in ("right", "wrong"))]
        ]
        for name, field in scores["after"].fields.items():
            sides = [side.fields[name] for side in scores.values()]
            counts = (count for side in sides for count in (side.right, side.found - side.right))
            rows.append([name, *map(str, (field.true, *counts))])
        f1s = ", and ".join(f"{side.f1:.3f} {when}" for when, side in scores.items())
        failure = f"No threshold was chosen: {seen.failure}".rstrip(".") + "."
        return [
            *self._findings(),
            self._placing(),
            self.tuning.verdict,
            f"On {len(seen.ratings)} documents that were set aside, and counting each value that "
            f"is likelier right than wrong, F1 is {f1s} learning:",
            rows,
            *statements(seen.acceptance, None if seen.failure else seen.more_documents),
            *([failure] if seen.failure and seen.acceptance else []),
        ]

    def _scores(self) -> dict[str, MemberScores]:
        """A config that had no fields has no "before"."""
        likely = {rule.name: LIKELY for rule in self.inputs.served.rules}
        before = {"before": summarise(self.before.all, likely, [])[0]} if self.before.all else {}
        return before | {"after": summarise(self.after.all, likely, [])[self.selection.member]}

    def _findings(self) -> Iterator[str]:
        config, old = self.config, self.inputs.config
        names = [rule.name for rule in config.fields or ()]
        if left_out := [name for name in self.inputs.columns if name not in names]:
            yield f"Left out, since no number or tick box was found for it: {', '.join(left_out)}."
        usable = (form for form in self.found if form.image)
        for (path, form), found in zip(self.forms.items(), usable, strict=True):
            zones = ", ".join(form.zones)
            yield f"Found {form.name} in {len(found.documents)} documents, with {zones} ({path})."
        for found in (form for form in self.found if not form.image):
            yield (
                f"A layout recurs in {len(found.documents)} documents, but its blank would show "
                f"what one of fewer than {MIN_SENDERS} senders has on it, so it is no form yet. "
                "If there were more, name them in a column `writer`."
            )
        if not (self.found or config.forms):
            yield "Found no form with a field in a fixed place."
        for kind in config.documents.types:
            if len(kind.pages) > 1 and kind not in old.documents.types:
                yield f"{kind.name} has the pages {', '.join(kind.pages)}."
            if missed := unread(config, kind, kind.required):
                yield (
                    f"{kind.name} has no zone for {', '.join(missed)}, so its documents need "
                    "review until you draw one, or take that out of its `required`."
                )
        for rule in config.fields or ():
            stated = self.inputs.stated.get(rule.name, ())
            if rule.sum_of and "sum_of" not in stated:
                yield f"{rule.name} is the sum of {', '.join(rule.sum_of)}."
            if rule.labels and "labels" not in stated:
                yield f"{rule.name} stands after {' or '.join(map(repr, rule.labels))}."

    def _placing(self) -> str:
        documents, earlier = len(self.placements), len(self.inputs.samples) - len(self.inputs.new)
        keyed = sum(placed.keyed for _, placed in self.placements)
        causes = Counter(cause for _, placed in self.placements for *_, cause in placed.unplaced)
        line = f"Placed {keyed - causes.total()} of {keyed} keyed numbers, in {documents} documents"
        if earlier:
            line += f" ({earlier} from earlier runs)"
        rest = "; ".join(f"{count}: {cause}" for cause, count in causes.most_common(3))
        return f"{line}. Of the rest, {rest}." if causes else f"{line}."
