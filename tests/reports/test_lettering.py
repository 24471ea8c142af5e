import unicodedata

import matplotlib
import numpy as np
import pytest

from copydetect.reports import lettering
from copydetect.reports.lettering import write
from copydetect.reports.sheets import Tile, draw_sheet


def drawn(text):
    page = np.full((40, 300, 3), 255, np.uint8)
    write(page, text, 5, 28, 20)
    return page.tobytes()


@pytest.mark.parametrize("names", [("写真", "破損"), ("カタ", "した"), ("사진", "파손"), ("φω", "ζη"), ("รูป", "ภาพ")])
def test_names_in_any_script_can_be_told_apart(names, scenes):
    assert len({drawn(name) for name in (*names, "?" * len(names[0]), "")}) == 4
    assert len({draw_sheet([[Tile(scenes / "scene0.jpg", name)]]).tobytes() for name in names}) == 2


def test_a_name_from_a_mac_is_drawn_like_any_other():
    assert drawn(unicodedata.normalize("NFD", "バッグ é")) == drawn("バッグ é")


def test_a_letter_is_drawn_in_the_systems_font_and_transliterated_without_one(monkeypatch):
    monkeypatch.setattr(lettering, "_system_font", lettering._system_font.__wrapped__)
    monkeypatch.setattr(lettering, "_SYSTEM_FONTS", ["missing.ttf"])
    assert (drawn("カタ.jpg"), drawn("φω")) == (drawn("kata.jpg"), drawn("fo"))
    greek = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
    monkeypatch.setattr(lettering, "_SYSTEM_FONTS", ["missing.ttf", greek])
    assert lettering.fitted("φω カタ", 300, 20) == "φω kata"
