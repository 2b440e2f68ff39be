"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil

import matplotlib.pyplot as plt
import pytest
from support import ROOT, command

PAGES = pytest.mark.parametrize(
    "page",
    [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))],
    ids=lambda page: page.name,
)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@PAGES
@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
def test_examples_run(page, tmp_path, monkeypatch):
    for folder in ("examples", "tests/reference/data"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.S):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        elif language == "sh":
            for words in re.findall(r"(?:^|/)eigenlens (.*)", code, re.M):
                done = command(*shlex.split(words))
                assert done.code == 0, done.err
    plt.close("all")


@PAGES
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.M
            )
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
