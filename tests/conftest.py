import os

import pytest
from hypothesis import HealthCheck, settings

from fieldfilter import FieldFilter, read_pages
from fieldfilter._cli import main
from fieldfilter._live import background
from helpers import SAMPLES, make_pool

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(background, "POLL_SECONDS", 0.02)


@pytest.fixture(scope="session")
def digits():
    return FieldFilter.load()


@pytest.fixture(scope="session")
def page():
    return next(read_pages(SAMPLES / "letter-1.png"))


@pytest.fixture(scope="session")
def result(digits, page):
    return digits.filter(page)


@pytest.fixture
def pool(tmp_path):
    """Members `blind`, `good` and `lax`, which accept nothing, digits, and everything."""
    return make_pool(tmp_path / "pool")


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives (status, output, errors)."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
