"""Draw synthetic letters whose values have labels, to fit what a label is worth.

How often a label in each position is really the value's is set here. The confidence learns that.
"""

from random import Random

from fieldfilter import FieldRule
from fieldfilter_training._synthesis.canvas import Canvas, draw_run, nib
from fieldfilter_training._synthesis.runs import Style
from fieldfilter_training._synthesis.writing import LineSynthesizer
from made_up_mail import UNIT, scanned, written
from made_up_numbers import COUNTRIES, Entry, MadeUpPage, entry

# For each field: the kind of its values, its labels, and other words that precede such values.
_FIELDS = {
    "phone": ("phone", ["Phone", "Telephone", "Tel"], ["Mobile", "Hotel", "Telex", "Pager"]),
    "fax": ("phone", ["Fax", "Facsimile"], ["Tax", "Box", "Far", "Desk"]),
    "date": ("date", ["Date", "Date of birth"], ["Update", "Late", "Due", "Data"]),
    "total": ("amount", ["Total", "Amount due"], ["Subtotal", "Labour", "Postal", "Paid"]),
    "customer": ("digits", ["Customer no", "Account"], ["Invoice no", "Discount", "Order"]),
}
_FILLERS = ["for", "our", "office", "see", "below", "sent", "home", "and", "the", "filed"]
_PLAIN_ENDINGS = "", "", "", " number", " no.", " is", " number is"
_TRUE_AFTER_WORDS = 0.998, 0.96, 0.7, 0.3, 0.1  # by how many words follow the label
_OTHER_LABEL, _HEADING, _FAR, _IN_PROSE = 0.2, 0.25, 0.3, 0.25
_TRUE_IF_FAR, _TRUE_IN_PROSE = 0.97, 0.1
_PRINTED, _PRINTED_LABELS = 0.55, 0.6  # of the pages; and of those that are not
_LENGTH, _SHAPE = 8, (1500, 1400)


def labelled_rules(country: str) -> list[FieldRule]:
    return [
        FieldRule(name, rf"\d{{{_LENGTH}}}", labels=labels)
        if kind == "digits"
        else FieldRule(name, kind=kind, countries=[country], labels=labels)
        for name, (kind, labels, _) in _FIELDS.items()
    ]


def labelled_letter(random: Random, synthesizer: LineSynthesizer, hand: Style) -> MadeUpPage:
    """Values after their labels, under headings, and beside words that only resemble those."""
    country, canvas, entries = random.choice(COUNTRIES), Canvas(_SHAPE, UNIT), []
    type_ = synthesizer.print(random)
    of_values = type_ if random.random() < _PRINTED else hand
    of_labels = type_ if random.random() < _PRINTED_LABELS else of_values
    pitch, tip = UNIT * random.uniform(1.9, 2.8), nib(random, UNIT)

    def write(text: str, style: Style, left: float, baseline: float) -> float:
        """Gives where it ends, or 0 if it has no room."""
        run = written(random, synthesizer, style, text)
        size = UNIT * (1 if style is of_values else 0.7)
        if (end := left + run.end * size) > _SHAPE[1] - UNIT / 2 or baseline > _SHAPE[0] - UNIT:
            return 0
        draw_run(random, canvas, run, (left, baseline), size, tip)
        return end

    baseline = pitch
    while baseline < _SHAPE[0]:
        name = random.choice(list(_FIELDS))
        label, chance = _wording(random, name)
        left = UNIT * random.uniform(0.5, 2)
        end, rows = write(label, of_labels, left, baseline), 1
        if random.random() < _HEADING:
            baseline, rows = baseline + pitch, random.choice([1, 1, 2, 3])
            if random.random() < _IN_PROSE:
                left = write(random.choice(_FILLERS), of_labels, left, baseline) + UNIT * 0.6
                rows, chance = 1, chance * _TRUE_IN_PROSE
        elif random.random() < _FAR:
            left, chance = end + UNIT * random.uniform(2, 14), chance * _TRUE_IF_FAR
        else:
            left = end + UNIT * random.uniform(0.5, 1.5)
        kind = name if end and random.random() < chance else "other"
        for _ in range(rows):
            text = entry(random, country, _FIELDS[name][0], _LENGTH).text
            entries += [Entry(kind, text)] if write(text, of_values, left, baseline) else []
            baseline += pitch
    return MadeUpPage(scanned(random, canvas, (0.3, 0.7)), country, entries)


def _wording(random: Random, name: str) -> tuple[str, float]:
    """Words to go with a value of the shape of a field, and the chance that it is that field."""
    _, labels, distractors = _FIELDS[name]
    count = random.choices(range(len(_TRUE_AFTER_WORDS)), (12, 3, 2, 1, 1))[0]
    label, chance = random.choice(labels), _TRUE_AFTER_WORDS[count]
    if random.random() < _OTHER_LABEL:
        label, chance = random.choice(distractors), 0
    text = " ".join([label, *random.sample(_FILLERS, count)]) + random.choice(_PLAIN_ENDINGS)
    text += random.choice(["", ":", ":"])
    return text.upper() if random.random() < 0.3 else text, chance
