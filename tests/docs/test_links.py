"""Every link in the manual, and every page that the code names, leads somewhere."""
import re

import pytest

from support.common import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text())
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_pages_that_the_code_names():
    named = {name for folder in ("bpf", "lib", "daemon", "proto", "packaging")
             for file in (ROOT / folder).rglob("*") if file.is_file()
             for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(errors="replace"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
