"""The filter that users embed. `activate`, the config and feedback change it: the last one wins."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from fieldfilter._config.config import Config
from fieldfilter._config.policy import Policy
from fieldfilter._documents.document import Document
from fieldfilter._io.pages.read import PageLike, as_page
from fieldfilter._live.active import Active
from fieldfilter._live.background import Background
from fieldfilter._live.feedback import Feedback, KeyedValues, PagesLike, enqueue, feedback_of
from fieldfilter._live.plan import load_active, taking_over
from fieldfilter._live.rater import Rater, rate_feedback
from fieldfilter._live.status import OnSwap, announce, status_of, swap_between
from fieldfilter._live.watch import Watcher
from fieldfilter._live.window import with_fitting_thresholds
from fieldfilter._pool.pool import PoolPath
from fieldfilter._types import Field, FilterResult, UserPipeline

log = logging.getLogger("fieldfilter")

_CLOSE_SECONDS = 5.0  # ample for a page in hand; a reader that hangs gets no longer


class FieldFilter:
    """Rejects the ink that is plainly not a digit. Make one with `load` or `from_config`.

    One instance can serve many threads, and can be forked or pickled.

    >>> result = FieldFilter.load().filter("letter.png")  # doctest: +SKIP
    >>> [region.image for region in result.regions]  # doctest: +SKIP
    """

    def __init__(
        self, _active: Active, _watcher: Watcher | None = None, _on_swap: OnSwap | None = None
    ) -> None:
        self._active, self._watcher, self._on_swap = _active, _watcher, _on_swap
        self._rater, self._swaps, self._is_closed = Rater(), 0, False
        self._held_under: bytes | None = None  # the config's content when `activate` was called
        self._processes: dict[int, Background] = {}
        self._background()

    @classmethod
    def load(cls, pool: PoolPath = None, member: str | None = None, *, threads: int = 1) -> Self:
        """A pool's member: by default, the shipped pool's cautious one.

        `threads` is how many onnxruntime may use for one page.
        """
        config = Config(None if pool is None else Path(pool), Policy(member))
        return cls(load_active(config, threads=threads))

    @classmethod
    def from_config(
        cls,
        path: str | os.PathLike[str],
        watch: bool = False,
        *,
        pipeline: UserPipeline | None = None,
        on_swap: OnSwap | None = None,
        threads: int = 1,
    ) -> Self:
        """The member and the fields that a TOML file asks for.

        With `watch`, it follows the file, its pool, its lists and its forms. `pipeline` gets the
        fields for `read`, for `extract` and for rating the members; an `Extractor` keeps its
        reader, and takes the file's `[fields]` and `[forms]` if there are any. `on_swap` gets a
        dict for each swap.
        """
        watcher = Watcher(Path(path), pipeline, threads)
        return cls(watcher.load(), watcher if watch else None, on_swap)

    def filter(self, page: PageLike) -> FilterResult:
        """Score one page: a `Page`, an array, a PIL image, or a file of one page."""
        return self._serving().filter(as_page(page))

    def extract(self, page: PageLike) -> list[Field]:
        """One page's fields, by one version of the member, the rules and the thresholds.

        Without a config that names any, these are the built-in fields.
        """
        return self._serving().extract(as_page(page))

    def read(self, source: PageLike) -> Iterator[Document]:
        """The documents in a path, bytes or a binary file, each as soon as its last page is read.

        The whole source is read by what is active at the call. A page that cannot be read sends
        its document to review; if none can, iterating raises FieldFilterError.

        >>> [d.needs_review for d in FieldFilter.load().read("letter.pdf")]  # doctest: +SKIP
        [False]
        """
        return self._serving().read(source)

    @property
    def active(self) -> str:
        """The id of the member in use."""
        return self._serving().member

    def activate(self, member: str) -> None:
        """Swap to another member of the pool. This holds until the config file next changes."""

        def activated(old: Active) -> Active:
            old.pool.warm(chosen := old.pool.resolve(member))
            self._held_under = self._watcher.snapshot().content if self._watcher else b""
            new = replace(old, member=chosen, reason="activate() was called", figures={})
            return with_fitting_thresholds(new)

        self._change(activated)

    def feedback(self, page: PagesLike, truth: KeyedValues) -> None:
        """Hand over what an operator keyed, as in `{"zip": ["76801"], "phone": []}`.

        `page` is a page or its result, a list of them, or a file of any number of pages. Under a
        `metric` or `max_error` policy it is rated in the background, and may lead to a swap. Only
        the fields named are rated. Whatever is ignored is logged, and shown in `status()`.
        """
        keyed, background = feedback_of(page, truth), self._background()
        with background.lock:
            if not self._is_closed and self._rater.admit(keyed, self._active):
                self._rater.counts["dropped"] += enqueue(background.waiting, keyed)
                background.keep_calling("fieldfilter-feedback", self._rate_waiting)

    def status(self) -> dict[str, Any]:
        """What serves and why, how much it accepts and errs, and the last fault; fit for JSON."""
        background, watcher = self._background(), self._watcher
        with background.lock:
            active, swaps, faults = self._active, self._swaps, [*self._rater.faults.values()]
            counts = self._rater.counts | {"pending": len(background.waiting)}
            error = (watcher and watcher.error) or next(iter(faults), None)
        status = status_of(active)  # outside the lock, since its figures take a while
        status["feedback"] |= counts
        is_watching = watcher is not None and not self._is_closed
        return status | {"watching": is_watching, "swaps": swaps, "last_error": error}

    def close(self) -> None:
        """End the background threads, within a few seconds. What is active can still serve."""
        self._is_closed = True
        if stuck := self._background().stop(_CLOSE_SECONDS):
            log.warning("closed without waiting for %s: does the reader hang?", ", ".join(stuck))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_processes": {}}

    def _background(self) -> Background:
        """This process's threads. In a forked or unpickled copy, the first use starts them."""
        background = self._processes.get(os.getpid())
        if background is None:
            background = self._processes.setdefault(os.getpid(), Background(self))
        if self._watcher and not self._is_closed:
            background.keep_calling("fieldfilter-watch", self._poll)
        return background

    def _serving(self) -> Active:
        self._background()
        return self._active

    def _change(self, successor: Callable[[Active], Active]) -> None:
        """The one place where what is active changes, each time from what is active by then."""
        with self._background().lock:
            old = self._active
            new = successor(old)
            swap = swap_between(old, new)
            self._active = replace(new, served=Counter() if swap else old.served)
            self._swaps += swap is not None
        if swap:  # outside the lock, so that the callback may use the filter freely
            announce(swap, self._on_swap)

    def _poll(self) -> None:
        assert self._watcher is not None
        self._watcher.poll(self._active, self._background().stopped.is_set, self._reload)

    def _reload(self, new: Active, content: bytes) -> None:
        def reloaded(old: Active) -> Active:
            is_held = self._held_under == content and old.member in new.pool.ids
            successor = taking_over(new, old, is_held)
            self._held_under = content if is_held else None
            self._rater.faults.clear()
            return successor

        self._change(reloaded)

    def _rate_waiting(self) -> None:
        background = self._background()
        waiting = background.waiting
        while waiting and not background.stopped.is_set():
            try:
                self._learn_from(waiting[0])
            except Exception as error:  # the user's pipeline may raise anything
                with background.lock:
                    self._rater.fail(error)
            with background.lock:
                waiting.popleft()

    def _learn_from(self, keyed: Feedback) -> None:
        rated_by, learn = self._active, self._rater.learn
        ratings = rate_feedback(keyed, rated_by)
        if not self._is_closed:
            self._change(lambda old: learn(ratings, rated_by, old, self._held_under is not None))
