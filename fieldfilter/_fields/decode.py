"""Find the fields in a line, among all the texts that it could be."""

from collections import defaultdict
from collections.abc import Sequence

from fieldfilter._fields.lines import Line
from fieldfilter._fields.syntax import Syntax, bare, find_matches
from fieldfilter._types import Field, Reading, Region

_LEAST_CONFIDENCE, _LEAST_DOUBTFUL = 0.5, 0.05
_MOST_WEIGHED = 100  # characters; the weight must not overflow


def decode(
    region: Region, reading: Reading, syntaxes: Sequence[Syntax], field_odds: float | None = None
) -> list[Field]:
    line = Line(region, reading)
    line.digit_odds = field_odds or line.digit_odds
    return decode_line(line, syntaxes)


def decode_line(line: Line, syntaxes: Sequence[Syntax]) -> list[Field]:
    weight: dict[tuple[str, str, float, float], float] = defaultdict(float)
    for opinion in line.opinions:
        weighed = []
        for probability, text, columns in opinion:
            matches = find_matches(text, syntaxes)
            length = sum({match.start: len(bare(match.value)) for match in matches}.values())
            odds = line.digit_odds ** min(length, _MOST_WEIGHED)
            weighed.append((probability * odds, matches, columns))
        total = sum(own for own, _, _ in weighed) * len(line.opinions)
        for own, matches, columns in weighed:
            for name, value, start, end in matches:
                weight[name, value, columns[start], columns[end - 1]] += own / total

    # Texts that differ only in their separators or their ends stand for the same field.
    merged: dict[tuple[str, str, float, float], float] = defaultdict(float)
    for key in sorted(weight, key=weight.__getitem__, reverse=True):
        here = (k for k in merged if k[0] == key[0] and k[2] <= key[3] and key[2] <= k[3])
        same = (k for k in here if bare(k[1]) == bare(key[1]))
        merged[next(same, key)] += weight[key]

    thresholds = {syntax.name: syntax.rule.min_confidence for syntax in syntaxes}
    fields = []
    for (name, value, left, right), probability in sorted(merged.items(), key=lambda i: i[0][2]):
        rivals = {
            k[1]: p
            for k, p in merged.items()
            if k[0] == name and k[1] != value and k[2] <= right and left <= k[3]
        }
        least = _LEAST_CONFIDENCE if thresholds[name] is None else _LEAST_DOUBTFUL
        if probability > max([least, *rivals.values()]):
            confidence = line.confidence(probability)
            accepted = confidence >= (thresholds[name] or 0)
            box, pen = line.box(left, right), line.handwritten(left, right)
            fields.append(Field(name, value, box, confidence, accepted, rivals, pen))
    return fields
