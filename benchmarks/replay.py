"""Replay real pages as feedback: from a poor member, and from the best one.

The shipped members are all good, so this trains a pool whose floor lets poor ones in.
"""

import tempfile
import time
from pathlib import Path

from common import DATA, FOUR_DIGITS, fieldfilter
from fieldfilter import Extractor, FieldFilter, evaluate
from fieldfilter._evaluate.truth import read_truth
from fieldfilter._rules.compiled import parse_fields

PAGES = 50


def replay(config, start, items, extractor):
    """The member at the end, and the number of pages seen at each swap."""
    config.write_text(f'pool = "pool"\n[select]\nmember = "{start}"\n')
    swaps = []
    with FieldFilter.from_config(config, True, pipeline=extractor) as digits:
        config.write_text('pool = "pool"\n[select]\nmetric = "f1"\n')
        while "feedback" not in digits.status()["reason"]:
            time.sleep(0.05)
        for seen, item in enumerate(items, 1):
            digits.feedback(item.path, {"n4": [field.value for field in item.fields]})
            while digits.status()["feedback"]["pending"]:
                time.sleep(0.02)
            swaps += [seen] * (digits.status()["swaps"] - len(swaps))
        return digits.active, swaps


def main(folder):
    data = (
        DATA / "csafe" / "train",
        DATA / "poilus" / "train",
        f"--validation={DATA / 'poilus' / 'val'}",
    )
    fieldfilter(
        "train",
        *data,
        "--out",
        folder / "pool",
        "--min-tpr=0.05",
        "--population=12",
        "--generations=2",
    )
    extractor = Extractor([FOUR_DIGITS])
    f1 = {
        row.member: row.f1
        for row in evaluate(DATA / "copiste" / "val", extractor, pool=folder / "pool")
    }
    items = read_truth([DATA / "copiste" / "train"], None, parse_fields([FOUR_DIGITS])).items[::3][
        :PAGES
    ]
    print(f"F1 on other pages (copiste/val): best {max(f1.values()):.3f}")
    for name, start in (("poor", min(f1, key=f1.get)), ("steady", max(f1, key=f1.get))):
        end, swaps = replay(folder / "f.toml", start, items, extractor)
        print(f"{name}: from {f1[start]:.3f} to {f1[end]:.3f}, with swaps after pages {swaps}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
