"""Every config in the docs is valid as it stands, short of the files that it names."""

import re

import pytest

from fieldfilter._config.config import parse_config
from fieldfilter._rules.compiled import parse_fields
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": text
    for page in PAGES
    for number, text in enumerate(re.findall(r"(?s)```toml\n(.*?)```", page.read_text("utf-8")))
}


def test_the_examples_are_found():
    assert {"fields.md-0", "serving.md-0", "review.md-0"} <= EXAMPLES.keys()


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_loads(name, tmp_path):
    config = parse_config(tmp_path / "fieldfilter.toml", EXAMPLES[name].encode())
    fields = {rule.name for rule in config.fields or parse_fields(None)}
    assert {zone for form in config.forms for zone in form.zones} <= fields
