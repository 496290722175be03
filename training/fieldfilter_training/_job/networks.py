"""The stage that trains or tunes a pool's networks, on boxed pages and on keyed zones."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fieldfilter._errors import UsageError, needs_extra
from fieldfilter._pool.detector import LOGIT, Detector
from fieldfilter._pool.manifest import ZoneReaderFile
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._pool.zone_reader import Window
from fieldfilter._read.zones import ZoneLine
from fieldfilter._types import Progress
from fieldfilter_training._autolabel.strips import kept_image
from fieldfilter_training._job.job import Job
from fieldfilter_training._job.rows import PageTask, page_features, page_tasks
from fieldfilter_training._job.split import Sample
from fieldfilter_training._workers import Workers, each

_MAX_PAGES = 800  # all are held in memory, at about 4 MB each
# Steps for each page, and their least and most.
_STEPS = {"tune": (6, 100, 3_000), "new": (100, 300, 22_000), "zones": (4, 120, 900)}


class Networks(NamedTuple):
    detector: Detector
    recognizer: Recognizer
    zone_reader: tuple[ZoneReaderFile, bytes] | None = None  # None keeps the pool's


class KeyedZone(NamedTuple):
    window: Window
    strip: np.ndarray | None
    spellings: tuple[str, ...]
    probability: float


def keyed_zone(
    pool: Pool, line: ZoneLine, spellings: tuple[str, ...], probability: float
) -> KeyedZone:
    strip = None
    if line.writing and spellings[0]:
        strip = kept_image(pool.recognizer, line.writing.layout, line.writing.band)
    return KeyedZone(line.view.window, strip, spellings, probability)


def can_tune() -> bool:
    try:
        require_torch()
    except UsageError:
        return False
    return True


def require_torch() -> None:
    with needs_extra("network", "training the networks"):
        import onnxscript  # noqa: F401
        import skimage  # noqa: F401
        import torch  # noqa: F401


def _sheet(detector: Detector, task: PageTask) -> Any:
    from fieldfilter_training._synthesis.sheets import make_sheet

    layout, features, _ = page_features(detector, task)
    return make_sheet(layout, features[:, LOGIT], task[0].numbers)


def sheets_of(
    samples: Sequence[Sample], base: Pool, workers: Workers, progress: Progress
) -> list[Any]:
    """Even for new networks, `base` turns the pages upright and shows which ink is hard."""
    advance = progress("Pages for the networks", len(samples))
    return list(each(workers, advance, _sheet, base.detector, page_tasks(samples)))


def networks_for(
    job: Job,
    base: Pool,
    training: Sequence[Sample],
    zones: Sequence[KeyedZone] = (),
    with_detector: bool = True,
) -> Networks:
    settings, checkpoint, workers, progress = (
        job.settings,
        job.checkpoint,
        job.workers,
        job.progress,
    )
    keyed = [zone for zone in zones if zone.strip is not None]
    if settings.network == "keep":
        return Networks(base.detector, base.recognizer)
    from fieldfilter_training._networks import specs
    from fieldfilter_training._networks.fit import fit
    from fieldfilter_training._networks.keyed import with_keyed_strips
    from fieldfilter_training._synthesis.material import load_material
    from fieldfilter_training._synthesis.writing import LineSynthesizer

    material, tune = load_material(settings.glyphs), settings.network == "tune"
    # Past the limit, those with digits first, and else in their arbitrary order of digests.
    samples = sorted(training, key=lambda one: (not one.has_digits, one.digest))[:_MAX_PAGES]
    sheets = sheets_of(samples, base, workers, progress) if samples else []
    per_page, least, most = _STEPS["zones" if keyed else settings.network]
    steps = settings.steps or min(max(per_page * (len(training) + len(keyed)), least), most)
    training_data = specs.TrainingData(
        sheets, LineSynthesizer(material, [s.hand for s in sheets]), steps, settings.seed
    )
    # A recognizer of digits alone cannot learn to read fields, so the shipped one takes its place.
    reader = base.recognizer if base.recognizer.entry.reads_letters else Pool.load().recognizer
    reading = specs.recognizer_spec(training_data, reader if tune else None)
    wanted = {
        "recognizer": with_keyed_strips(reading, keyed, settings.seed, not sheets)
        if keyed
        else reading
    }
    if with_detector:
        wanted["detector"] = specs.detector_spec(training_data, base.detector if tune else None)
    _side_by_side(
        [partial(fit, spec, checkpoint.network(name)) for name, spec in wanted.items()],
        progress("Network steps", len(wanted) * steps),
    )

    def provenance(start: Detector | Recognizer) -> dict[str, Any]:
        own = {"steps": steps, "seed": settings.seed, "pages": len(samples)}
        own_glyphs = {"glyphs": [path.name for path in settings.glyphs]}
        return own | own_glyphs | {"started_from": start.entry.sha256 if tune else None}

    recognizer = specs.as_recognizer(reading, provenance(reader) | {"keyed_strips": len(keyed)})
    if not with_detector:
        return Networks(base.detector, recognizer)
    learnt = {sample.digest for sample in samples}.union(base.detector.entry.trained_on * tune)
    detector = specs.as_detector(wanted["detector"], sorted(learnt), provenance(base.detector))
    return Networks(detector, recognizer)


def _side_by_side(
    loops: Sequence[Callable[[Callable[[int], None]], None]], advance: Callable[[int], None]
) -> None:
    """Each on a core of its own. With more, the order of sums would depend on the machine."""
    import torch

    stopping, threads = threading.Event(), torch.get_num_threads()

    def step(count: int) -> None:
        if stopping.is_set():
            raise CancelledError
        advance(count)

    with ThreadPoolExecutor(len(loops), "fit", torch.set_num_threads, (1,)) as cores:
        try:
            running = [cores.submit(loop, step) for loop in loops]
            for ended in wait(running, return_when=FIRST_EXCEPTION).done:
                ended.result()
        finally:
            stopping.set()
            torch.set_num_threads(threads)
