"""What the choice of member is worth on `copiste/val`, and what one threshold on the logit is."""

from collections import Counter, defaultdict

import numpy as np

from common import DATA, FOUR_DIGITS, field_scores, header, row, scans
from fieldfilter import Extractor, Reading, read_pages
from fieldfilter._io.datasets.coco import read_coco
from fieldfilter._locate.work import NO_FILTER, PageWork
from fieldfilter._pool.detector import LOGIT
from fieldfilter._pool.pool import Pool
from fieldfilter_training._labelling import OUTLIER, label_components

FOLDER = DATA / "copiste" / "val"


def main():
    pool, extractor = Pool.load(), Extractor([FOUR_DIGITS])
    svms = [member.id for member in pool.manifest.members if member.method == "nsga2"]
    level_sets = [name for name in pool.ids if name not in svms]
    members = list(
        dict.fromkeys([*sorted({*svms[::5], svms[-1], pool.manifest.default}), level_sets[0]])
    )
    numbers = {page.path.name: page.numbers for page in read_coco([FOLDER])}
    works = {scan: PageWork(pool, next(read_pages(scan))) for scan in scans(FOLDER)}
    rows = np.concatenate([work.features.features for work in works.values()])
    labels = np.concatenate(
        [
            label_components(w.features.layout, numbers[scan.name]).numbers
            for scan, w in works.items()
        ]
    )

    scorers = {name: lambda own, name=name: pool.scores(name, own) for name in members}
    # Each threshold passes as many outliers of these very pages as its member does.
    for name in dict.fromkeys([svms[0], pool.manifest.default]):
        fpr = (scorers[name](rows)[labels == OUTLIER] > 0).mean()
        cut = np.quantile(rows[labels == OUTLIER, LOGIT], 1 - fpr)
        scorers[f"The logit, at the FPR of {name}"] = lambda own, cut=cut: own[:, LOGIT] - cut
    scorers[NO_FILTER] = lambda own: np.ones(len(own))

    found, width, lines = defaultdict(dict), Counter(), Counter()
    for name, scorer in scorers.items():

        def measuring(regions, name=name):
            width[name] += sum(region.image.shape[1] for region in regions)
            lines[name] += len(regions)
            return [Reading("", 0)] * len(regions)

        for scan, work in works.items():
            result = work.result_of(name, scorer(work.features.features))
            found[name][scan] = extractor(result)
            Extractor([FOUR_DIGITS], measuring)(result)
            work.done.clear()

    header("Member", "TPR", "FPR", "Recall", "Precision", "F1", "Regions read per page", "Width")
    for name, scorer in scorers.items():
        accepted, figures = scorer(rows) > 0, field_scores(FOLDER, found[name])
        rates = accepted[labels >= 0].mean(), accepted[labels == OUTLIER].mean()
        work = f"{lines[name] / len(works):.1f}", f"{width[name] / width[svms[0]]:.2f}"
        row(name, *rates, *(figures[key] for key in ("recall", "precision", "f1")), *work)


if __name__ == "__main__":
    main()
