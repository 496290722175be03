"""Tell a form's print from the writing on a filled copy: ruled lines, and the labels of a zone."""

import cv2
import numpy as np

from fieldfilter._segment.paper import INK_LEVEL
from fieldfilter._types import Box, enclose

FAINTEST = 0.1 * INK_LEVEL  # pencil beside black print; what shows through is paler still
_PLAIN_INK = 0.25 * INK_LEVEL
_GRAINS = 4.5  # ink is so many times as dark as the grain of its paper
BOLD = 0.45 * INK_LEVEL  # paler print may be a pattern, or in a colour that scanners drop
# In pixels of a letter at 150 dpi.
_LETTER_GAP = 7
_TYPE_HEIGHTS = 7, 48
# Print ends on its baseline in this share of its columns, and inks this share of its body. A scrap
# of handwriting passes the first pair now and then, and hardly ever the second.
_LIKELY_PRINT, _SURELY_PRINT = (0.7, 0.26), (0.8, 0.34)
_SURE_LENGTH = 3  # in its own heights
_MOST_SKEW, _MOST_WAVER = 0.06, 0.4  # of a ruled line: a slope, and pixels
_SOLID = 0.85  # a bar or a dash, and no word
_SHOWN = 12, 1  # how far before and above its zone a label is shown with it, in zone heights
_NEAR, _CAPTION = 1.5, 0.35  # in zone heights; anything taller in a zone may be a value


def block(height: float, width: float) -> np.ndarray:
    return np.ones((max(1, round(height)), max(1, round(width))), np.uint8)


def ink_of(darkness: np.ndarray, floor: float = _PLAIN_INK) -> np.ndarray:
    """A 0/1 mask of strokes at half their own darkness, so that blur does not thicken them."""
    return np.asarray(
        (darkness > floor) & (darkness > cv2.dilate(darkness, block(5, 5)) // 2), "u1"
    )


def faintest_in(darkness: np.ndarray) -> float:
    """The darkness from which ink stands out of the paper's grain, tint or pattern."""
    clear = darkness[cv2.dilate(darkness, block(5, 5)) < BOLD]
    grain = float(np.percentile(clear, 75)) if clear.size else 0
    return min(max(FAINTEST, _GRAINS * grain), 0.7 * BOLD)


def runs(ink: np.ndarray, length: float, *, vertical: bool = False) -> np.ndarray:
    """The ink that runs straight for `length`, give or take a slight skew and small gaps."""

    def along(across: int, pixels: float) -> np.ndarray:
        odd = int(pixels) | 1  # an even kernel would shift the result
        return block(odd, across) if vertical else block(across, odd)

    whole = cv2.morphologyEx(cv2.dilate(ink, along(3, 1)), cv2.MORPH_CLOSE, along(1, 3))
    cores = cv2.erode(whole, along(1, length), borderValue=0)
    return np.asarray(cv2.dilate(cores, along(1, length)) & ink)


def ruled_lines(ink: np.ndarray, height: float) -> np.ndarray:
    """The frames, and the combs that stand on them, round a zone of this height."""
    level = runs(ink, 1.1 * height)
    upright = runs(ink, 0.3 * height, vertical=True)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(upright)
    standing = np.bincount(labels[cv2.dilate(level, block(7, 1)) > 0], minlength=count) > 0
    kept = stats[:, cv2.CC_STAT_HEIGHT] > 0.8 * height
    for label in np.flatnonzero(standing & ~kept):
        x, y, width, length, _ = stats[label]
        kept[label] = _is_ruled(labels[y : y + length, x : x + width] == label)
    return np.asarray(level | upright & kept[labels])


def _is_ruled(stroke: np.ndarray) -> bool:
    """Whether an upright stroke is straighter, and more upright, than the side of a digit."""
    rows = np.flatnonzero(stroke.sum(axis=1) <= np.median(stroke.sum(axis=1)) + 1)
    if len(rows) < 8:
        return False
    middles = stroke[rows] @ np.arange(stroke.shape[1]) / stroke[rows].sum(axis=1)
    slope, offset = np.polyfit(rows, middles, 1)
    return bool(abs(slope) < _MOST_SKEW and np.std(middles - slope * rows - offset) < _MOST_WAVER)


def printed_words(darkness: np.ndarray, *, surely: bool = False) -> list[Box]:
    """Words that are dense, and stand on a straight baseline."""
    least, length = (_SURELY_PRINT, _SURE_LENGTH) if surely else (_LIKELY_PRINT, 1.2)
    ink = ink_of(darkness)
    # Bold type runs straight too, but is thick.
    thick = cv2.morphologyEx(cv2.dilate(ink, block(1, 3)), cv2.MORPH_OPEN, block(7, 1))
    rules = (runs(ink, 70) & ~thick) | runs(ink, _TYPE_HEIGHTS[1], vertical=True)
    ink &= ~cv2.dilate(rules, block(3, 3))
    joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, block(1, _LETTER_GAP))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    words = []
    for label, (x, y, width, height, _) in enumerate(stats.tolist()):
        if label and _TYPE_HEIGHTS[0] <= height <= _TYPE_HEIGHTS[1] and width > length * height:
            window = np.s_[y : y + height, x : x + width]
            word = (labels[window] == label).view(np.uint8)
            if darkness[window].max() > BOLD and _is_type(word, ink[window], *least):
                words.append(Box(x, y, width, height))
    return words


