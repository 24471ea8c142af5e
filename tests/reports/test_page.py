"""The report, in Chromium."""

import shutil

import pytest

LONG = "alexandra.featherstonehaugh-{0}@customers.mail.example.com,ORDER-2026-000000{0},Stoneware dinner set for twelve"
MANIFEST = f"""photo,claim,submitted_at,customer,order,product,category,amount,ticket
a.jpg,C1,2026-01-05,{LONG.format(1)},Kitchen and dining,9.00 EUR,https://desk.example/1
b.jpg,C2,2026-06-01,{LONG.format(2)},Kitchen and dining,"1.249,00 €",
c.jpg,C3,2026-06-01,{LONG.format(3)},Kitchen and dining,£20,
d.jpg,C4,,{LONG.format(4)},Kitchen and dining,5 EUR,
"""


@pytest.fixture
def report(run, scenes, tmp_path, browser):
    (folder := tmp_path / "export").mkdir()
    for name in "abcd":
        shutil.copy(scenes / "scene0.jpg", folder / f"{name}.jpg")
    (folder / "manifest.csv").write_text(MANIFEST)
    assert run("scan", folder, "--report", tmp_path / "report.html").status == 0
    with browser.new_page() as tab:
        tab.goto((tmp_path / "report.html").as_uri())
        yield tab


def test_a_report_of_a_real_export_keeps_its_findings_in_view(report):
    first = report.locator("#matches tbody tr").first
    assert first.locator(".badge").all_inner_texts() == ["original"]
    assert "2026-01-05" in first.inner_text() and "00:00" not in first.inner_text()
    assert first.locator("a").get_attribute("href") == "https://desk.example/1"
    later, undated = (" ".join(each.split()) for each in report.locator("#totals a").all_inner_texts())
    assert later.startswith("1,249.00 EUR 20.00 GBP in 2 claims") and undated.startswith("5.00 EUR in 1 claim")
    for width in (1920, 1024, 390):
        report.set_viewport_size({"width": width, "height": 900})
        assert report.locator("#matches .scroll").evaluate("each => each.scrollWidth - each.clientWidth") == 0
