"""A pool's default member on the real test pages, by the independent scorer.

python benchmarks/quality.py [POOL]
"""

import sys

from common import DATA, header, quality, row

KEYS = "tpr", "fpr", "numbers_whole", "fpr_at_97", "fpr_at_99", "recall", "precision", "f1"

if __name__ == "__main__":
    header("Pages", *KEYS)
    for folder in ("csafe/test", "copiste/test"):
        figures = quality(DATA / folder, *(f"--pool={pool}" for pool in sys.argv[1:]))
        row(folder, *(figures[key] for key in KEYS))
