"""From the readings of a choice's boxes to readings of the choice."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fieldfilter._documents.verdict import LIKELY
from fieldfilter._types import Field, ZoneReading


def choice_readings(boxes: Sequence[ZoneReading], single: bool) -> list[ZoneReading]:
    """One reading for a single answer, with the options as its candidates; else one for each box.

    A filled box is a mark, but beside a cross it has been blacked out: for a single answer that is
    a correction, and among several answers it is a doubt.
    """
    empty = [box.empty for box in boxes]
    filled = [min(box.struck, 1 - box.empty) for box in boxes]
    crossed = [
        min(box.candidates[0].confidence, max(1 - box.empty - blacked_out, 0))
        for box, blacked_out in zip(boxes, filled, strict=True)
    ]
    uncrossed = [1 - cross for cross in crossed]
    marks = sum(cross > LIKELY for cross in crossed) or sum(fill > LIKELY for fill in filled)

    def elsewhere(probabilities: list[float], index: int) -> float:
        return math.prod(probabilities[:index]) * math.prod(probabilities[index + 1 :])

    def option(index: int, confidence: float) -> Field:
        return replace(boxes[index].candidates[0], confidence=confidence)

    if not single or marks > 1:
        return [
            ZoneReading(
                box.zone, (option(i, crossed[i] + filled[i] * elsewhere(uncrossed, i)),), box.empty
            )
            for i, box in enumerate(boxes)
        ]
    void = [nothing + fill for nothing, fill in zip(empty, filled, strict=True)]
    answers = [
        option(i, crossed[i] * elsewhere(void, i) + filled[i] * elsewhere(empty, i))
        for i in range(len(boxes))
    ]
    best = max(range(len(boxes)), key=lambda i: answers[i].confidence)
    zone = boxes[best].zone._replace(fits=all(box.zone.fits for box in boxes))
    answers.sort(key=lambda answer: -answer.confidence)
    return [ZoneReading(zone, tuple(answers), math.prod(empty))]
