"""What `select` shows of one member's errors: the worst of them, and the fields that it missed."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from fieldfilter._cli.outputs import Outputs
from fieldfilter._cli.terminal import complain
from fieldfilter._documents.verdict import apply_thresholds
from fieldfilter._errors import describe
from fieldfilter._evaluate.choosing import Selection
from fieldfilter._evaluate.mistakes import misses
from fieldfilter._evaluate.rating import Rating
from fieldfilter._io.files import safe_name, unique_stems
from fieldfilter._io.pages.read import page_at
from fieldfilter._io.tables import column_key
from fieldfilter._locate.work import PageWork
from fieldfilter._pipeline import Pipeline
from fieldfilter._report.overlay import draw_miss, field_crop
from fieldfilter._report.png import encode_png
from fieldfilter._report.verdicts import WorstError
from fieldfilter._types import Field, overlap

_MAX_ERRORS = 12  # a screenful


def worst_errors(selection: Selection, pipeline: Pipeline) -> list[WorstError]:
    """The wrong values of highest confidence. Only the pages that hold them are read again."""
    errors = []
    wrong = sorted(_wrong_values(selection, pipeline), key=lambda found: -found[1].confidence)
    for path, field, keyed in wrong[:_MAX_ERRORS]:
        try:
            work = PageWork(pipeline.pool, page_at(path, field.page))
            result, reading, _ = pipeline.read(work, selection.member)
            crop = field_crop(result, field, reading)
        except Exception as error:  # the user's pipeline may raise anything
            complain(f"{path}: its error is not shown: {describe(error)}")
            continue
        place = f"{path.name}, page {field.page}" if field.page else path.name
        read = field.name, field.value, keyed, field.confidence, field.accepted
        errors.append(WorstError(place, *read, crop))
    return errors


def _wrong_values(selection: Selection, pipeline: Pipeline) -> Iterator[tuple[Path, Field, str]]:
    """Each with what is labelled there; without boxes, with the likest value that was missed."""
    originals: dict[bytes, Rating] = {rating.digest: rating for rating in selection.ratings}
    for rating in originals.values():
        draft, right, missed = rating.read_by(pipeline.pool.ids.index(selection.member))
        fields = apply_thresholds(draft.fields, selection.thresholds)
        for field, is_right in zip(fields, right, strict=True):
            if is_right is False and column_key(field.name) in map(column_key, rating.names):
                numbers = [
                    n for item in rating.items if item.index == field.page for n in item.numbers
                ]
                keyed = [n.text or "" for n in numbers if field.box and overlap(n.box, field.box)]
                values = [t.value for t in missed if column_key(t.name) == column_key(field.name)]
                keyed = keyed if numbers else get_close_matches(field.value, values, 1, cutoff=0)
                yield rating.item.path, field, " ".join(keyed)


def draw_misses(selection: Selection, pipeline: Pipeline, folder: Path, outputs: Outputs) -> None:
    stems = unique_stems(rating.item.path for rating in selection.ratings)
    for rating, stem in zip(selection.ratings, stems, strict=True):
        pictures = {}
        try:
            found = misses(pipeline, rating, selection.member, selection.thresholds)
            for true, stage, box, result in found:
                where = "-".join(str(round(v)) for v in true.box[:2]) if true.box else true.value
                name = f"{stage}-{stem}-{safe_name(true.name)[:20]}-{safe_name(where)[:20]}.png"
                pictures[name] = encode_png(draw_miss(true, box, result))
        except Exception as error:  # the user's pipeline may raise anything
            complain(f"{rating.item.path}: its misses are not drawn: {describe(error)}")
        for name, picture in pictures.items():
            outputs.write_picture(folder / name, picture)
