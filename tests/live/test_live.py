import gc
import json
import logging
import multiprocessing
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldfilter import FieldFilter, FieldFilterError
from fieldfilter._config.config import parse_config
from helpers import LETTER, SAMPLES, make_pool, wait_until, write_labels, zip_by_position


def text(policy='member = "good"', pool="pool"):
    return f'pool = "{pool}"\n[select]\n{policy}\n'


@pytest.fixture
def config(pool):
    path = pool.parent / "f.toml"
    path.write_text(text())
    return path


@pytest.fixture
def swaps():
    return []


@pytest.fixture
def live(config, swaps):
    with FieldFilter.from_config(
        config, True, pipeline=zip_by_position, on_swap=swaps.append
    ) as digits:
        yield digits


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("fieldfilter")]


def test_saves_in_place_and_by_rename(live, config, swaps, caplog):
    caplog.set_level(logging.INFO, "fieldfilter")
    config.write_bytes(text("min_tpr = 1").replace("\n", "\r\n").encode("utf-8-sig"))
    wait_until(lambda: swaps)
    assert (swaps[0]["old"], swaps[0]["new"], swaps[0]["figures"]["tpr"]) == ("good", "lax", 1)
    assert "swapped good" in caplog.text
    config.with_name("new").write_text(text("cost_miss = 1\ncost_false_accept = 1"))
    config.with_name("new").replace(config)
    wait_until(lambda: live.active == "blind")
    assert "expected cost" in json.loads(json.dumps(live.status()))["reason"]


def test_a_symlink_swapped_above_the_file(pool, tmp_path):
    for member in ("good", "lax"):
        (tmp_path / member).mkdir()
        (tmp_path / member / "f.toml").write_text(text(f'member = "{member}"'))
        (tmp_path / f"..{member}").symlink_to(member)
    (tmp_path / "f.toml").symlink_to("..good/f.toml")
    with FieldFilter.from_config(tmp_path / "f.toml", watch=True) as digits:
        (tmp_path / "..lax").replace(tmp_path / "..good")
        wait_until(lambda: digits.active == "lax")


@pytest.mark.parametrize("how", ["copied over", "re-pointed"])
def test_a_new_pool_under_an_unchanged_config(live, pool, page, how):
    other = make_pool(pool.with_name("other"), good_threshold=1e3)
    before = live.status()["pool"]
    if how == "copied over":
        shutil.copytree(other, pool, dirs_exist_ok=True)
    else:
        shutil.rmtree(pool)
        pool.symlink_to(other)
    wait_until(lambda: live.status()["pool"] != before)
    assert not live.filter(page).regions


