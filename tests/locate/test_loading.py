"""A bad form is refused, with its name, its file and the cause."""

import numpy as np
import pytest

from fieldfilter import FieldFilterError, Form
from fieldfilter._locate.forms.known import KnownForms
from reply import REPLY, ZONES, as_form


@pytest.mark.parametrize(
    ("zones", "cause"),
    [
        ({}, "it needs zones"),
        ([(1, 2, 30, 40)], "it needs zones"),
        ({"a": (1, 2, 30)}, "'a' must be four numbers"),
        ({"a": "1234"}, "'a' must be four numbers"),
        ({"a": {}}, "it needs zones"),
        ({"a": {"yes": (1, 2, 30)}}, "'a.yes' must be four numbers"),
        ({"a": {"yes": {"no": (1, 2, 30, 30)}}}, "'a.yes' must be four numbers"),
        ({"a": {"yes": (9, 9, 30, 30), "no": (9, 12, 30, 30)}}, "'a.yes' and 'a.no' cover the"),
        ({"a": 5}, "'a' must be four numbers"),
        ({"a": (1, 2, float("nan"), 40)}, "'a' must be four numbers"),
        ({"a": (0.1, 0.2, 0.3, 0.1)}, "in pixels"),
        ({"a": (100, 100, -50, 40)}, "in pixels"),
        ({"a": (655, 625, 1105, 695)}, "1240 × 880 pixels; .* not two corners"),
        ({"a": (75, 305, 410, 70), "b": (80, 310, 400, 60)}, "'a' and 'b' cover the same place"),
        ({"a": (0, 0, 1240, 880)}, "too little is printed outside the zones"),
        ({f"a{i}": (0, 0, 9, 9) for i in range(501)}, "the limit is 500"),
    ],
)
def test_bad_zones(zones, cause):
    with pytest.raises(FieldFilterError, match=f"form 'reply': .*blank.png: .*{cause}"):
        KnownForms([Form("reply", REPLY.image, zones)])


def test_bad_images(tmp_path):
    (tmp_path / "text.png").write_text("no image")
    for name, cause in ("text.png", "not an image"), ("absent.png", "no such file"):
        with pytest.raises(FieldFilterError, match=f"form 'reply': .*{name}: {cause}"):
            KnownForms([Form("reply", tmp_path / name, ZONES)])
    with pytest.raises(FieldFilterError, match="too little is printed"):
        KnownForms([as_form("white", np.full((880, 1240), 255, np.uint8))])


def test_doubles():
    with pytest.raises(FieldFilterError, match="two forms are named 'reply'"):
        KnownForms([REPLY, REPLY])
    with pytest.raises(FieldFilterError, match="'reply' and 'again' have the same image"):
        KnownForms([REPLY, Form("again", REPLY.image, {"born": ZONES["born"]})])


def test_only_a_form_that_changed_is_loaded_again():
    (spare,) = KnownForms([REPLY]).templates
    assert KnownForms([Form("reply", REPLY.image, ZONES)], [spare]).templates[0] is spare
    fewer = Form("reply", REPLY.image, {"born": ZONES["born"]})
    assert len(KnownForms([fewer], [spare]).templates[0].boxes) == 1