def _is_type(word: np.ndarray, ink: np.ndarray, least_level: float, least_density: float) -> bool:
    height = len(word)
    feet = cv2.dilate(word, block(1, height / 2))[::-1].argmax(axis=0)
    level = np.convolve(np.bincount(feet), [1, 1, 1]).max() / len(feet)
    body = cv2.morphologyEx(word, cv2.MORPH_CLOSE, block(1, height | 1)).mean(axis=1) > 0.5
    if level < least_level or body.mean() < 0.4:
        return False
    return bool(least_density <= ink[body].mean() < _SOLID)


def labels_of(
    zones: list[Box], words: list[Box], sure: set[Box], upright_rules: np.ndarray
) -> list[list[Box]]:
    """For each zone, the words that may say what it is for. Those in `sure` are surely print."""

    def is_caption(word: Box, zone: Box) -> bool:
        """Small, and not just some neat figures where a value is written."""
        at_the_top = word.y + word.height < zone.y + zone.height * _CAPTION
        return word.height < _CAPTION * zone.height and (at_the_top or word in sure)

    captions = [[w for w in words if _is_in(w, zone) and is_caption(w, zone)] for zone in zones]
    outside = [word for word in words if not any(_is_in(word, zone) for zone in zones)]
    return [
        own + _nearest_phrases(zone, outside, upright_rules)
        for zone, own in zip(zones, captions, strict=True)
    ]


def with_label(zone: Box, labels: list[Box]) -> Box:
    """What a person must see: a zone, and the words before or above it that are not far."""
    margin = zone.height // 4
    reach = Box(
        zone.x - _SHOWN[0] * zone.height,
        zone.y - _SHOWN[1] * zone.height,
        zone.width + _SHOWN[0] * zone.height,
        (1 + _SHOWN[1]) * zone.height,
    )
    near = [word for word in labels if _is_in(word, reach)]
    # Of a label above the zone and another beside it, the nearer is the zone's own.
    above = [word for word in near if word.y + word.height / 2 < zone.y]
    before = [word for word in near if word not in above]
    gaps = [
        min((zone[i] - word[i] - word[i + 2] for word in words), default=np.inf)
        for i, words in enumerate((before, above))
    ]
    overrun = zone._replace(width=zone.width + zone.height)
    x, y, width, height = enclose([overrun, *(before if gaps[0] < 3 * gaps[1] else above)])
    return Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin)


def _is_in(word: Box, zone: Box) -> bool:
    return all(0 <= word[i] + word[i + 2] / 2 - zone[i] < zone[i + 2] for i in (0, 1))


def _nearest_phrases(zone: Box, words: list[Box], upright_rules: np.ndarray) -> list[Box]:
    """One on each side. That to the left may be far away, as may a table's heading."""
    if not words:
        return []
    left, top, width, height = np.array(words, float).T
    right, bottom, middle = left + width, top + height, top + height / 2
    in_row = np.abs(middle - zone.y - zone.height / 2) < zone.height / 2
    in_column = (right > zone.x) & (left < zone.x + zone.width) & ~in_row
    near = _NEAR * zone.height
    above = zone.y - bottom
    sides = [
        (in_row & (left < zone.x), zone.x - right, np.inf),
        (in_row & (right > zone.x + zone.width), left - zone.x - zone.width, near),
        (in_column & (middle < zone.y), above, near + _column_above(zone, upright_rules)),
        (in_column & (middle > zone.y), top - zone.y - zone.height, near / 2),
    ]
    labels = []
    for on_side, gaps, farthest in sides:
        which = np.flatnonzero(on_side & (gaps < farthest))
        if not len(which):
            continue
        phrase = np.arange(len(words)) == which[gaps[which].argmin()]
        size = height[phrase][0]
        in_line = (np.abs(middle - middle[phrase]) < size / 2) & on_side
        for _ in which:
            reach = left[phrase].min() - 2 * size, right[phrase].max() + 2 * size
            phrase |= in_line & (right > reach[0]) & (left < reach[1])
        labels += [words[index] for index in np.flatnonzero(phrase)]
    return labels


def _column_above(zone: Box, upright_rules: np.ndarray) -> int:
    """How far a rule beside the zone runs up from it."""
    half = zone.height // 2
    beside = upright_rules[: zone.y + 1, max(zone.x - half, 0) : zone.x + zone.width + half]
    return int(np.append(beside[::-1].any(axis=1), False).argmin())