FAULTS = {
    "empty": lambda path: path.write_text(""),
    "not valid TOML": lambda path: path.write_text(text()[:-4]),
    "no such file": lambda path: path.unlink(),
    "did you mean 'min_tpr'": lambda path: path.write_text(text("min_trp = 0.99")),
    "belongs above": lambda path: path.write_text('[select]\nmember = "lax"\npool = "pool"'),
    "no member 'gone'": lambda path: path.write_text(text('member = "gone"')),
    "no pool here": lambda path: path.write_text(text(pool="nowhere")),
    "limit": lambda path: path.write_text(text() + "#" * 2**20),
    "wrong checksum": lambda path: (path.parent / "pool/lax.onnx").write_bytes(b"x"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_changes_nothing_and_the_next_good_save_works(live, config, page, caplog, cause):
    FAULTS[cause](config)
    wait_until(lambda: live.status()["last_error"])
    time.sleep(0.2)  # for further polls, which must not log it again
    assert cause in live.status()["last_error"]
    assert len([record for record in caplog.records if record.levelname == "ERROR"]) == 1
    assert live.filter(page).member == "good"
    with pytest.raises(FieldFilterError, match=cause):
        FieldFilter.from_config(config)

    make_pool(config.with_name("sound"))
    config.write_text(text('member = "lax"', "sound"))
    wait_until(lambda: live.active == "lax")
    assert live.status()["last_error"] is None


@given(
    st.integers(0, 90),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text('[]="\n.{}0a,').map(str.encode),
)
def test_fuzzed_configs_raise_only_our_error(tmp_path, start, length, insert):
    content = (
        text('metric = "f1"') + '[context]\nfields = ["zip"]\ndata = "d"\nwindow = 20\n'
    ).encode()
    try:
        assert parse_config(
            tmp_path / "f.toml", content[:start] + insert + content[start + length :]
        )
    except FieldFilterError as error:
        assert "f.toml" in str(error)


def test_a_metric_over_labelled_pages(config):
    write_labels(config.with_name("keyed"), [1])
    config.write_text(text('metric = "f1"') + '[context]\nfields = ["zip"]\ndata = "keyed"\n')
    status = FieldFilter.from_config(config).status()
    assert status["member"] != "blind"
    assert "1.000" in status["reason"]


def test_under_concurrent_swaps_each_result_is_its_members_own(live, pool, page):
    image = page.image[480:680, :700]
    members = "blind", "good", "lax"
    alone = {member: FieldFilter.load(pool, member).filter(image) for member in members}
    with ThreadPoolExecutor(4) as threads:
        results = [threads.submit(live.filter, image) for _ in range(90)]
        while not results[-1].done():
            for member in members:
                live.activate(member)
                time.sleep(0.001)
    assert len({result.result().member for result in results}) > 1
    assert all(result.result() == alone[result.result().member] for result in results)


def feed(digits, page, times):
    for _ in range(times):
        digits.feedback(page, {"zip": ["70472"]})
    wait_until(lambda: not digits.status()["feedback"]["pending"])


@pytest.fixture
def learning(live, config, swaps):
    """On the poor member, under a metric."""
    live.activate("blind")
    config.write_text(text('metric = "f1"') + "[context]\nwindow = 10\n")
    wait_until(lambda: "until feedback" in live.status()["reason"])
    swaps.clear()
    return live


def test_feedback_swaps_once_and_only_beyond_noise(learning, page, swaps):
    feed(learning, page, 2)
    assert learning.active == "blind"
    feed(learning, page, 14)
    assert [(swap["new"], swap["figures"]["old"], swap["figures"]["new"]) for swap in swaps] == [
        ("good", 0, 1)
    ]
    assert learning.status()["feedback"]["window"] == 10


def test_activate_holds_against_feedback_until_the_file_changes(learning, config, page):
    learning.activate("blind")
    feed(learning, page, 6)
    assert learning.active == "blind"
    config.write_text(config.read_text() + "# again\n")
    wait_until(lambda: "until feedback" in learning.status()["reason"])
    feed(learning, page, 1)
    assert learning.active == "good"


def test_feedback_moves_nothing_under_another_policy(config, page):
    config.write_text(text('member = "blind"'))
    with FieldFilter.from_config(config, pipeline=zip_by_position) as digits:
        feed(digits, page, 6)
        assert (digits.active, our_threads()) == ("blind", [])
        with pytest.raises(FieldFilterError, match="leading zeros"):
            digits.feedback(page, {"zip": [1234]})


def test_a_pipeline_or_callback_that_raises_does_not_stop_serving(config, page):
    def broken(_):
        raise RuntimeError("jammed")

    config.write_text(text('metric = "f1"'))
    with FieldFilter.from_config(config, pipeline=broken, on_swap=broken) as digits:
        feed(digits, page, 2)
        assert "jammed" in digits.status()["last_error"]
        assert digits.status()["feedback"]["failed"] == 2
        digits.activate("lax")
        assert digits.filter(page).member == "lax"


def test_no_thread_is_left_by_closing_or_forgetting(config, page):
    config.write_text(text('metric = "f1"'))
    with FieldFilter.from_config(config, watch=True, pipeline=zip_by_position) as digits:
        digits.feedback(page, {"zip": "70472"})
        assert len(our_threads()) == 2
    assert digits.filter(page).regions
    assert not our_threads()
    FieldFilter.from_config(config, watch=True)
    wait_until(lambda: gc.collect() >= 0 and not our_threads())


def test_an_unclosed_filter_does_not_hold_up_exit(config):
    config.write_text(text('metric = "f1"'))
    script = (
        "import sys, fieldfilter\n"
        "digits = fieldfilter.FieldFilter.from_config(sys.argv[1], watch=True)\n"
        "for _ in range(5): digits.feedback(sys.argv[2], {'zip': '70472'})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, config, LETTER], capture_output=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_forked_worker_can_exit_the_ordinary_way():
    script = """
import os, signal, sys, fieldfilter
digits = fieldfilter.FieldFilter.load(threads=2)
digits.filter(sys.argv[1])
if not os.fork():
    signal.alarm(30)
    sys.exit(not digits.filter(sys.argv[1]).regions)
sys.exit(os.wait()[1])
"""
    # onnxruntime behaves differently where it sees CI's variables.
    assert subprocess.run([sys.executable, "-c", script, LETTER], env={}).returncode == 0


def follow_in_child(digits, config):
    assert digits.filter(LETTER).member == "good"
    config.write_text(text('member = "lax"'))
    wait_until(lambda: digits.filter(LETTER).member == "lax")
    digits.close()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_copy_in_another_process_serves_and_watches(config, method):
    with FieldFilter.from_config(config, watch=True, threads=2) as digits:
        digits.filter(LETTER)
        context = multiprocessing.get_context(method)
        child = context.Process(target=follow_in_child, args=(digits, config), daemon=True)
        child.start()
        child.join(90)
        assert child.exitcode == 0


def test_the_example_service(config):
    command = [sys.executable, SAMPLES / "service.py", config, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            address = f"http://127.0.0.1:{service.stdout.readline().split()[-1]}"
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def ask(path, data=None):
                with direct.open(address + path, data, timeout=60) as response:
                    return json.load(response)

            (page,) = ask("/extract", LETTER.read_bytes())
            assert "70472" in [field["value"] for field in page["fields"]]
            config.write_text(text('metric = "f1"'))
            wait_until(lambda: "feedback" in ask("/health")["reason"])
            ask("/feedback?zip=70472", LETTER.read_bytes())
            wait_until(lambda: ask("/health")["feedback"]["rated"] == 1)
        finally:
            service.kill()
