"""Checks what the manual points at: pages, headings, paths and quoted code."""

import re

import pytest
from pages import PAGES, README, ROOT, Page

SOURCE_PATH = re.compile(
    r"(\.ci|docs|examples|executor|framework|include/weir|operators|platform|python_stub|tests|tools)"
    r"/[\w./*-]*"
)

QUOTATIONS = [
    pytest.param(*found.groups(), id=f"{page}-{found[1]}")
    for page in PAGES
    for block in page.blocks("cpp")
    if (found := re.fullmatch(r"// (\S+/\S+\.(?:cc|h))\n(.*)", block, re.DOTALL))
]


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = (page.path.parent / file).resolve() if file else page.path
    if not (target.exists() and target.is_relative_to(ROOT)):
        return False
    return not anchor or anchor in Page(str(target.relative_to(ROOT))).sections()


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_relative_links_lead_somewhere(page):
    links = [link for link in page.links() if "://" not in link]
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_paths_of_the_tree_exist(page):
    paths = [span for span in page.spans() if SOURCE_PATH.fullmatch(span)]
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_readme_links_every_page():
    linked = {link.partition("#")[0] for link in README.links()}
    assert [page.name for page in PAGES if page != README and page.name not in linked] == []


@pytest.mark.parametrize(("path", "code"), QUOTATIONS)
def test_quoted_code_is_in_its_file(path, code):
    source = "".join((ROOT / path).read_text(encoding="utf-8").split())
    for piece in re.split(r"^ *\.\.\.$", code, flags=re.MULTILINE):
        assert "".join(piece.split()) in source, piece
