"""The fitted models that turn the evidence about candidates into their confidence."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

Weights = dict[str, Annotated[float, Meta(ge=-100, le=100)]]
Features = Mapping[str, float]  # by name; one that is left out is 0


class Evidence(NamedTuple):
    """The features of a candidate on a letter."""

    reading: Features
    meaning: Features


class ConfidenceModel(Struct, frozen=True):
    """Each part is linear in its features.

    On a letter, `reading` is a softmax over a position's candidates and "none of them", which
    scores 0; `meaning` is the logistic probability that a number that was read right is the field.
    `zone` is a softmax over a zone's candidates, "empty" and "none". `checks` holds the log
    weights of a sum or a limit that fails.
    """

    reading: Weights
    meaning: Weights
    zone: Weights
    checks: Weights

    def __call__(self, position: Sequence[Evidence]) -> list[float]:
        """One probability for each candidate on a letter. Together they are at most 1."""
        return [
            written * (1 + math.tanh(_score(self.meaning, evidence.meaning) / 2)) / 2
            for written, evidence in zip(self.written(position), position, strict=True)
        ]

    def written(self, position: Sequence[Evidence]) -> list[float]:
        """For each candidate on a letter, the probability that it is what is written."""
        return _softmax(self.reading, (evidence.reading for evidence in position))

    def in_zone(self, outcomes: Sequence[Features]) -> list[float]:
        return _softmax(self.zone, outcomes)


def _softmax(weights: Mapping[str, float], rows: Iterable[Features]) -> list[float]:
    scores = [_score(weights, features) for features in rows]
    best = max(0.0, *scores)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds) + math.exp(-best)
    return [value / total for value in odds]


def _score(weights: Mapping[str, float], features: Features) -> float:
    return sum([weights.get(name, 0.0) * value for name, value in features.items()])
