"""Train or tune the feature network on a job's training pages."""

from collections.abc import Sequence
from pathlib import Path

from fieldfilter._errors import needs_extra
from fieldfilter._pool.session import Session
from fieldfilter._types import Progress
from fieldfilter_training._job.rows import PageTask, describe_task, page_tasks
from fieldfilter_training._job.split import Sample
from fieldfilter_training._network.crops import Crops
from fieldfilter_training._network.glyphs import Glyphs
from fieldfilter_training._network.sheets import Sheet, make_sheet
from fieldfilter_training._workers import Workers

MOST_PAGES = 800  # all are held in memory, at about 5 MB each


def require_torch() -> None:
    with needs_extra("network", "training the network"):
        import torch  # noqa: F401


def pages_for_network(samples: Sequence[Sample]) -> list[Sample]:
    """Past the limit, those with digits first, and else in their arbitrary order of digests."""
    return sorted(samples, key=lambda sample: (not sample.has_digits, sample.digest))[:MOST_PAGES]


def _sheet(network: Session, task: PageTask) -> Sheet:
    return make_sheet(describe_task(network, task).layout, task[0].numbers)


def train_network(
    samples: Sequence[Sample],
    known: Session,
    tune: bool,
    glyphs: Glyphs,
    steps: int,
    seed: int,
    checkpoint: Path,
    workers: Workers,
    progress: Progress,
) -> bytes:
    """`known` is an existing network. It turns pages upright, and with `tune` is the start."""
    from fieldfilter_training._network.fit import fit_network

    advance = progress("Pages for the network", len(samples))
    sheets = []
    with workers.holding(known) as run:
        for sheet in run(_sheet, page_tasks(samples)):
            sheets.append(sheet)
            advance(1)
    start = known.model if tune else None
    crops = Crops(sheets, glyphs, seed)
    return fit_network(crops, start, steps, seed, checkpoint, progress("Network", steps))
