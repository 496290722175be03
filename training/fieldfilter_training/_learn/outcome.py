"""What `learn` has found, and how it says so in a mailroom's words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.risk import LEVEL
from fieldfilter._evaluate.thresholds import about, percent
from fieldfilter._locate.forms.form import Form
from fieldfilter._pool.pool import Pool
from fieldfilter_training._learn.comparison import f1_of
from fieldfilter_training._learn.history import HELD_OUT_SHARE
from fieldfilter_training._learn.inputs import Inputs
from fieldfilter_training._learn.tuning import Placements


class NewForm(NamedTuple):
    form: Form  # its image is bytes, until the config names `path`
    path: Path
    documents: Sequence[str]


@dataclass(frozen=True)
class Learnt:
    inputs: Inputs
    forms: Sequence[NewForm]
    dropped: Sequence[int]  # the documents of each layout whose zones read worse than none
    placements: Placements
    tunes: bool  # whether PyTorch is there
    pool: Pool
    before: Selection
    after: Selection
    turned_down: tuple[float, float] | None  # the new pool's F1 and the old one's, if it is worse

    @property
    def errors(self) -> list[str]:
        placing = (error for _, placed in self.placements for error in placed.errors)
        return list(dict.fromkeys([*self.inputs.errors, *placing, *self.after.evaluation.errors]))

    def summary(self) -> dict[str, Any]:
        return {
            "status": "not_published" if self.turned_down else "published",
            "reason": self._pool_line(),
            "pool": self.pool.fingerprint,
            "previous": self.inputs.served.pool.fingerprint,
            "forms": [one.form.name for one in self.forms],
            "f1_before": f1_of(self.before),
            "f1_after": f1_of(self.after),
        }

    def findings(self) -> list[str]:
        """What was learnt, before the table of fields."""
        inputs, rated = self.inputs, self.after.acceptance.documents
        lines = [f"Left out the column {name}: it holds no numbers." for name in inputs.left_out]
        lines += self._form_lines()
        lines += [self._placing_line(), self._pool_line()]
        return [*lines, f"On {rated} documents that were set aside, and taught the reader nothing:"]

    def _form_lines(self) -> list[str]:
        lines = [
            f"Found {form.name} in {len(keys)} documents, with {', '.join(form.zones)} ({path})."
            for form, path, keys in self.forms
        ]
        lines += [
            f"A layout recurs in {count} documents, but they are read better as letters."
            for count in self.dropped
        ]
        if kept := [form.name for form in self.inputs.forms]:
            lines.append(f"Kept the config's forms: {', '.join(kept)}.")
        return [*lines, *self._zoneless()] or ["Found no form with a field in a fixed place."]

    def _zoneless(self) -> list[str]:
        """Fields that are keyed for a form, and that nothing will read on it."""
        zones = {one.name: one.zones for one in (*self.inputs.forms, *(f.form for f in self.forms))}
        lacking: Counter[tuple[str, str]] = Counter()
        for document, placed in self.placements:
            if (forms := list(filter(None, placed.forms))) == placed.forms and forms:
                keyed = {name for name, _ in document.scan.values}
                lacking.update(
                    (forms[0], n) for n in keyed.difference(*map(zones.__getitem__, forms))
                )
        return [
            f"{form} has no zone for {name}, so that is not read on it ({count} keyed)."
            for (form, name), count in sorted(lacking.items())
        ]

    def _placing_line(self) -> str:
        documents, earlier = len(self.placements), len(self.inputs.documents) - len(self.inputs.new)
        keyed = sum(len(document.scan.values) for document, _ in self.placements)
        causes = Counter(cause for _, placed in self.placements for *_, cause in placed.unplaced)
        line = f"Placed {keyed - causes.total()} of {keyed} keyed values, in {documents} documents"
        line += f" ({earlier} from earlier runs)" * bool(earlier)
        others = "; ".join(f"{count}: {cause}" for cause, count in causes.most_common(3))
        return f"{line}. Of the rest, {others}." if causes else f"{line}."

    def _pool_line(self) -> str:
        if self.turned_down:
            return (
                "What was learnt reads worse (F1 {:.3f} against {:.3f}), so the pool stays.".format(
                    *self.turned_down
                )
            )
        if not self.tunes:
            return "The reader was not tuned: that needs the `network` extra."
        pages = (page for d, placed in self.placements if not d.held_out for page in placed.pages)
        return f"Tuned the reader on {sum(len(page.labels) for page in pages)} of the values."

    def field_rows(self) -> list[list[str]]:
        before, after = (one.evaluation[one.member].fields for one in (self.before, self.after))
        header = "field,values,right before,right after,wrong before,wrong after,F1 before,F1 after"
        return [header.split(",")] + [
            [
                name,
                str(after[name].true),
                *(str(side[name].right) for side in (before, after)),
                *(str(side[name].found - side[name].right) for side in (before, after)),
                *(f"{side[name].f1:.3f}" for side in (before, after)),
            ]
            for name in after
        ]

    def verdict(self) -> list[str]:
        """How much needs nobody, and at what error."""
        seen, max_error, more = (
            self.after.acceptance,
            self.inputs.max_error,
            self.after.more_documents,
        )
        lines = [
            f"{seen.unattended} of {seen.documents} documents need nobody "
            f"({seen.unattended / max(seen.documents, 1):.0%}). {seen.wrong} of {seen.accepted} "
            f"accepted values are wrong ({percent(seen.error_seen)}); on more mail like this, "
            f"under {percent(seen.error_bound)}, with {LEVEL:.0%} confidence."
        ]
        if max_error is None:
            return lines
        target = f"an error of {percent(max_error)}"

        def documents(rated: int) -> str:
            return f"{about(math.ceil(rated / HELD_OUT_SHARE))} more keyed documents"

        if self.after.failure:
            least = min(self.after.thresholds.values())
            until = f"Until then a value passes at an untested confidence of {least:g}."
            if more:
                lines.append(
                    f"Too few documents to hold {target}: that needs at least "
                    f"{documents(more.for_thresholds)}. {until}"
                )
            else:
                lines.append(f"The thresholds are untested: {self.after.failure}.")
        elif more and more.for_bound:
            lines.append(
                f"The thresholds aim at {target}. To be sure of at most twice that, give about "
                f"{documents(more.for_bound)}."
            )
        return lines
