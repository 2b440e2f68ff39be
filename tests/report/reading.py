"""A written report, taken apart without a browser."""

import json
import re
from html import unescape

import eigenlens as el


def words_of(html):
    bare = re.sub(r"<(svg|script|style).*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub("<.*?>", " ", bare)).split())


class Page:
    def __init__(self, path):
        self.path = path
        self.html = path.read_text("utf-8").partition("</main>")[0]  # the rest is scripts
        self.text = words_of(self.html)
        self.figures = re.findall(r'<figure id="(\w+)"', self.html)
        sections = re.findall("<h2>(.*?)</h2>(.*?)</section>", self.html, re.DOTALL)
        self.chapters = {title: words_of(body) for title, body in sections}
        self.disclosure = words_of(re.search('id="disclosure">(.*?)</p>', self.html)[1])

    @property
    def rows(self):
        """What the map to explore is drawn from."""
        return json.loads(re.search('id="rows">(.*?)</script>', self.html)[1])

    def texts_of(self, figure):
        svg = re.search(f'<figure id="{figure}".*?</svg>', self.html, re.DOTALL)[0]
        return [unescape(text) for text in re.findall("<text[^>]*>(.*?)</text>", svg)]


class Report(Page):
    def __init__(self, folder, fit, data=None, **options):
        el.write_report(fit, folder / "report.html", data, **options)
        super().__init__(folder / "report.html")
