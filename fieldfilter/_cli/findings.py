"""What `select` shows of one member's errors: the worst of them, and the fields that it missed."""

from collections import Counter
from itertools import islice
from pathlib import Path

from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.terminal import complain
from fieldfilter._documents.verdict import apply_thresholds
from fieldfilter._errors import describe
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.groups import originals
from fieldfilter._evaluate.metrics import RIGHT, TRUE
from fieldfilter._evaluate.mistakes import ErrorAnalysis
from fieldfilter._io.files import safe_name, unique_stems
from fieldfilter._report.overlay import draw_miss, field_crop
from fieldfilter._report.png import encode_png
from fieldfilter._report.verdicts import WorstError

_WORST = 12  # a screenful


def worst_errors(selection: Selection) -> list[WorstError]:
    """The wrong values of highest confidence. Only the files that hold them are read again."""
    trial, member, thresholds = selection.trial, selection.member, selection.thresholds
    tallies = [selection.tallies[place] for place in originals(selection.tallies)]
    row = trial.members.index(member)
    wrong = [
        (-confidence, index)
        for index, own in enumerate(tally.outcomes for tally in tallies)
        for confidence in own.confidence[(own.member == row) & ~own.right]
    ]
    errors = []
    for index, count in Counter(index for _, index in sorted(wrong)[:_WORST]).items():
        item, names = tallies[index].item, tallies[index].names
        assert item is not None
        try:
            for field, keyed, (result, reading, _) in islice(
                ErrorAnalysis(trial, member, item).wrong_values(names), count
            ):
                place = (
                    f"{item.path.name}, page {n}" if (n := result.page.index) else item.path.name
                )
                accepted = apply_thresholds([field], thresholds)[0].accepted
                crop = field_crop(result, field, reading)
                errors.append(
                    WorstError(
                        place, field.name, field.value, keyed, field.confidence, accepted, crop
                    )
                )
        except Exception as error:  # the user's pipeline may raise anything
            complain(f"{item.path}: its errors are not shown: {describe(error)}")
    return sorted(errors, key=lambda error: -error.confidence)


def draw_misses(selection: Selection, folder: Path, outputs: Outputs) -> None:
    trial, member, tallies = selection.trial, selection.member, selection.tallies
    row = trial.members.index(member)
    items = [tally.item for tally in tallies if tally.item]
    stems = unique_stems(item.path for item in items)
    for tally, item, stem in zip(tallies, items, stems, strict=True):
        if tally.counts[row, :, RIGHT].sum() == tally.counts[row, :, TRUE].sum():
            continue
        pictures = {}
        try:
            for true, stage, box, result in ErrorAnalysis(trial, member, item).misses():
                where = "-".join(str(round(v)) for v in true.box[:2]) if true.box else true.value
                name = f"{stage}-{stem}-{safe_name(true.name)[:20]}-{safe_name(where)[:20]}.png"
                pictures[name] = encode_png(draw_miss(true, box, result))
        except Exception as error:  # the user's pipeline may raise anything
            complain(f"{item.path}: its misses are not drawn: {describe(error)}")
        for name, picture in pictures.items():
            outputs.write_picture(folder / name, picture)
