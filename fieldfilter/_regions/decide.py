"""From one member's scores to the result that callers see."""

import numpy as np

from fieldfilter._pool.detector import Described
from fieldfilter._pool.pool import Pool
from fieldfilter._regions.crops import PagePixels
from fieldfilter._regions.grouping import find_runs, with_logits
from fieldfilter._types import Box, Component, FilterResult, Region, enclose

NO_FILTER = "no-filter"  # in place of a member: accepts everything


def decide(pool: Pool, member: str, described: Described) -> FilterResult:
    if member == NO_FILTER:
        return result_of(pool, member, with_logits(described, 5.0), np.ones(len(described.layout)))
    return result_of(pool, member, described, pool.scores(member, described.features))


def result_of(pool: Pool, member: str, described: Described, scores: np.ndarray) -> FilterResult:
    layout = described.layout
    pixels = PagePixels(described, pool.speller)
    boxes = layout.page_boxes(layout.boxes)
    components = tuple(
        Component(Box(*box), score, score > 0, index, pixels)
        for index, (box, score) in enumerate(zip(boxes.tolist(), scores.tolist(), strict=True))
    )
    regions = []
    for parts, room in find_runs(described, scores > 0):
        held = tuple(components[part] for part in parts)
        regions.append(Region(enclose(c.box for c in held), held, room))
    return FilterResult(
        layout.page, member, pool.fingerprint, layout.rotation, components, tuple(regions)
    )
