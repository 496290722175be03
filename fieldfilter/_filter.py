"""The filter that users embed."""

import os
from pathlib import Path
from typing import Any, Self

from fieldfilter._errors import FieldFilterError
from fieldfilter._live.controller import Controller, OnSwap
from fieldfilter._live.feedback import KeyedValues, keyed_page
from fieldfilter._live.plan import Active
from fieldfilter._pages.read import BadPage, PageLike, as_page
from fieldfilter._pool.pool import Pool, PoolPath
from fieldfilter._regions.decide import decide
from fieldfilter._types import FilterResult, Pipeline


class FieldFilter:
    """Rejects the ink that is plainly not a digit. Make one with `load` or `from_config`.

    One instance can serve many threads, and can be forked or pickled.

    >>> result = FieldFilter.load().filter("letter.png")  # doctest: +SKIP
    >>> [region.image for region in result.regions]  # doctest: +SKIP
    """

    def __init__(self, _controller: Controller) -> None:
        self._controller = _controller

    @classmethod
    def load(cls, pool: PoolPath = None, member: str | None = None, *, threads: int = 1) -> Self:
        """A pool's member: by default, the shipped pool's cautious one.

        `threads` is how many onnxruntime may use for one page.
        """
        loaded = Pool.load(pool, threads)
        if member is None:
            active = Active(loaded, loaded.manifest.default, "the pool's default")
        else:
            active = Active(loaded, member, "chosen by name")
        loaded.warm(active.member)
        return cls(Controller(active))

    @classmethod
    def from_config(
        cls,
        path: str | os.PathLike[str],
        watch: bool = False,
        *,
        pipeline: Pipeline | None = None,
        on_swap: OnSwap | None = None,
        threads: int = 1,
    ) -> Self:
        """The member that a TOML file asks for. With `watch`, it follows the file and its pool.

        `pipeline` rates members under a `metric` policy. `on_swap` gets a dict for each swap.
        """
        return cls(Controller.from_config(Path(path), watch, pipeline, on_swap, threads))

    def filter(self, page: PageLike) -> FilterResult:
        """Score one page: a `Page`, an array, a PIL image, or a one-page file's path or bytes."""
        page = as_page(page)
        active = self._controller.active
        try:
            return decide(active.pool, active.member, active.pool.describe(page))
        except FieldFilterError as error:
            if page.source is None:
                raise
            raise FieldFilterError(str(BadPage(page.source, page.index, str(error)))) from error

    @property
    def active(self) -> str:
        """The id of the member in use."""
        return self._controller.active.member

    def activate(self, member: str) -> None:
        """Swap to another member of the pool. This holds until the config file next changes."""
        self._controller.activate(member)

    def feedback(self, page: PageLike | FilterResult, truth: KeyedValues) -> None:
        """Hand over what an operator keyed for a page, as in `{"zip": ["76801"], "phone": []}`.

        Returns at once. Under a `metric` policy the page is rated in the background, and may
        lead to a swap; under any other it is ignored. Only the fields named are rated.
        """
        page = page.page if isinstance(page, FilterResult) else as_page(page)
        self._controller.feedback(keyed_page(page, truth))

    def status(self) -> dict[str, Any]:
        """The member, its pool, why it was chosen and the last error, as data fit for JSON."""
        return self._controller.status()

    def close(self) -> None:
        """End the background threads. The active member can still filter."""
        self._controller.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
