"""Train or tune the pool's two networks on a job's training pages."""

from collections.abc import Sequence

from fieldfilter._errors import needs_extra
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.session import Session
from fieldfilter._types import Progress
from fieldfilter_training._job.checkpoint import Checkpoint
from fieldfilter_training._job.rows import PageTask, describe_task, page_tasks
from fieldfilter_training._job.settings import Settings
from fieldfilter_training._job.split import Sample
from fieldfilter_training._network.crops import Crops
from fieldfilter_training._network.glyphs import load_glyphs
from fieldfilter_training._network.sheets import Sheet, make_sheet
from fieldfilter_training._network.strips import Strips
from fieldfilter_training._workers import Workers

MOST_PAGES = 800  # all are held in memory, at about 5 MB each


def require_torch() -> None:
    with needs_extra("network", "training the network"):
        import torch  # noqa: F401


def pages_for_network(samples: Sequence[Sample]) -> list[Sample]:
    """Past the limit, those with digits first, and else in their arbitrary order of digests."""
    return sorted(samples, key=lambda sample: (not sample.has_digits, sample.digest))[:MOST_PAGES]


def _sheet(network: Session, task: PageTask) -> Sheet:
    return make_sheet(describe_task(network, task), task[0].numbers)


def train_networks(
    samples: Sequence[Sample],
    base: Pool,
    settings: Settings,
    steps: int,
    checkpoint: Checkpoint,
    workers: Workers,
    progress: Progress,
) -> tuple[bytes, bytes]:
    """The feature network and the speller.

    Even for new ones, `base` turns the pages upright and shows which of their ink is hard.
    """
    from fieldfilter_training._network.fit import Course, fit_networks
    from fieldfilter_training._network.losses import feature_loss, speller_loss
    from fieldfilter_training._network.model import FEATURES, SPELLER

    glyphs, seed, tune = load_glyphs(settings.glyphs), settings.seed, settings.network == "tune"
    advance = progress("Pages for the networks", len(samples))
    sheets = []
    with workers.holding(base.network) as run:
        for sheet in run(_sheet, page_tasks(samples)):
            sheets.append(sheet)
            advance(1)
    starts = (base.network.model, base.speller.model) if tune else (None, None)
    courses = [
        Course(FEATURES, Crops(sheets, glyphs, seed).batch, feature_loss, starts[0]),
        Course(SPELLER, Strips(sheets, glyphs, seed).batch, speller_loss, starts[1]),
    ]
    advance = progress("Network steps", steps)
    network, speller = fit_networks(courses, steps, seed, checkpoint.network, advance)
    return network, speller
