"""A window of rated pages, and the test of whether it justifies a swap."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fieldfilter._errors import FieldFilterError
from fieldfilter._fields.syntax import bare
from fieldfilter._pool.pool import Pool
from fieldfilter._selection.evaluate import candidates
from fieldfilter._selection.metrics import resampled_sums
from fieldfilter._selection.policy import NEAR_ENOUGH, Policy
from fieldfilter._selection.trial import Tally
from fieldfilter._selection.truth import TrueField
from fieldfilter._types import Page

KeyedValues = Mapping[str, str | Iterable[str] | None]

_FEWEST_PAGES = 5  # before the first swap, and between two
_CONFIDENCE = 0.99  # strict, because the test is repeated after every page
_MOST_WAITING_BYTES = 2**29


class Keyed(NamedTuple):
    page: Page
    names: list[str]  # the fields that the operator looked for
    true: list[TrueField]


def keyed_page(page: Page, truth: KeyedValues) -> Keyed:
    try:
        true = [
            TrueField(name, bare(value))
            for name, values in truth.items()
            for value in ([values] if isinstance(values, str) else () if values is None else values)
            if bare(value)
        ]
        return Keyed(page, [name.strip() for name in truth], true)
    except (AttributeError, TypeError):
        raise FieldFilterError(
            'truth must map field names to text, as in {"zip": ["01234"]}: '
            "numbers would lose their leading zeros"
        ) from None


def enqueue(waiting: deque[Keyed], keyed: Keyed) -> int:
    """Add a page to those that wait to be rated. Returns how many old ones had to go."""
    waiting.append(keyed)
    dropped = 0
    while len(waiting) > 1 and sum(k.page.image.nbytes for k in waiting) > _MOST_WAITING_BYTES:
        waiting.popleft()
        dropped += 1
    return dropped


class Verdict(NamedTuple):
    member: str
    reason: str
    figures: dict[str, float]


@dataclass(frozen=True)
class Window:
    tallies: tuple[Tally, ...] = ()
    since_swap: int = 0

    def with_page(self, tally: Tally, size: int) -> "Window":
        return Window((*self.tallies, tally)[-size:], self.since_swap + 1)

    def after_swap(self) -> "Window":
        return replace(self, since_swap=0)

    def better_member(self, pool: Pool, policy: Policy, active: str) -> Verdict | None:
        """The policy's choice on these pages, if it beats `active` beyond noise."""
        if self.since_swap < _FEWEST_PAGES:
            return None
        try:
            choice = policy.choose(candidates(pool, self.tallies))
        except FieldFilterError:
            return None  # no member meets the floors, so none is a cure
        pair = [pool.ids.index(active), pool.ids.index(choice.id)]
        counts = np.array([tally.counts[pair].sum(axis=1) for tally in self.tallies])
        old, new = policy.value(counts.sum(axis=0))

        # Both members are rated on the same draws of pages, so the pages' own spread cancels.
        resampled = resampled_sums(counts)
        if policy.shortfall(counts.sum(axis=0))[0]:
            gains = -np.diff(policy.shortfall(resampled))
        elif new - old > NEAR_ENOUGH:
            gains = np.diff(policy.value(resampled))
        else:
            return None
        if np.quantile(gains, 1 - _CONFIDENCE) <= 0:
            return None
        reason = f"feedback: {policy.metric} {new:.3f} against {old:.3f} on {len(counts)} pages"
        return Verdict(
            choice.id, reason, {"old": float(old), "new": float(new), "pages": len(counts)}
        )
