"""From one member's scores to the result that callers see."""

import numpy as np

from fieldfilter._pool.pool import Pool
from fieldfilter._types import Box, Component, FilterResult, Region, enclose
from fieldfilter._vision.features import LOGIT, Described
from fieldfilter._vision.pixels import PagePixels
from fieldfilter._vision.regions import find_runs, with_logits

NO_FILTER = "no-filter"  # in place of a member: accepts everything


def decide(pool: Pool, member: str, described: Described) -> FilterResult:
    if member == NO_FILTER:
        everything = np.ones(len(described.layout))
        return result_of(with_logits(described, 5.0), everything, member, pool.fingerprint)
    return result_of(described, pool.scores(member, described.features), member, pool.fingerprint)


def result_of(described: Described, scores: np.ndarray, member: str, pool: str) -> FilterResult:
    layout = described.layout
    pixels = PagePixels(layout, described.features[:, LOGIT])
    boxes = layout.page_boxes(layout.boxes)
    components = tuple(
        Component(Box(*box), score, score > 0, index, pixels)
        for index, (box, score) in enumerate(zip(boxes.tolist(), scores.tolist(), strict=True))
    )
    regions = []
    for parts, room, logits in find_runs(described, scores > 0):
        held = tuple(components[part] for part in parts)
        regions.append(Region(enclose(c.box for c in held), held, room, logits))
    return FilterResult(layout.page, member, pool, layout.rotation, components, tuple(regions))
