"""Which rows of a review table a person has checked, and how much of the mail each stands for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fieldfilter._io import review_columns as columns
from fieldfilter._io.review_columns import AsRead, find_column, is_checked, is_respelling
from fieldfilter._io.tables import NumberCell, column_key, plain
from fieldfilter._rules.compiled import CompiledRule


class Review(NamedTuple):
    """What became of one row, or one document."""

    verdict: str | None  # as `AsRead` has it; None where a person added the row
    audit: float | None  # the run's rate; a table of version 1 does not say
    is_marked: bool
    is_changed: bool

    @property
    def is_truth(self) -> bool:
        return self.is_marked or self.is_changed


class ReviewColumns:
    """Reads the rows of a review table that has this header. `rules` are by `column_key`."""

    def __init__(self, header: Sequence[str], rules: Mapping[str, CompiledRule]) -> None:
        self._rules = rules
        self._positions = {column_key(title): place for place, title in enumerate(header)}
        self._checked = find_column(columns.CHECKED, header)
        self._as_read = find_column(columns.AS_READ, header)
        self._fields = {
            key: (place, self._positions[beside])
            for key, place in self._positions.items()
            if (beside := column_key(columns.confidence_of(key))) in self._positions
        }
        titles = columns.NEEDS_REVIEW, columns.REASON, columns.FORM, columns.PAGES
        self.remarks = {self._checked, self._as_read, find_column(columns.TYPE, header)} | {
            place
            for key, place in self._positions.items()
            if key not in self._fields
            and (key in map(column_key, titles) or key.endswith(("_confidence", "_crop")))
        }

    def review(self, row: list[str], is_csv: bool) -> Review:
        """Where a spreadsheet has respelled a value, `row` gets back the one that was read."""
        as_read = None if self._as_read is None else AsRead.parse(row[self._as_read])
        verdict: str | None
        if as_read:
            verdict, audit = as_read.verdict, as_read.audit
            is_changed = self._restore(row, as_read, is_csv)
        else:
            verdict, audit = self._verdict(row), None
            # All that shows without `as read` is a value that was added or taken away.
            counts = ([len(_parts(row[place])) for place in pair] for pair in self._fields.values())
            is_changed = not verdict or any(values != sure for values, sure in counts)
        if self._checked is None:
            return Review(verdict, audit, verdict != "passed", is_changed)
        return Review(verdict, audit, is_checked(row[self._checked]), is_changed)

    def _verdict(self, row: list[str]) -> str | None:
        places = map(self._positions.get, ("needs_review", "reason"))
        flag, reason = ("" if place is None else row[place] for place in places)
        if verdict := {"audit": "audited", "failed": "failed"}.get(reason.casefold().split(":")[0]):
            return verdict
        return "flagged" if plain(reason) or is_checked(flag) else "passed" if plain(flag) else None

    def _restore(self, row: list[str], as_read: AsRead, is_csv: bool) -> bool:
        """Returns whether a person has changed a value."""
        read = {column_key(name): texts for name, texts in as_read.values.items()}
        is_changed = False
        for key in self._positions.keys() & {*self._fields, *read}:
            place = self._positions[key]
            cell, texts = row[place], columns.JOINER.join(read.get(key, ()))
            # A workbook's text stays as it is typed, so there a dropped zero is a correction.
            is_converted = is_csv or isinstance(cell, NumberCell) or cell.endswith(" 00:00:00")
            if is_converted and is_respelling(cell, texts):
                row[place] = texts
            else:
                normalise = self._rules[key].normalise if key in self._rules else str
                is_changed |= {*map(normalise, _parts(cell))} != {*map(normalise, _parts(texts))}
        return is_changed


def _parts(cell: str) -> list[str]:
    return list(filter(None, map(plain, cell.split(";"))))


def merged(reviews: Sequence[Review]) -> Review:
    """The review of a document that has several rows."""
    verdict, audit, *_ = max(reviews, key=lambda review: review.verdict is not None)
    is_marked = any(review.is_marked for review in reviews)
    return Review(verdict, audit, is_marked, any(review.is_changed for review in reviews))


def sample_weights(reviews: Sequence[Review]) -> list[float]:
    """Each document's inverse probability of being checked, scaled so that the greatest is 1.

    At that scale a weight is also the document's worth as evidence, so tables can be pooled.
    It is 0 for a document that is no part of a random sample.
    """
    # Runs at different rates, joined in one table, are samples of their own.
    runs = {
        audit: _by_verdict([review for review in reviews if review.audit == audit], audit)
        for audit in {review.audit for review in reviews}
    }
    return [runs[r.audit].get(_stratum(r), 0.0) if r.is_truth else 0.0 for r in reviews]


def _stratum(review: Review) -> str | None:
    return "flagged" if review.verdict == "failed" else review.verdict


def _by_verdict(reviews: Sequence[Review], audit: float | None) -> dict[str | None, float]:
    rows = Counter(_stratum(review) for review in reviews if review.verdict)
    known = Counter(_stratum(review) for review in reviews if review.is_truth)
    marked = Counter(_stratum(review) for review in reviews if review.is_marked)
    # A checked row also stands for those of its kind that were left out.
    weights = {stratum: rows[stratum] / known[stratum] for stratum in rows if known[stratum]}
    if rows["flagged"] and not known["flagged"]:
        return {}
    if marked["passed"] < rows["passed"] or (rows["audited"] and not rows["passed"]):
        # Whoever looks at a passed row has a cause to, and rows that were changed are all wrong.
        weights.pop("passed", None)
        if not marked["audited"]:
            return {}
        weights["audited"] /= audit or rows["audited"] / (rows["audited"] + rows["passed"])
    return {stratum: weight / max(weights.values()) for stratum, weight in weights.items()}
