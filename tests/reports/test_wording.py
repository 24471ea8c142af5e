import re

import pytest

from copydetect.reports.wording import linked


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("https://desk.example/t/7?a=1&b=2", ["https://desk.example/t/7?a=1&amp;b=2"]),
        ("See HTTP://a.example/x, (or https://b.example).", ["HTTP://a.example/x", "https://b.example"]),
        ('https://a.example/"onclick="x', ["https://a.example/"]),
        ("javascript:alert(1)//https://a.example", []),
        ("ftp://a.example data:text/html,<b> //a.example ada@a.example", []),
    ],
)
def test_only_web_addresses_become_links(text, addresses):
    html = linked(text)
    assert re.findall(r'href="([^"]*)"', html) == addresses
    assert html.count("<") == 2 * len(addresses)
    assert html.striptags() == text
