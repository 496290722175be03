"""Hot swap under load: how soon a save takes effect, and what 1,000 swaps cost.

Saves are applied at the rate of polling, so the 1,000 swaps poll 50 times faster than usual.
"""

import itertools
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from common import ROOT
from fieldfilter import FieldFilter, read_pages
from fieldfilter._live import background
from fieldfilter._pool.pool import Pool

SWAPS, THREADS = 1000, 2
PAGE = next(read_pages(ROOT / "samples" / "letter-1.png"))
MEMBERS = itertools.cycle(Pool.load().ids)


def swap(digits, config):
    member, start = next(MEMBERS), time.perf_counter()
    config.write_text(f'[select]\nmember = "{member}"\n')
    while digits.active != member:
        if time.perf_counter() - start > 30:
            raise TimeoutError(digits.status())
        time.sleep(0.005)
    return time.perf_counter() - start


def under_load(digits, work):
    """The pages' latencies while `work` runs, and its result. A page that fails raises."""
    done = threading.Event()

    def serve():
        latencies = []
        while not done.is_set():
            start = time.perf_counter()
            digits.filter(PAGE)
            latencies.append(time.perf_counter() - start)
        return latencies

    with ThreadPoolExecutor(THREADS) as threads:
        served = [threads.submit(serve) for _ in range(THREADS)]
        try:
            result = work()
        finally:
            done.set()
    return np.concatenate([one.result() for one in served]), result


def main(config):
    config.write_text("[select]\nmin_tpr = 0.99\n")
    with FieldFilter.from_config(config, watch=True) as digits:
        _, delays = under_load(digits, lambda: [swap(digits, config) for _ in range(12)])
        print(f"A save takes effect within {max(delays):.2f} s")
        steady, _ = under_load(digits, lambda: time.sleep(20))
    background.POLL_SECONDS /= 50
    with FieldFilter.from_config(config, watch=True) as digits:
        under_load(digits, lambda: [swap(digits, config) for _ in range(100)])
        before = psutil.Process().memory_info().rss
        swapping, delays = under_load(digits, lambda: [swap(digits, config) for _ in range(SWAPS)])
        growth = psutil.Process().memory_info().rss / before - 1
    ratio = np.percentile(swapping, 99) / np.percentile(steady, 99)
    print(f"{SWAPS} swaps in {sum(delays):.0f} s: {len(swapping)} pages served, and none failed")
    print(f"p99 latency {ratio:.2f}× that without swaps; memory grew by {growth:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "fieldfilter.toml"))
