"""The stage that trains or tunes a pool's networks, on boxed pages and on keyed zones."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, NamedTuple

from fieldfilter._errors import FieldFilterError, UsageError, needs_extra
from fieldfilter._pool.detector import LOGIT, Detector
from fieldfilter._pool.manifest import ModelFile, ZoneReaderFile
from fieldfilter._pool.pool import Pool
from fieldfilter._pool.recognizer import Recognizer
from fieldfilter._types import Progress
from fieldfilter_training._job.job import Job
from fieldfilter_training._job.rows import page_features
from fieldfilter_training._job.split import Sample
from fieldfilter_training._networks.examples import KeyedZone
from fieldfilter_training._workers import Workers, each

log = logging.getLogger("fieldfilter.training")

_MAX_PAGES = 800  # all are held in memory, at about 4 MB each
# Steps for each page or zone, and their least and most.
_STEPS = {"tune": (6, 100, 3_000), "new": (100, 300, 22_000)}
_STRIP_STEPS, _WINDOW_STEPS = (4, 120, 600), (2, 60, 200)


class Networks(NamedTuple):
    detector: Detector
    recognizer: Recognizer
    zone_reader: tuple[ZoneReaderFile, bytes] | None = None  # None keeps the pool's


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


def _sheet(detector: Detector, sample: Sample) -> Any:
    from fieldfilter_training._synthesis.sheets import make_sheet

    layout, features, _ = page_features(detector, sample)
    return make_sheet(layout, features[:, LOGIT], sample.numbers)


def sheets_of(
    samples: Sequence[Sample], base: Pool, workers: Workers, progress: Progress
) -> list[Any]:
    """Even for new networks, `base` turns the pages upright and shows which ink is hard."""
    advance = progress("Pages for the networks", len(samples))
    return list(each(workers, advance, _sheet, base.detector, samples))


def networks_for(
    job: Job,
    base: Pool,
    training: Sequence[Sample],
    zones: Sequence[KeyedZone] = (),
    with_detector: bool = True,
) -> Networks:
    """The `training` pages teach the detector and the recognizer, and `zones` both readers."""
    settings, tune = job.settings, job.settings.network == "tune"
    if settings.network == "keep":
        return Networks(base.detector, base.recognizer)
    from fieldfilter_training._networks import keyed, specs
    from fieldfilter_training._networks.fit import fit
    from fieldfilter_training._synthesis.material import load_material
    from fieldfilter_training._synthesis.writing import LineSynthesizer

    # Past the limit, those with digits first, and else in their arbitrary order of digests.
    samples = sorted(training, key=lambda page: (not page.has_digits, page.digest))[:_MAX_PAGES]
    sheets = sheets_of(samples, base, job.workers, job.progress) if samples else []
    synthesizer = LineSynthesizer(load_material(settings.glyphs), [sheet.hand for sheet in sheets])
    written = sum(zone.strip is not None for zone in zones)

    def data(count: int, per_item: int, low: int, high: int) -> specs.TrainingData:
        steps = settings.steps or min(max(per_item * count, low), high)
        return specs.TrainingData(sheets, synthesizer, steps, settings.seed)

    pages = data(len(training) + written, *(_STRIP_STEPS if zones else _STEPS[settings.network]))
    # A recognizer of digits alone cannot learn to read fields, so the shipped one takes its place.
    reader = base.recognizer if base.recognizer.entry.reads_letters else Pool.load().recognizer
    plain = {"recognizer": specs.recognizer_spec(pages, reader if tune else None)}
    if with_detector:
        plain["detector"] = specs.detector_spec(pages, base.detector if tune else None)
    wanted = dict(plain)
    if written:
        reading = plain["recognizer"]
        wanted["recognizer"] = keyed.with_keyed_strips(reading, zones, settings.seed, not sheets)
    if zones:
        try:
            plain["zones"] = specs.zone_reader_spec(data(written, *_WINDOW_STEPS), base.zone_reader)
            wanted["zones"] = keyed.with_keyed_windows(plain["zones"], zones, settings.seed)
        except FieldFilterError:
            log.warning("the pool's zone reader has another architecture, so it stays as it is")
    _side_by_side(
        [partial(fit, spec, job.checkpoint.network(name)) for name, spec in wanted.items()],
        job.progress("Network steps", sum(spec.steps for spec in wanted.values())),
        settings.jobs,
    )

    def made(name: str, start: ModelFile) -> tuple[Any, dict[str, Any]]:
        provenance = {"steps": plain[name].steps, "seed": settings.seed, "pages": len(samples)}
        about = {"keyed_zones": len(zones), "glyphs": [path.name for path in settings.glyphs]}
        return plain[name], provenance | about | {"started_from": start.sha256 if tune else None}

    detector = base.detector
    if with_detector:
        learnt = {sample.digest for sample in samples}.union(
            detector.entry.trained_on if tune else ()
        )
        spec, provenance = made("detector", detector.entry)
        detector = specs.as_detector(spec, sorted(learnt), provenance)
    zone_reader = None
    if "zones" in plain:
        zone_reader = specs.as_zone_reader(*made("zones", base.manifest.zone_reader))
    return Networks(detector, specs.as_recognizer(*made("recognizer", reader.entry)), zone_reader)


def _side_by_side(
    loops: Sequence[Callable[[Callable[[int], None]], None]],
    advance: Callable[[int], None],
    jobs: int,
) -> None:
    """Each on a core of its own. With more, the order of sums would depend on the machine."""
    import torch

    stopping, threads = threading.Event(), torch.get_num_threads()

    def step(count: int) -> None:
        if stopping.is_set():
            raise CancelledError
        advance(count)

    with ThreadPoolExecutor(min(len(loops), jobs), "fit", torch.set_num_threads, (1,)) as cores:
        try:
            running = [cores.submit(loop, step) for loop in loops]
            for ended in wait(running, return_when=FIRST_EXCEPTION).done:
                ended.result()
        finally:
            stopping.set()
            torch.set_num_threads(threads)
